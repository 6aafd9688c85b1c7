"""The graph. A call, a reduction, a fused function and a region's array statements are each one of these."""

from __future__ import annotations

from collections.abc import Callable, Container, Hashable, Iterable, Sequence
from typing import Any, NamedTuple, TypeVar

from numpy.lib.array_utils import normalize_axis_tuple

from .._core.dtypes import BOOL, DType, is_half, native
from .._core.errors import Unsupported
from .._core.layouts import Shape
from .._core.own_numpy import np
from .._core.scalars import spelling_of
from .._table import NAMED, Fold, Operation
from . import promotion
from .folding import ErrorState, Folding
from .nodes import Cast, Constant, Expand, Folded, Input, Map, Node, Order, Paste, Reduce, Scan, View
from .promotion import Kind
from .views import Viewing

_N = TypeVar("_N", bound=Node)


class Report(NamedTuple):
    """A call that may warn. A node has one for each time that it was asked for."""

    name: str
    error_state: ErrorState
    #: The number of the line of source that asked, in the order in which a region reached them. Otherwise 0.
    line: int = 0


class Pin(NamedTuple):
    """The graph holds only while `convert(node)` is `seen`, because that decided how it was built."""

    node: Node
    convert: Callable[[Any], Any]
    seen: Any


class Graph:
    """Nodes in the order of their evaluation. Equal nodes are made once.

    A graph may carry on from an earlier one, whose nodes it then shares. Such a graph, as a gradient's is, never warns.
    """

    def __init__(self, earlier: Graph | None = None) -> None:
        self.nodes: list[Node] = list(earlier.nodes) if earlier else []
        self.first = len(self.nodes)
        #: For each node: a constant's value, an example of a scalar, or None.
        self.examples: list[Any] = list(earlier.examples) if earlier else []
        self.reports: dict[Node, list[Report]] = {}
        #: That of the next node's `Report`.
        self.line = 0
        self.pins: list[Pin] = []
        #: Nodes that must be zero, or else an integer was raised to a negative power.
        self.negative_exponents: list[Node] = []
        #: The index of each Python integer, and an integer dtype that it must fit.
        self.integers: dict[tuple[int, DType], None] = {}
        #: Each node that was updated in place, and the result, which must have its shape.
        self.updates: list[tuple[Node, Node]] = []
        #: Each array that was indexed by a mask, and the mask, which must have the shape of its first axes.
        self.masks: list[tuple[Node, Node]] = []
        #: The calls that were written as operators, which may write over a temporary and so keep its layout.
        self.operators: dict[Node, None] = {}
        #: By index, the strides that constants had before they were copied, where those are not C's.
        self.copied_strides: dict[int, tuple[int, ...]] = {}
        self._known: dict[Hashable, Node] = dict(earlier._known) if earlier else {}

    def close(self) -> None:
        """Frees what only the adding of nodes needs."""
        self._known = {}

    def add(self, node: _N, example: Any = None) -> _N:
        """Returns the node, or an equal one that is there already."""
        if node.operands or node.parameters is not None:
            key: Any = type(node), type(node.kind), node.kind, node.parameters, *node.operands
            if (known := self._known.setdefault(key, node)) is not node:
                return known  # type: ignore[return-value]
        node.index = len(self.nodes)
        self.nodes.append(node)
        self.examples.append(example)
        return node

    def error_state(self) -> ErrorState:
        """The changes to the error state under which the next node is computed."""
        return ()

    def reported(self, node: Node, name: str) -> Node:
        if not self.first:
            self.reports.setdefault(node, []).append(Report(name, self.error_state(), self.line))
        return node

    def pin(self, node: Node, convert: Any) -> Any:
        """What the callable `convert` makes of a scalar. The graph then holds only for values that give the same."""
        seen = convert(self.examples[node.index])
        if not node.is_constant:
            self.pins.append(Pin(node, convert, seen))
        return seen

    def input(self, kind: Kind, ndim: int = 0, name: str = "x", example: Any = None) -> Node:
        """With an example, it is a scalar."""
        return self.add(Input(kind, ndim, example is not None, name), example)

    def constant(self, x: Any) -> Node:
        return self.add(Constant(promotion.kind_of(x), x, spelling_of(x), True), x)

    def map(self, row: Operation, operands: Sequence[Node], dtypes: Sequence[DType]) -> list[Node]:
        """A node for each result. `dtypes` are as `Map` has them."""
        return [self.add(Map(row, operands, tuple(dtypes), position)) for position in range(row.result_count)]

    def step(self, name: str, element: DType, *operands: Any) -> Node:
        """The one result of a row, computed in `element`. An operand may be a number. It reports no errors.

        As a mere step of another function, it is not subject to `float32_accuracy`.
        """
        row = NAMED[name]._replace(correct=None) if NAMED[name].correct else NAMED[name]
        loop = promotion.loop_of(row, element)
        pairs = zip(operands, loop, strict=False)
        nodes = [x if isinstance(x, Node) else self.constant(np.array(x, dtype)[()]) for x, dtype in pairs]
        return self.map(row, nodes, loop)[0]

    def cast(self, node: Node, dtype: DType, name: str = "cast", order: Order = None) -> Node:
        if isinstance(node.kind, np.dtype) and node.kind == dtype and not node.is_scalar:
            return node
        if node.dtype.kind == "c" != dtype.kind:
            raise Unsupported("a cast discards imaginary parts")
        return self.reported(self.add(Cast(node, dtype, order)), name)

    def expand(self, node: Node, model: Node, order: Order = None) -> Node:
        return self.add(Expand(node, model, order))

    def reshape(self, node: Node, shape: Shape) -> Node:
        return self.view(node, Viewing("reshape", shape))

    def view(self, node: Node, viewing: Viewing) -> Node:
        return self.add(View(self.cast(node, node.dtype), viewing))

    def paste(self, node: Node, viewing: Viewing, value: Node) -> Node:
        """The node, with a value of its own dtype in one view."""
        return self.add(Paste(node, viewing, value))

    def reduce(
        self, row: Fold, node: Node, axis: Any = None, keepdims: bool = False, dtype: Any = None, **details: Any
    ) -> list[Node]:
        """A node for each result, with NumPy's dtypes and its error for an axis that is not there.

        `details` are those of a `Folding`.
        """
        if node.ndim == 0 and axis in (0, -1):
            axis = None
        axes = None if axis is None else normalize_axis_tuple(axis, node.ndim)
        return self._fold(Reduce, Folding(row, axes, bool(keepdims), **details), node, dtype)

    def scan(self, row: Fold, node: Node, axis: int, dtype: Any = None, **details: Any) -> Node:
        return self._fold(Scan, Folding(row, normalize_axis_tuple(axis, node.ndim), True, **details), node, dtype)[0]

    def _fold(self, kind: type[Folded], folding: Folding, node: Node, asked: Any) -> list[Node]:
        folded, result = promotion.fold_dtypes(folding.row, native(node.dtype), asked)
        term = self.cast(node if asked is None else self.cast(node, result), folded)
        folding = folding._replace(
            error_state=folding.error_state or self.error_state(),
            line=self.line,
            to_odd=is_half(result),
            is_of_bools=result == BOOL and folded.itemsize == 1,
        )
        results = [self.add(kind(dtype, [term], folding, i)) for i, dtype in enumerate(folding.results(folded))]
        return [self.cast(x, result, "reduce" if kind is Reduce else "accumulate") for x in results]


def needed_for(outputs: Iterable[Node], known: Container[Node] | None = None) -> list[Node]:
    """These nodes and what they come from, in the graph's order.

    With `known`, it is just the element-wise nodes, as far back as those, which have arrays.
    """
    found, waiting = set(), list(outputs)
    while waiting:
        node = waiting.pop()
        if node not in found and (known is None or (node.is_elementwise and node not in known)):
            found.add(node)
            waiting += node.operands
    return sorted(found, key=lambda node: node.index)
