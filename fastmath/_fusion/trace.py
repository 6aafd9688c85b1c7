"""The record of what a function did with its arguments."""

from __future__ import annotations

from collections.abc import Callable, Hashable, Sequence
from typing import Any, Literal, NamedTuple, TypeAlias

import numpy as np

from .._backends import Unsupported
from .._dtypes import DType, is_numeric, native
from .._executor.fastmath_core import with_room
from .._table import OPERATIONS, Operation
from .._wrapper import guards, planning, settings
from .._wrapper.error_log import ErrorLog
from .._wrapper.planning import Kind
from . import reductions

PYTHON_SCALARS = (bool, int, float, complex)
#: In bytes. Equal arrays of this size are one constant.
_SMALL_ARRAY = 4096

Form: TypeAlias = Literal["argument", "constant", "scalar", "late", "call", "cast", "expand", "reduce", "reshape"]
#: What an `np.errstate` inside the body has set.
ErrorState: TypeAlias = tuple[tuple[str, str], ...]


class Value:
    """One step of a trace. `index` is its place in the list that holds a call's arrays and scalars.

    ========= ============================================== ==============================
    form      what it is                                     detail
    ========= ============================================== ==============================
    argument  given to the function                          its name
    constant  written or captured in the body
    scalar    computed from scalars, in Python               an `InPython`
    late      the same, once a pass has given those scalars  an `InPython`
    call      an element-wise function                       the row, and the loop's dtypes
    cast      its operand, in another dtype
    expand    its first operand, broadcast with the second
    reduce    an array of its own                            a `reductions.Reduction`
    reshape   a view of an array                             the shape
    ========= ============================================== ==============================
    """

    def __init__(
        self, index: int, form: Form, kind: Kind, operands: tuple[Value, ...], detail: Any, ndim: int, is_scalar: bool
    ) -> None:
        self.index, self.form, self.kind, self.operands, self.detail = index, form, kind, operands, detail
        self.ndim = ndim
        #: Whether it is one number that is known before any pass runs.
        self.is_scalar = is_scalar
        #: Whether it can exist only tile by tile.
        self.is_fused = form in ("call", "cast", "expand")

    @property
    def dtype(self) -> DType:
        return np.dtype(self.kind)

    @property
    def scalar_type(self) -> type:
        return self.kind if isinstance(self.kind, type) else self.kind.type


class InPython(NamedTuple):
    function: Callable[..., Any]
    row: Operation | None
    error_state: ErrorState

    def __call__(self, *operands: Any) -> Any:
        with np.errstate(**dict(self.error_state)):  # type: ignore[arg-type]
            return self.function(*operands)


class Report(NamedTuple):
    """A call that may warn. A value has one for each time that the body computed it."""

    name: str
    error_state: ErrorState


class Pin(NamedTuple):
    """The trace holds only while `convert(value)` is `seen`, because the body asked for that as a plain number."""

    value: Value
    convert: Callable[[Any], Any]
    seen: Any


def is_number(x: object) -> bool:
    """Not by `isinstance`, which a stand-in satisfies."""
    return type(x) in PYTHON_SCALARS or issubclass(type(x), np.generic)


class Trace:
    """Equal steps are recorded once. A trace may carry on from an earlier one, whose values it then shares."""

    def __init__(
        self, earlier: Trace | None = None, *, on_device: bool = False, is_safe: Callable[[Any], bool] | None = None
    ) -> None:
        """The body may change an array after using it, so the trace keeps a copy of each that is not `is_safe`."""
        self.values: list[Value] = list(earlier.values) if earlier else []
        self.first = len(self.values)
        #: Each constant and scalar as it was while tracing, and None for the rest.
        self.examples: list[Any] = list(earlier.examples) if earlier else []
        self.reports: dict[Value, list[Report]] = {}
        #: What the body's own work on constants raised. Each call reports it again.
        self.constant_errors = ErrorLog()
        self.pins: list[Pin] = []
        #: Values that must be zero, or else an integer was raised to a negative power.
        self.negative_exponents: list[Value] = []
        #: The index of each Python integer, and an integer dtype that it must fit.
        self.integers: dict[tuple[int, DType], None] = {}
        #: Each value that was updated in place, and the result, which must have its shape.
        self.updates: list[tuple[Value, Value]] = []
        #: The calls that were written as operators, for which another library may have rules of its own.
        self.operators: dict[Value, None] = {}
        #: Why the trace may not give just what the body would.
        self.doubt: str | None = None
        #: NumPy turns a result of no dimensions into a scalar, and CuPy does not.
        self.makes_scalars = not (earlier or on_device)
        self.is_open, self._on_device = True, on_device
        self._known: dict[Hashable, Value] = dict(earlier._known) if earlier else {}
        self._is_safe, self._options = is_safe, self._current_options()

    @staticmethod
    def _current_options() -> tuple[str, str | None, str]:
        return settings.current().backend, settings.current().isa, settings.current().default_float

    def close(self) -> None:
        self.is_open, self._known, self._is_safe = False, {}, None

    def _add(
        self,
        form: Form,
        kind: Kind,
        operands: Sequence[Value] = (),
        detail: Any = None,
        example: Any = None,
        ndim: int | None = None,
        key: Any = None,
    ) -> Value:
        if not is_numeric(np.dtype(kind)):
            raise Unsupported(f"fastmath has no loops for {kind}")
        key = (form, type(kind), kind, *operands, detail) if operands else key or len(self.values)
        if key not in self._known:
            ndim = max([x.ndim for x in operands], default=0) if ndim is None else ndim
            self._known[key] = Value(len(self.values), form, kind, tuple(operands), detail, ndim, is_number(example))
            self.values.append(self._known[key])
            self.examples.append(example)
        return self._known[key]

    def _error_state(self) -> ErrorState:
        """The body runs while `constant_errors` is recording, so any other mode is its own."""
        if self.first:
            return ()
        if np.geterrcall() is not self.constant_errors:
            self.doubt = "it sets a callback for floating-point errors"
        return tuple([item for item in np.geterr().items() if item[1] != "log"])  # type: ignore[misc]

    def _reported(self, value: Value, name: str) -> Value:
        if not self.first:  # a gradient never warns
            self.reports.setdefault(value, []).append(Report(name, self._error_state()))
        return value

    def argument(self, name: str, x: Any) -> Value:
        example = x if is_number(x) else None
        return self._add("argument", planning.kind_of(x), detail=name, example=example, ndim=getattr(x, "ndim", 0))

    def constant(self, x: Any) -> Value:
        if is_number(x):
            spelt = x.tobytes() if isinstance(x, np.generic) else x if type(x) is int else repr(x)
            return self._add("constant", planning.kind_of(x), example=x, key=(type(x), spelt))
        if self._is_safe and self._is_safe(x):
            return self._add("constant", x.dtype, example=x, ndim=x.ndim, key=("array", id(x)))
        key = (x.dtype, x.shape, x.tobytes()) if type(x) is np.ndarray and x.nbytes <= _SMALL_ARRAY else None
        return self._add("constant", x.dtype, example=with_room(x.copy, "K"), ndim=x.ndim, key=key)

    def in_python(self, function: Callable[..., Any], row: Operation | None, operands: Sequence[Value]) -> Value:
        """A step on values of no dimensions."""
        if self._current_options() != self._options:
            self.doubt = "it changes the options around a step on scalars"
        is_early = all(x.is_scalar for x in operands)
        examples = [self.examples[x.index] if x.is_scalar else x.scalar_type(1) for x in operands]
        step = InPython(function, row, self._error_state())
        with np.errstate(all="ignore"):  # each call computes it again, and warns then
            result = function(*examples)
        form: Form = "scalar" if is_early else "late"
        return self._add(form, planning.kind_of(result), operands, step, result if is_early else None)

    def pin(self, value: Value, convert: Callable[[Any], Any]) -> Any:
        self.pins.append(Pin(value, convert, convert(self.examples[value.index])))
        return self.pins[-1].seen

    def call(
        self,
        row: Operation,
        operands: Sequence[Value],
        fixed: Any = None,
        casting: str = "same_kind",
        out: Value | None = None,
    ) -> Value:
        """`operands` are the row's inputs and then its parameters. The result has the dtype and shape of `out`."""
        if self._current_options()[:2] != self._options[:2]:
            raise TypeError("fuse cannot trace a change of backend or isa: put `with fm.options(...)` around the call")
        kinds = [operand.kind for operand in operands[: row.input_count]]
        out_dtype = None if out is None else out.dtype
        loop = planning.promote(row, kinds, out_dtype, fixed, casting, settings.current().default_float)
        planning.require_loop(row, loop, self._on_device)
        if guards.may_fail(row, loop, kinds[-1]):
            self._guard_exponent(operands[1])
        loop = planning.with_parameters(row, loop)
        operands = [self._converted(x, dtype) for x, dtype in zip(operands, loop, strict=False)]
        value = self._add("call", loop[-1], operands, (row, loop))
        self._reported(value, row.public_name)
        if out is None:
            return value
        self.updates.append((out, value))
        return self.cast(value, out.dtype, row.public_name)

    def _converted(self, x: Value, dtype: DType) -> Value:
        """A Python number may overflow: a narrow float warns under the error state of this step."""
        if x.kind is int and dtype.kind in "iu":
            self.integers[x.index, dtype] = None
        if x.is_scalar and not isinstance(x.kind, np.dtype) and dtype.char in "efF" and self._error_state():
            return self.in_python(dtype.type, OPERATIONS["positive"], [x])
        return x

    def _guard_exponent(self, exponent: Value) -> None:
        below_zero = (exponent, self.constant(0))
        if not exponent.is_scalar:
            self.negative_exponents.append(self.reduce("sum", self.call(OPERATIONS["less"], below_zero), None, False))
        elif exponent.form != "constant" or self.examples[exponent.index] < 0:
            self.negative_exponents.append(self.in_python(np.less, None, below_zero))

    def cast(self, value: Value, dtype: DType, name: str = "cast") -> Value:
        if isinstance(value.kind, np.dtype) and value.kind == dtype and not value.is_scalar:
            return value
        if value.dtype.kind == "c" != dtype.kind:
            raise Unsupported("a cast discards imaginary parts")
        return self._reported(self._add("cast", dtype, [value]), name)

    def expand(self, value: Value, model: Value) -> Value:
        return self._add("expand", value.dtype, [value, model])

    def reshape(self, value: Value, shape: tuple[int, ...]) -> Value:
        return self._add("reshape", value.dtype, [value], shape, ndim=len(shape))

    def reduce(self, name: str, value: Value, axis: Any, keepdims: bool, dtype: Any = None) -> Value:
        folded, result = reductions.dtypes_of(name, native(value.dtype), dtype)
        operand = self.cast(value if dtype is None else self.cast(value, result), folded)
        reduction = reductions.along(name, axis, keepdims, value.ndim, self._error_state())
        ndim = len(reduction.result_shape((1,) * value.ndim))
        return self.cast(self._add("reduce", folded, [operand], reduction, ndim=ndim), result, "reduce")
