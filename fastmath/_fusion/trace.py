"""The record of what a function did with its arguments."""

from __future__ import annotations

from collections.abc import Callable, Hashable, Sequence
from typing import Any, Literal, NamedTuple

import numpy as np

from .._backends import Unsupported
from .._dtypes import DType, is_numeric, native
from .._table import OPERATIONS, Operation
from .._wrapper import guards, planning, settings
from .._wrapper.planning import Kind
from . import reductions

PYTHON_SCALARS = (bool, int, float, complex)


class Value:
    """One step of a trace. `index` is its place in the list that holds a call's arrays and scalars.

    ========= ================================== =========================================
    form      what it is                         detail
    ========= ================================== =========================================
    argument  given to the function              its name
    constant  written or captured in the body
    scalar    computed from scalars, in Python   the function, and its row if it has one
    call      an element-wise function           the row, and the loop's dtypes
    cast      its operand, in another dtype
    expand    its first operand, broadcast with the second
    reduce    an array of its own                a `reductions.Reduction`
    reshape   a view of an array                 the shape
    ========= ================================== =========================================
    """

    def __init__(
        self,
        index: int,
        form: Literal["argument", "constant", "scalar", "call", "cast", "expand", "reduce", "reshape"],
        kind: Kind,
        operands: tuple[Value, ...],
        detail: Any,
        is_scalar: bool,
    ) -> None:
        self.index, self.form, self.kind, self.operands, self.detail = index, form, kind, operands, detail
        #: Whether Python holds it as one number.
        self.is_scalar = is_scalar
        #: Whether it exists only tile by tile.
        self.is_fused = form in ("call", "cast", "expand")
        #: The arrays whose shapes broadcast to its own.
        self.arrays: frozenset[Value] = frozenset(() if is_scalar or self.is_fused else (self,))
        if self.is_fused:
            self.arrays = self.arrays.union(*(operand.arrays for operand in operands))

    @property
    def dtype(self) -> DType:
        return np.dtype(self.kind)


class Report(NamedTuple):
    """A step that may warn."""

    value: Value
    name: str
    #: What an `np.errstate` inside the body had changed.
    error_state: tuple[tuple[str, str], ...]


class Pin(NamedTuple):
    """The trace holds only while `convert(value)` is `seen`, because the body asked for that as a plain number."""

    value: Value
    convert: Callable[[Any], Any]
    seen: Any


class Trace:
    """Equal steps are recorded once. A trace may carry on from an earlier one, whose values it then shares."""

    def __init__(self, earlier: Trace | None = None) -> None:
        self.values: list[Value] = list(earlier.values) if earlier else []
        self.first = len(self.values)
        #: Each constant and scalar as it was while tracing, and None for the rest.
        self.examples: list[Any] = list(earlier.examples) if earlier else []
        self.reports: list[Report] = []
        self.pins: list[Pin] = []
        #: Values that must be zero, or else an integer was raised to a negative power.
        self.negative_exponents: list[Value] = []
        self.is_open = True
        self._known: dict[Hashable, Value] = dict(earlier._known) if earlier else {}
        self._options, self._error_state = self._backend_options(), np.geterr()

    @staticmethod
    def _backend_options() -> tuple[str, str | None]:
        return settings.current().backend, settings.current().isa

    def _add(
        self, form: Any, kind: Kind, operands: Sequence[Value] = (), detail: Any = None, example: Any = None
    ) -> Value:
        if not is_numeric(np.dtype(kind)):
            raise Unsupported(f"fastmath has no loops for {kind}")
        is_scalar = example is not None and not hasattr(example, "__len__")
        is_shared = operands or (is_scalar and form == "constant")
        key = (form, type(kind), kind, *operands, detail) if is_shared else len(self.values)
        if key not in self._known:
            self._known[key] = Value(len(self.values), form, kind, tuple(operands), detail, is_scalar)
            self.values.append(self._known[key])
            self.examples.append(example)
        return self._known[key]

    def _reported(self, value: Value, name: str) -> Value:
        changed = tuple(item for item in np.geterr().items() if self._error_state[item[0]] != item[1])  # type: ignore[literal-required]
        self.reports.append(Report(value, name, changed))  # type: ignore[arg-type]
        return value

    def argument(self, name: str, x: Any) -> Value:
        is_scalar = type(x) in PYTHON_SCALARS or isinstance(x, np.generic)
        return self._add("argument", planning.kind_of(x), detail=name, example=x if is_scalar else None)

    def constant(self, x: Any) -> Value:
        is_scalar = type(x) in PYTHON_SCALARS or isinstance(x, np.generic)
        spelt = (x.tobytes() if isinstance(x, np.generic) else repr(x)) if is_scalar else None
        return self._add("constant", planning.kind_of(x), detail=spelt, example=x)

    def scalar(self, function: Callable[..., Any], row: Operation | None, operands: Sequence[Value]) -> Value:
        with np.errstate(all="ignore"):  # each call computes it again, and warns then
            result = function(*(self.examples[operand.index] for operand in operands))
        return self._add("scalar", planning.kind_of(result), operands, (function, row), result)

    def pin(self, value: Value, convert: Callable[[Any], Any]) -> Any:
        self.pins.append(Pin(value, convert, convert(self.examples[value.index])))
        return self.pins[-1].seen

    def call(self, row: Operation, operands: Sequence[Value], fixed: Any = None, casting: str = "same_kind") -> Value:
        """`operands` are the row's inputs and then its parameters."""
        if self._backend_options() != self._options:
            raise TypeError("fuse cannot trace a change of backend or isa: put `with fm.options(...)` around the call")
        kinds = [operand.kind for operand in operands[: row.input_count]]
        loop = planning.promote(row, kinds, None, fixed, casting, settings.current().default_float)
        planning.require_loop(row, loop)
        if guards.may_fail(row, loop, kinds[-1]):
            below_zero = (operands[1], self.constant(0))
            if not operands[1].is_scalar:
                count = self.reduce("sum", self.call(OPERATIONS["less"], below_zero), None, False)
                self.negative_exponents.append(count)
            elif operands[1].form != "constant" or self.examples[operands[1].index] < 0:
                self.negative_exponents.append(self.scalar(np.less, None, below_zero))
        detail = (row, planning.with_parameters(row, loop))
        return self._reported(self._add("call", loop[-1], operands, detail), row.public_name)

    def cast(self, value: Value, dtype: DType) -> Value:
        if isinstance(value.kind, np.dtype) and value.kind == dtype and not value.is_scalar:
            return value
        return self._reported(self._add("cast", dtype, [value]), "cast")

    def expand(self, value: Value, model: Value) -> Value:
        return self._add("expand", value.dtype, [value, model])

    def reshape(self, value: Value, shape: tuple[int, ...]) -> Value:
        return self._add("reshape", value.dtype, [value], shape)

    def reduce(self, name: str, value: Value, axis: Any, keepdims: bool, dtype: Any = None) -> Value:
        folded, result = reductions.dtypes_of(name, native(value.dtype), dtype)
        operand = self.cast(value if dtype is None else self.cast(value, result), folded)
        reduction = reductions.Reduction(name, axis, keepdims)
        return self.cast(self._reported(self._add("reduce", folded, [operand], reduction), "reduce"), result)
