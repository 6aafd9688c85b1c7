"""Builds NumPy's functions that are formulas on views and pieces of their operands. Each takes NumPy's steps."""

from __future__ import annotations

import functools
import operator
from typing import TYPE_CHECKING, Any

from numpy.lib.array_utils import normalize_axis_index, normalize_axis_tuple

from .._core.dtypes import BOOL, FLOAT32, FLOAT64
from .._core.errors import Unsupported
from .._core.layouts import Shape
from .._core.own_numpy import np
from .._graph.nodes import Node
from .._graph.views import Viewing
from .._table import OPERATIONS
from . import elementwise, views
from .registry import OPS

if TYPE_CHECKING:
    from .builder import Builder

_FIRST, _LAST, _LATER, _EARLIER = slice(1), slice(-1, None), slice(1, None), slice(-1)
_SPACINGS = (int, float, np.float32, np.float64, np.int64)


def _array(builder: Builder, x: Any, name: str) -> Node:
    node = views.indexed(builder, x)
    if not (node.ndim and node.dtype.isnative):
        raise Unsupported(f"{name} is given a number, or an array that is not in the machine's byte order")
    return node


def _call(builder: Builder, name: str, *operands: Node) -> Node:
    return builder.call(OPERATIONS[name], operands)[0]


def diff(builder: Builder, a: Any, n: Any = 1, axis: Any = -1, *others: Any, **named: Any) -> Any:
    if others or named:
        raise Unsupported("np.diff is given `prepend` or `append`")
    if (n := builder.value_of(n)) == 0:
        return a
    node, axis = views.indexed(builder, a), operator.index(builder.value_of(axis))
    np.diff(np.empty((0,) * node.ndim), operator.index(n), axis)  # for NumPy's errors
    axis = normalize_axis_index(axis, node.ndim)
    for _ in range(n):
        later, earlier = (builder.view(node, Viewing.along(axis, part)) for part in (_LATER, _EARLIER))
        node = elementwise.operate(builder, OPS["not_equal" if node.dtype == BOOL else "subtract"], (later, earlier))
    return node


def _ends(axis: int, shape: Shape) -> Any:
    """Which places are the first and the last along the axis."""
    if shape[axis] < 2:
        raise Unsupported("np.gradient is given fewer than two points")
    found = np.zeros((shape[axis], *[1] * (len(shape) - 1 - axis)), bool)
    found[0] = found[-1] = True
    return found


def _slope(builder: Builder, f: Any, axis: int, spacing: Node) -> Node:
    """An end stands in for the neighbour that it lacks, and is then one step from the other."""
    if not (spacing.is_scalar and spacing.scalar_type in _SPACINGS):
        raise Unsupported("np.gradient is given coordinates, or a spacing of an unusual type")
    model = builder.node_of(f)
    dtype = model.dtype if model.dtype.kind == "f" else FLOAT64
    is_end = builder.node_of(builder.of_shape(functools.partial(_ends, axis), f))
    ahead, behind = (builder.spliced(f, axis, parts) for parts in ((_LATER, _LAST), (_FIRST, _EARLIER)))
    rise = _call(builder, "subtract", builder.cast(ahead, dtype), builder.cast(behind, dtype))
    own = FLOAT32 if spacing.dtype == FLOAT32 else FLOAT64
    run = builder.step("where", own, is_end, spacing, builder.step("add", own, spacing, spacing))
    run = run if isinstance(spacing.kind, np.dtype) else builder.cast(run, dtype)
    slope = builder.cast(_call(builder, "divide", rise, run), dtype)
    return builder.like(slope, f)


def gradient(builder: Builder, f: Any, *spacings: Any, axis: Any = None, edge_order: Any = 1) -> Any:
    node = _array(builder, f, "np.gradient")
    if builder.value_of(edge_order) != 1 or not (node.dtype in (FLOAT32, FLOAT64) or node.dtype.kind in "iu"):
        raise Unsupported("np.gradient is given an `edge_order`, or an unusual dtype")
    axis = builder.value_of(axis)
    axes = tuple(range(node.ndim)) if axis is None else normalize_axis_tuple(axis, node.ndim)
    spacings = spacings if len(spacings) > 1 else (spacings or (1.0,)) * len(axes)
    if len(spacings) != len(axes) or not axes:
        raise Unsupported("np.gradient is not given a spacing for each axis")
    slopes = [_slope(builder, f, each, builder.node_of(x)) for each, x in zip(axes, spacings, strict=True)]
    return slopes[0] if len(slopes) == 1 else tuple(slopes)


def cross(builder: Builder, a: Any, b: Any, *others: Any, **named: Any) -> Node:
    kinds = {_array(builder, x, "np.cross").dtype.kind for x in (a, b)}
    lengths = {builder.value_of(builder.of_shape(operator.itemgetter(-1), x)) for x in (a, b)}
    if others or named or lengths != {3} or "b" in kinds:
        raise Unsupported("np.cross is given an axis, bools, or vectors that do not have three elements")

    def turned(x: Any, by: int) -> Node:
        return builder.spliced(x, builder.node_of(x).ndim - 1, (slice(by, None), slice(by)))

    products = [_call(builder, "multiply", turned(a, by), turned(b, 3 - by)) for by in (1, 2)]
    result = _call(builder, "subtract", *products)
    return builder.expand(result, result, "C")


def _flat(builder: Builder, node: Node, place: int, count: int) -> Node:
    """Its elements along one of so many axes."""
    return builder.reshape(node, tuple(-1 if axis == place else 1 for axis in range(count)))


def outer(builder: Builder, a: Any, b: Any, *others: Any, **named: Any) -> Node:
    if others or named:
        raise Unsupported("np.outer is given `out`")
    column, row = (_flat(builder, _array(builder, x, "np.outer"), i, 2) for i, x in enumerate((a, b)))
    return _call(builder, "multiply", column, row)


def outer_of(name: str, builder: Builder, a: Any, b: Any, /, *others: Any, **named: Any) -> Node:
    """The method of a ufunc."""
    if others or named:
        raise Unsupported(f"np.{name}.outer is given an option")
    first, second = (_array(builder, x, f"np.{name}.outer") for x in (a, b))
    return _call(builder, name, builder.view(first, Viewing.index((..., *[None] * second.ndim))), second)


def meshgrid(builder: Builder, *vectors: Any, indexing: Any = "xy", **named: Any) -> tuple[Node, ...]:
    if named or (indexing := builder.value_of(indexing)) not in ("xy", "ij"):
        raise Unsupported("np.meshgrid is given `sparse` or `copy`")
    count = len(vectors)
    places = [1, 0, *range(2, count)] if indexing == "xy" and count > 1 else range(count)
    lines = [_flat(builder, _array(builder, x, "np.meshgrid"), i, count) for x, i in zip(vectors, places, strict=True)]
    return tuple(functools.reduce(lambda x, other: builder.expand(x, other, "C"), lines, line) for line in lines)
