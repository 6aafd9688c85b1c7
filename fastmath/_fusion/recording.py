"""The graph that a body is recorded in, with what a trace needs beside its nodes."""

from __future__ import annotations

import dataclasses
import operator
from collections.abc import Callable, Sequence
from typing import Any, Literal, NamedTuple, NoReturn, TypeAlias

from .._core import settings
from .._core.dtypes import DType, is_numeric
from .._core.errors import ErrorLog, Unsupported, errstate
from .._core.layouts import Shape
from .._core.options import SCOPED
from .._core.own_numpy import np
from .._executor import guards, planning
from .._functions.powers import ufunc_of_power
from .._graph import promotion
from .._graph.nodes import ErrorState, Form, Graph, InPython, Node, Order, is_number
from .._graph.passes import needed_for
from .._graph.shapes import shapes_of
from .._table import FOLDS, OPERATIONS, Operation

#: In bytes. Equal arrays of this size are one constant.
_SMALL_ARRAY = 4096
SHAPE = operator.attrgetter("shape")
PASS_IT_IN = "keep that step outside the fused function"

#: ``x ** 2`` and its like are the ufuncs that NumPy's operator calls. If "renamed", they warn as "power". If
#: "differentiable", an exponent that may need a gradient goes to `power` whatever its value.
Powers: TypeAlias = Literal["numpy", "renamed", "differentiable"]


class Untraceable(TypeError):
    """A body has asked of a stand-in what only a real array can do."""


def refuse(what: str, instead: str = PASS_IT_IN) -> NoReturn:
    raise Untraceable(f"fuse cannot trace {what}: {instead}")


class Pin(NamedTuple):
    """The trace holds only while `convert(node)` is `seen`, because the body asked for that as a plain number."""

    node: Node
    convert: Callable[[Any], Any]
    seen: Any


@dataclasses.dataclass(frozen=True)
class UfuncOfPower:
    """What an exponent is pinned by, so that all ordinary values share a trace."""

    dtype: DType

    def __call__(self, exponent: Any) -> str:
        return ufunc_of_power(self.dtype, exponent) or "power"


def _numeric(node: Node) -> Node:
    if not is_numeric(node.dtype):
        raise Unsupported(f"fastmath has no loops for {node.kind}")
    return node


class Trace(Graph):
    """What a function did with its arguments."""

    def __init__(
        self,
        earlier: Trace | None = None,
        *,
        on_device: bool = False,
        is_safe: Callable[[Any], bool] | None = None,
        powers: Powers = "numpy",
    ) -> None:
        """The body may change an array after using it, so the trace keeps a copy of each that is not `is_safe`."""
        super().__init__(earlier)
        #: What the body's own work on constants raised. Each call reports it again.
        self.constant_errors = ErrorLog()
        self.pins: list[Pin] = []
        #: The calls that were written as operators, for which another library may have rules of its own.
        self.operators: dict[Node, None] = {}
        #: Whether the body indexes, transposes or asks for a shape. Other libraries' arrays have their own rules there.
        self.treats_as_numpys = False
        #: By index, the strides that the copied arrays had, where those are not C's.
        self.copied_strides: dict[int, tuple[int, ...]] = {}
        self._powers = powers
        self._loops: dict[Any, tuple[DType, ...]] = {}
        self._shapes: dict[int, Shape] = {}
        #: Why the trace may not give just what the body would.
        self.doubt: str | None = None
        #: NumPy turns a result of no dimensions into a scalar, and CuPy does not.
        self.makes_scalars = not (earlier or on_device)
        self.is_open, self._is_safe, self.on_device = True, is_safe, on_device
        self._settings: Any = settings.current().for_plans

    def close(self) -> None:
        super().close()
        self.is_open, self._is_safe, self._settings, self._loops = False, None, None, {}

    def _changed_options(self) -> list[str]:
        """Those of plans that the body has set."""
        now = settings.current().for_plans
        return [] if now is self._settings else [x for x in SCOPED if getattr(now, x) != getattr(self._settings, x)]

    def cast(self, node: Node, dtype: DType, name: str = "cast", order: Order = None) -> Node:
        return _numeric(super().cast(node, dtype, name, order))

    def written_into(self, target: Node, result: Node, other: Node) -> Node:
        """A result of the target and another array, with the target's layout, as after a change in place."""
        return self.expand(result, target, "K") if other.ndim > 1 and other is not target else result

    def error_state(self) -> ErrorState:
        """The body runs while `constant_errors` is recording, so any other mode is its own."""
        if self.first:
            return ()
        if np.geterrcall() is not self.constant_errors:
            self.doubt = "it sets a callback for floating-point errors"
        return tuple([item for item in np.geterr().items() if item[1] != "log"])  # type: ignore[misc]

    def argument(self, name: str, x: Any) -> Node:
        node = _numeric(self.input(promotion.kind_of(x), getattr(x, "ndim", 0), name, x if is_number(x) else None))
        self._shapes[node.index] = getattr(x, "shape", ())
        return node

    def shape_of(self, node: Node) -> Shape:
        """Pins the shapes of the arguments that it comes from."""
        self.treats_as_numpys = True
        nodes = needed_for([node])
        leaves = {x: self._shapes[x.index] for x in nodes if x.form == "input" and x.ndim}
        self.pins += [pin for x, shape in leaves.items() if (pin := Pin(x, SHAPE, shape)) not in self.pins]
        leaves |= {x: self.examples[x.index].shape for x in nodes if x.form == "constant" and x.ndim}
        return shapes_of(nodes, {x.index: shape for x, shape in leaves.items()})[node.index]

    def constant(self, x: Any) -> Node:
        if is_number(x):
            return _numeric(super().constant(x))
        if self._is_safe and self._is_safe(x):
            return _numeric(self.add("constant", x.dtype, example=x, ndim=x.ndim, key=("array", id(x))))
        is_small = type(x) is np.ndarray and x.nbytes <= _SMALL_ARRAY
        key = (x.dtype, x.shape, x.strides, x.tobytes()) if is_small else None
        node = _numeric(self.add("constant", x.dtype, example=x.copy("K"), ndim=x.ndim, key=key))
        if x.ndim > 1 and not x.flags.c_contiguous:
            self.copied_strides[node.index] = x.strides
        return node

    def in_python(self, function: Callable[..., Any], row: Operation | None, operands: Sequence[Node]) -> list[Node]:
        """A step on values of no dimensions."""
        if self._changed_options():
            self.doubt = "it changes the options around a step on scalars"
        is_early = all(x.is_scalar for x in operands)
        examples = [self.examples[x.index] if x.is_scalar else x.scalar_type(1) for x in operands]
        first = InPython(function, row, self.error_state(), serial=len(self.nodes))
        with errstate(all="ignore"):  # each call computes it again, and warns then
            result = function(*examples)
        steps = {first: result}
        if type(result) is tuple:
            quiet = first._replace(error_state=(("all", "ignore"),))
            steps = {(quiet if i else first)._replace(position=i): x for i, x in enumerate(result)}
        form: Form = "scalar" if is_early else "late"
        return [
            _numeric(self.add(form, promotion.kind_of(x), operands, step, x if is_early else None))
            for step, x in steps.items()
        ]

    def pin(self, node: Node, convert: Callable[[Any], Any]) -> Any:
        self.pins.append(Pin(node, convert, convert(self.examples[node.index])))
        return self.pins[-1].seen

    def operate(self, row: Operation, operands: Sequence[Node], out: Node | None = None) -> list[Node]:
        """A call that was written as an operator."""
        base, exponent = operands[0], operands[-1]
        needs_power = self._powers == "differentiable" and exponent.form != "constant" and exponent.dtype.kind == "f"
        if row.name != "power" or not exponent.is_scalar or needs_power or self.first:
            return self.call(row, operands, out=out)
        choose = UfuncOfPower(base.dtype)
        name = choose(self.examples[exponent.index]) if exponent.form == "constant" else self.pin(exponent, choose)
        if name == "power":
            return self.call(row, operands, out=out)
        return self.call(OPERATIONS[name], [base], out=out, name="power" if self._powers == "renamed" else name)

    def call(
        self,
        row: Operation,
        operands: Sequence[Node],
        fixed: Any = None,
        casting: str = "same_kind",
        out: Node | None = None,
        name: str | None = None,
    ) -> list[Node]:
        """`operands` are the row's inputs and then its parameters. The one result has the dtype and shape of `out`.

        It warns under `name`, or else under the row's.
        """
        if changed := [option for option in self._changed_options() if SCOPED[option].decides == "loops"]:
            refuse(f"a change of {changed[0]}", "put `with fm.options(...)` around the call")
        kinds = [operand.kind for operand in operands[: row.input_count]]
        outs = [None] * row.result_count if out is None else [out.dtype]
        default_float = settings.current().default_float
        key = row.name, *kinds, *map(type, kinds), out and out.dtype.str, fixed, casting, default_float
        if (loop := self._loops.get(key)) is None:
            loop = promotion.promote(row, kinds, outs, fixed, casting, default_float)
            planning.require_loop(row, loop, self.on_device)
            self._loops[key] = loop
        if guards.may_fail(row, loop, kinds[-1]):
            self._guard_exponent(operands[1])
        loop = promotion.with_parameters(row, loop)
        results = self.map(row, [self._converted(x, dtype) for x, dtype in zip(operands, loop, strict=False)], loop)
        self.reported(results[0], name or row.public_name)
        if out is None:
            return results
        self.updates.append((out, results[0]))
        return [self.written_into(out, self.cast(results[0], out.dtype, name or row.public_name), operands[-1])]

    def _converted(self, x: Node, dtype: DType) -> Node:
        """A Python number may overflow: a narrow float warns under the error state of this step."""
        if x.kind is int and dtype.kind in "iu":
            self.integers[x.index, dtype] = None
        if x.is_scalar and not isinstance(x.kind, np.dtype) and dtype.char in "efF" and self.error_state():
            return self.in_python(dtype.type, OPERATIONS["positive"], [x])[0]
        return x

    def _guard_exponent(self, exponent: Node) -> None:
        below_zero = (exponent, self.constant(0))
        if not exponent.is_scalar:
            self.negative_exponents += self.reduce(FOLDS["sum"], self.call(OPERATIONS["less"], below_zero)[0])
        elif exponent.form != "constant" or self.examples[exponent.index] < 0:
            self.negative_exponents += self.in_python(np.less, None, below_zero)
