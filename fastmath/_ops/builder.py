"""A graph that operations are added to with NumPy's promotion. A front end says what its own values mean."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from functools import cache, partial
from typing import Any, Literal, TypeAlias

from .._core import settings
from .._core.dtypes import DType, is_numeric
from .._core.errors import Unsupported, errstate
from .._core.layouts import Shape
from .._core.own_numpy import np
from .._core.scalars import is_number
from .._graph import promotion
from .._graph.graph import Graph
from .._graph.nodes import InPython, Node, Order
from .._graph.views import Viewing
from .._table import FOLDS, OPERATIONS, Operation
from . import composites, copies, einsum, elementwise, moves, rounding, views
from .binding import binding_of
from .outcomes import refuse
from .powers import UfuncOfPower
from .registry import Op

_BUILDERS = {
    x.__name__.rpartition(".")[2]: x for x in (composites, copies, einsum, elementwise, moves, rounding, views)
}

#: ``x ** 2`` and its like are the ufuncs that NumPy's operator calls. If "renamed", they warn as "power". If
#: "differentiable", an exponent that may need a gradient goes to `power` whatever its value.
Powers: TypeAlias = Literal["numpy", "renamed", "differentiable"]


def numeric(node: Node) -> Node:
    if not is_numeric(node.dtype):
        raise Unsupported(f"fastmath has no loops for {node.kind}")
    return node


@cache
def _builder_of(op: Op) -> Callable[..., Any]:
    module, name, *first = op.build
    return partial(getattr(_BUILDERS[module], name), *first)


class Builder(Graph):
    """A subclass has *symbols*: objects of its own that stand for nodes, such as the tracers of `fuse`."""

    def __init__(self, earlier: Graph | None = None, *, on_device: bool = False, powers: Powers = "numpy") -> None:
        super().__init__(earlier)
        self.on_device, self._powers = on_device, powers
        #: Whether the code indexes, transposes or asks for a shape. Other libraries' arrays have their own rules there.
        self.treats_as_numpys = False
        self._loops: dict[Any, tuple[DType, ...]] = {}

    def close(self) -> None:
        super().close()
        self._loops = {}

    # What a front end decides

    def is_symbol(self, x: Any) -> bool:
        raise NotImplementedError

    def node_of(self, x: Any) -> Node:
        """The node of an operand, which may be a symbol, a node, a number or an array."""
        raise NotImplementedError

    def value_of(self, x: Any) -> Any:
        """An option, with each symbol for a known scalar replaced by its value. The graph then holds for that alone."""
        raise NotImplementedError

    def is_scalar(self, x: Any) -> bool:
        """Whether NumPy would hold this operand as a scalar, and not as an array of no dimensions."""
        raise NotImplementedError

    def shape_of(self, node: Node) -> Shape:
        """The graph then holds for this shape alone."""
        raise Unsupported("it asks for a shape")

    def present_shape_of(self, node: Node) -> Shape:
        """In the call that is being built. The graph must hold for other lengths too."""
        raise Unsupported("it asks for a shape")

    def of_shape(self, function: Callable[[Shape], Any], x: Any) -> Any:
        """A symbol or a value for what the function makes of an operand's shape."""
        return function(self.shape_of(self.node_of(x)))

    def spliced(self, x: Any, axis: int, parts: Sequence[slice]) -> Node:
        """Some slices of an operand, joined along their axis."""
        pieces = [self.view(self.node_of(x), Viewing.along(axis, part)) for part in parts]
        return moves.join("concatenate", self, pieces, axis)

    def like(self, node: Node, x: Any) -> Node:
        """A node that is made of pieces of an operand, with the layout of a copy of that."""
        return self.expand(node, self.node_of(x), "K")

    def call_on_scalars(self, row: Operation, operands: Sequence[Node]) -> list[Node]:
        return self.call(row, operands)

    # Operations

    def apply(self, op: Op, arguments: Sequence[Any], named: dict[str, Any]) -> Any:
        """Builds a call. It gives a node, a tuple of those, an `AsArray`, or what a function of `views` gives."""
        if not op.is_reduction:
            return _builder_of(op)(self, *arguments, **named)
        if (bound := binding_of(op).bind(arguments, named)) is None:
            raise TypeError(f"{op.name} does not take these arguments")
        return self.apply_reduction(op, *bound)

    def apply_reduction(self, op: Op, x: Any, keywords: dict[str, Any]) -> Any:
        binding, name = binding_of(op), op.name.rpartition(".")[2].removeprefix("special_")
        arrays = binding.arrays_in(x, keywords)
        options = {key: self.value_of(each) for key, each in keywords.items() if key not in arrays}
        if options.get("out") is not None:
            refuse(f"`out=` in {name}", "return the value, and give `out=` to the fused function")
        if any(map(self.is_symbol, options.values())):
            raise Unsupported(f"an argument of {name} is computed from an array")
        return binding.build(self, {key: self.node_of(each) for key, each in arrays.items()}, options)

    def cast(self, node: Node, dtype: DType, name: str = "cast", order: Order = None) -> Node:
        return numeric(super().cast(node, dtype, name, order))

    def constant(self, x: Any) -> Node:
        if not is_number(x):
            raise Unsupported(f"it computes with a {type(x).__name__}")
        return numeric(super().constant(x))

    def written_into(self, target: Node, result: Node, other: Node) -> Node:
        """A result of the target and another array, with the target's layout, as after a change in place."""
        return self.expand(result, target, "K") if other.ndim > 1 and other is not target else result

    def in_python(self, function: Callable[..., Any], row: Operation | None, operands: Sequence[Node]) -> list[Node]:
        """A step on values of no dimensions."""
        examples = [self.examples[x.index] if x.is_scalar else x.scalar_type(1) for x in operands]
        with errstate(all="ignore"):  # each call computes it again, and warns then
            result = function(*examples)
        nodes = []
        for position, x in enumerate(result) if type(result) is tuple else [(None, result)]:
            error_state = (("all", "ignore"),) if position else self.error_state()
            node = InPython(promotion.kind_of(x), operands, function, row, error_state, self.line, position)
            nodes.append(numeric(self.add(node, x if node.is_scalar else None)))
        return nodes

    def operate(self, row: Operation, operands: Sequence[Node], out: Node | None = None) -> list[Node]:
        """A call that was written as an operator."""
        base, exponent = operands[0], operands[-1]
        may_vary = not exponent.is_constant and exponent.dtype.kind == "f"
        needs_power = self._powers == "differentiable" and may_vary
        if row.name != "power" or not exponent.is_scalar or needs_power or self.first:
            return self.call(row, operands, out=out)
        if (name := self.pin(exponent, UfuncOfPower(base.dtype))) == "power":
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
        """A call of a row, whose inputs and then parameters are `operands`. It warns under `name`, or else the row's.

        With `out`, the one result has its dtype and shape.
        """
        kinds = [operand.kind for operand in operands[: row.input_count]]
        outs = [None] * row.result_count if out is None else [out.dtype]
        default_float = settings.current().default_float
        key = row.name, *kinds, *map(type, kinds), out and out.dtype.str, fixed, casting, default_float
        if (loop := self._loops.get(key)) is None:
            loop = promotion.promote(row, kinds, outs, fixed, casting, default_float)
            promotion.require_loop(row, loop)
            self._loops[key] = loop
        if promotion.may_refuse_exponent(row, loop, kinds[-1]):
            self._check_exponent(operands[1])
        loop = promotion.with_parameters(row, loop)
        results = self.map(row, [self.converted(x, dtype) for x, dtype in zip(operands, loop, strict=False)], loop)
        self.reported(results[0], name or row.public_name)
        if out is None:
            return results
        self.updates.append((out, results[0]))
        return [self.written_into(out, self.cast(results[0], out.dtype, name or row.public_name), operands[-1])]

    def converted(self, x: Node, dtype: DType) -> Node:
        """The operand of a loop of this dtype. A Python number may not fit: an integer raises, and a float warns."""
        if x.kind is int and dtype.kind in "iu":
            self.integers[x.index, dtype] = None
        if x.is_scalar and not isinstance(x.kind, np.dtype) and dtype.char in "efF" and self.must_narrow(x, dtype):
            return self.in_python(dtype.type, OPERATIONS["positive"], [x])[0]
        return x

    def must_narrow(self, x: Node, dtype: DType) -> bool:
        """Whether Python converts this number to a narrow float. A launch would warn under the caller's error state."""
        return bool(self.error_state())

    def _check_exponent(self, exponent: Node) -> None:
        below_zero = (exponent, self.constant(0))
        if not exponent.is_scalar:
            self.negative_exponents += self.reduce(FOLDS["sum"], self.call(OPERATIONS["less"], below_zero)[0])
        elif not exponent.is_constant or self.examples[exponent.index] < 0:
            self.negative_exponents += self.in_python(np.less, None, below_zero)
