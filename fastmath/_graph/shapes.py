"""The shape and the layout that each node has when NumPy makes the same calls one by one."""

from __future__ import annotations

from collections.abc import Container, Iterable, Mapping, Sequence

from .._core.dtypes import native
from .._core.layouts import Shape, require_shape
from .._core.own_numpy import np
from .graph import Graph, needed_for
from .nodes import Input, Node, View
from .strides import Strides, in_c_order, may_be_reused, of_copy


def shapes_of(nodes: Iterable[Node], leaves: Mapping[int, Shape]) -> dict[int, Shape]:
    """The shapes by index, given those of the leaves that are arrays. Raises where the same calls would."""
    shapes: dict[int, Shape] = {}
    for node in nodes:
        given = [shapes[x.index] for x in node.operands]
        shapes[node.index] = node.shape(given) if given else leaves.get(node.index, ())
    return shapes


def checked_shapes(graph: Graph, leaves: Mapping[int, Shape]) -> list[Shape]:
    """The shape of every node, once the graph's masks and updates have been checked too."""
    for array, mask in graph.masks:
        known = shapes_of(needed_for([array, mask]), leaves)
        if known[array.index][: mask.ndim] != known[mask.index]:
            np.broadcast_to(False, known[array.index])[np.broadcast_to(False, known[mask.index])]  # for NumPy's error
    shapes = list(shapes_of(graph.nodes, leaves).values())
    for target, result in graph.updates:
        require_shape(shapes[target.index], shapes[result.index])
    return shapes


def _depends_on_names(node: Node, shapes: Sequence[Shape], operands: Sequence[Strides], fresh: Strides) -> bool:
    """Whether an operator's layout is another if an operand is a temporary, which a graph does not tell."""
    shape = shapes[node.index]
    return all(shapes[x.index] == shape for x in node.operands) and any(
        not isinstance(x, (Input, View))
        and native(x.dtype) == node.dtype
        and may_be_reused(node.name, position, x.dtype, shape)
        and of_copy(shape, strides) != fresh
        for position, (x, strides) in enumerate(zip(node.operands, operands, strict=True))
    )


def strides_of(
    nodes: Iterable[Node], shapes: Sequence[Shape], leaves: Mapping[int, Strides], operators: Container[Node]
) -> dict[Node, Strides | None]:
    """Each node's strides, given those of the leaves. None where only running the calls can tell."""
    found: dict[Node, Strides | None] = {}
    for node in nodes:
        shape = shapes[node.index]
        known = [strides for x in node.models if (strides := found[x]) is not None]
        if not node.ndim or 0 in shape:
            strides = (0,) * node.ndim
        elif not node.operands:
            strides = leaves[node.index]
        elif len(known) < len(node.models):
            strides = in_c_order(shape) if sum(length > 1 for length in shape) < 2 else None
        else:
            strides = node.strides(shapes, known)
            if strides and node in operators and _depends_on_names(node, shapes, known, strides):
                strides = None
        found[node] = strides and tuple(x if length > 1 else 0 for x, length in zip(strides, shape, strict=True))
    return found
