"""The graph. A call, a reduction and a traced body are all one of these."""

from __future__ import annotations

import math
from collections.abc import Callable, Hashable, Sequence
from typing import Any, Literal, NamedTuple, TypeAlias

from numpy.lib.array_utils import normalize_axis_tuple

from .._core.dtypes import BOOL, DType, is_half, native
from .._core.errors import ErrorLog, Unsupported, errstate, report_all, warn
from .._core.layouts import Shape
from .._core.own_numpy import np
from .._table import NAMED, Fold, Operation
from . import promotion
from .promotion import PYTHON_SCALARS, Kind
from .views import Viewing

Form: TypeAlias = Literal[
    "input", "constant", "scalar", "late", "map", "copy", "add", "reduce", "scan", "view", "paste"
]
#: The layout of a copy in NumPy, by that of its last operand. With None it is laid out as a ufunc's result is.
Order: TypeAlias = Literal["C", "K", "A"] | None
#: Changes to the error state in force, as `np.errstate` takes them.
ErrorState: TypeAlias = tuple[tuple[str, str], ...]


class Node:
    """One value. `index` is its place in the graph, and in the list that holds a call's arrays and scalars.

    ========= ===================================================== =============
    form      what it is                                            detail
    ========= ===================================================== =============
    input     given to the call                                     its name
    constant  the same at every call
    scalar    computed from scalars, in Python                      an `InPython`
    late      the same, once a pass has given those scalars         an `InPython`
    map       a result of an element-wise function                  a `Map`
    copy      its first operand in this dtype and everyone's shape  an `Order`
    add       an `out` array plus a result, for ``req="add"``
    reduce    a result of a fold along some axes                    a `Folding`
    scan      that result after each term along one axis            a `Folding`
    view      a view of an array                                    a `Viewing`
    paste     its first operand, with its second in that view       a `Viewing`
    ========= ===================================================== =============

    The results of one step are nodes that differ only in their detail's `position`.
    """

    def __init__(
        self, index: int, form: Form, kind: Kind, operands: tuple[Node, ...], detail: Any, ndim: int, is_scalar: bool
    ) -> None:
        self.index, self.form, self.kind, self.operands, self.detail = index, form, kind, operands, detail
        self.dtype: DType = np.dtype(kind)
        self.ndim = ndim
        #: Whether it is one number that is known before any pass runs.
        self.is_scalar = is_scalar
        #: Whether it can exist only tile by tile.
        self.is_fused = form in ("map", "copy")

    @property
    def scalar_type(self) -> type:
        return self.kind if isinstance(self.kind, type) else self.kind.type

    @property
    def sources(self) -> tuple[Node, ...]:
        """The operands whose elements it reads. The others give only their shapes."""
        return self.operands[:1] if self.form == "copy" else self.operands

    @property
    def step(self) -> Hashable:
        """What the results of a `map`, `reduce` or `scan` have in common."""
        return self.form, self.operands, self.detail[:-1]


class Map(NamedTuple):
    row: Operation
    #: The loop's: one for each operand, and then for each result.
    dtypes: tuple[DType, ...]
    position: int = 0

    @property
    def element(self) -> DType:
        """The T of the row's signature."""
        return self.dtypes[self.row.element_position]


class Folding(NamedTuple):
    row: Fold
    #: None for all.
    axis: tuple[int, ...] | None = None
    keepdims: bool = False
    error_state: ErrorState = ()
    #: Each result of no terms. With None, NumPy gives its own, with its warning or error.
    if_empty: Any = None
    #: These four are as folds/options.hpp has them.
    initial: float = 0.0
    ddof: float = 0.0
    to_odd: bool = False
    about_zero: bool = False
    #: Whether the sum of negative zeros is one.
    keeps_negative_zero: bool = False
    #: Whether its terms and results are bools, which it folds as the numbers 0 and 1.
    is_of_bools: bool = False
    #: Whether a scan starts from the last term.
    is_reversed: bool = False
    #: Whether no gradient passes through it.
    is_constant: bool = False
    #: Whether a result may have too few terms without a word.
    is_quiet: bool = False
    position: int = 0

    def options(self, scans: bool) -> dict[str, Any]:
        """The kernel's FoldOptions. The driver counts the terms."""
        return {
            "initial": self.initial or (-0.0 if self.keeps_negative_zero else 0.0),
            "ddof": self.ddof,
            "to_odd": self.to_odd,
            "about_zero": self.about_zero,
            "is_strict": scans,
            "term_count": 0,
        }

    def results(self, term: DType) -> tuple[DType, ...]:
        return (BOOL,) * len(self.row.result_codes) if self.is_of_bools else promotion.results_of(self.row, term)

    def report_too_few(self) -> None:
        if self.row.result_codes == "q":
            raise ValueError(self.row.too_few)
        if not self.is_quiet:
            warn(self.row.too_few)

    def axes(self, shape: Shape) -> tuple[int, ...]:
        return tuple(range(len(shape))) if self.axis is None else self.axis

    def kept_shape(self, shape: Shape) -> Shape:
        axes = self.axes(shape)
        return tuple(1 if axis in axes else length for axis, length in enumerate(shape))

    def result_shape(self, shape: Shape) -> Shape:
        axes = self.axes(shape)
        return self.kept_shape(shape) if self.keepdims else tuple(n for axis, n in enumerate(shape) if axis not in axes)

    def term_count(self, shape: Shape) -> int:
        return math.prod(shape[axis] for axis in self.axes(shape))

    def of_nothing(self, shape: Shape, term: DType, result: DType) -> Any:
        """Each result of reducing an empty array."""
        if self.if_empty is not None:
            return np.full(self.result_shape(shape), self.if_empty, result)
        axis = self.axis[0] if self.axis and len(self.axis) == 1 else self.axis
        with errstate(**dict(self.error_state)):
            name = self.row.promotes_like or self.row.name
            numpys = getattr(np.ndarray if hasattr(np.ndarray, name) else np, name)
            return np.asarray(numpys(np.empty(shape, term), axis, keepdims=self.keepdims), result)


class InPython(NamedTuple):
    function: Callable[..., Any]
    row: Operation | None
    error_state: ErrorState
    #: Of the result, if there are several.
    position: int | None = None
    #: Tells it from the same step made earlier, since each warns.
    serial: int = 0

    def __call__(self, *operands: Any) -> Any:
        log = ErrorLog()
        with log.recording():
            result = self.function(*operands)
        report_all(log, self.error_state)
        return result if self.position is None else result[self.position]


class Report(NamedTuple):
    """A call that may warn. A node has one for each time that it was asked for."""

    name: str
    error_state: ErrorState


def is_number(x: object) -> bool:
    """Not by `isinstance`, which a stand-in satisfies."""
    return type(x) in PYTHON_SCALARS or issubclass(type(x), np.generic)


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
        #: Nodes that must be zero, or else an integer was raised to a negative power.
        self.negative_exponents: list[Node] = []
        #: The index of each Python integer, and an integer dtype that it must fit.
        self.integers: dict[tuple[int, DType], None] = {}
        #: Each node that was updated in place, and the result, which must have its shape.
        self.updates: list[tuple[Node, Node]] = []
        #: Each array that was indexed by a mask, and the mask, which must have the shape of its first axes.
        self.masks: list[tuple[Node, Node]] = []
        self._known: dict[Hashable, Node] = dict(earlier._known) if earlier else {}

    def close(self) -> None:
        """No node is added after this."""
        self._known = {}

    def add(
        self,
        form: Form,
        kind: Kind,
        operands: Sequence[Node] = (),
        detail: Any = None,
        example: Any = None,
        ndim: int | None = None,
        key: Any = None,
    ) -> Node:
        key = (form, type(kind), kind, *operands, detail) if operands else key or len(self.nodes)
        if (node := self._known.get(key)) is None:
            ndim = max([x.ndim for x in operands], default=0) if ndim is None else ndim
            is_scalar = example is not None and is_number(example)
            node = self._known[key] = Node(len(self.nodes), form, kind, tuple(operands), detail, ndim, is_scalar)
            self.nodes.append(node)
            self.examples.append(example)
        return node

    def error_state(self) -> ErrorState:
        """That of the next node."""
        return ()

    def reported(self, node: Node, name: str) -> Node:
        if not self.first:
            self.reports.setdefault(node, []).append(Report(name, self.error_state()))
        return node

    def input(self, kind: Kind, ndim: int = 0, name: str = "x", example: Any = None) -> Node:
        return self.add("input", kind, detail=name, example=example, ndim=ndim)

    def constant(self, x: Any) -> Node:
        spelt = x.tobytes() if isinstance(x, np.generic) else x if type(x) is int else repr(x)
        return self.add("constant", promotion.kind_of(x), detail=spelt, example=x, key=(type(x), spelt))

    def map(self, row: Operation, operands: Sequence[Node], dtypes: Sequence[DType]) -> list[Node]:
        """A node for each result. `dtypes` are as `Map` has them."""
        results, loop = dtypes[len(operands) :], tuple(dtypes)
        return [self.add("map", dtype, operands, Map(row, loop, position)) for position, dtype in enumerate(results)]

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
        return self.reported(self.add("copy", dtype, [node], order), name)

    def expand(self, node: Node, model: Node, order: Order = None) -> Node:
        return self.add("copy", node.dtype, [node, model], order)

    def reshape(self, node: Node, shape: Shape) -> Node:
        return self.view(node, Viewing("reshape", shape))

    def view(self, node: Node, viewing: Viewing) -> Node:
        return self.add("view", node.dtype, [self.cast(node, node.dtype)], viewing, ndim=viewing.ndim(node.ndim))

    def paste(self, node: Node, viewing: Viewing, value: Node) -> Node:
        """`value` has the dtype of `node`."""
        return self.add("paste", node.dtype, [node, value], viewing, ndim=node.ndim)

    def reduce(
        self, row: Fold, node: Node, axis: Any = None, keepdims: bool = False, dtype: Any = None, **details: Any
    ) -> list[Node]:
        """A node for each result, with NumPy's dtypes and its error for an axis that is not there.

        `details` are those of a `Folding`.
        """
        if node.ndim == 0 and axis in (0, -1):
            axis = None
        axes = None if axis is None else normalize_axis_tuple(axis, node.ndim)
        folding = Folding(row, axes, bool(keepdims), **details)
        return self._fold("reduce", folding, node, dtype, len(folding.result_shape((1,) * node.ndim)))

    def scan(self, row: Fold, node: Node, axis: int, dtype: Any = None, **details: Any) -> Node:
        folding = Folding(row, normalize_axis_tuple(axis, node.ndim), True, **details)
        return self._fold("scan", folding, node, dtype, node.ndim)[0]

    def _fold(self, form: Form, folding: Folding, node: Node, asked: Any, ndim: int) -> list[Node]:
        folded, result = promotion.fold_dtypes(folding.row, native(node.dtype), asked)
        term = self.cast(node if asked is None else self.cast(node, result), folded)
        folding = folding._replace(
            error_state=self.error_state(), to_odd=is_half(result), is_of_bools=result == BOOL and folded.itemsize == 1
        )
        results = [
            self.add(form, dtype, [term], folding._replace(position=position), ndim=ndim)
            for position, dtype in enumerate(folding.results(folded))
        ]
        return [self.cast(x, result, "reduce" if form == "reduce" else "accumulate") for x in results]
