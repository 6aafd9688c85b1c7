"""The shape of each node, and the steps that are worth computing at their own size."""

from __future__ import annotations

import math
from collections.abc import Iterable, Mapping, Sequence

from .._core.layouts import Shape, broadcast_shapes, require_shape
from .nodes import Graph, Node
from .passes import needed_for

#: Of additions: about what a launch of its own takes.
LEAST_WORK_SAVED = 1 << 12


def shapes_of(nodes: Iterable[Node], leaves: Mapping[int, Shape]) -> dict[int, Shape]:
    """By index, given those of the inputs and constants that are arrays. Raises where the same calls would."""
    shapes: dict[int, Shape] = {}
    for node in nodes:
        given = [shapes[x.index] for x in node.operands]
        if not given:
            shape = leaves.get(node.index, ())
        elif node.form == "reduce":
            shape = node.detail.result_shape(*given)
        elif node.form == "view":
            shape = node.detail.shape(*given)
        elif node.form == "paste":
            shape, part = given[0], node.detail.shape(given[0])
            if any(n not in (1, m) for n, m in zip(given[1][::-1], part[::-1], strict=False)):
                raise ValueError(f"could not broadcast input array from shape {given[1]} into shape {part}")
        else:
            shape = given[0] if given.count(given[0]) == len(given) else broadcast_shapes(given)
        shapes[node.index] = shape
    return shapes


def checked_shapes(graph: Graph, leaves: Mapping[int, Shape]) -> list[Shape]:
    for array, mask in graph.masks:
        known = shapes_of(needed_for([array, mask]), leaves)
        if known[array.index][: mask.ndim] != known[mask.index]:
            raise IndexError(
                f"a boolean index of shape {known[mask.index]} does not match an array of {known[array.index]}"
            )
    shapes = list(shapes_of(graph.nodes, leaves).values())
    for target, result in graph.updates:
        require_shape(shapes[target.index], shapes[result.index])
    return shapes


def may_have_smaller_steps(nodes: Sequence[Node]) -> bool:
    """Whether a step of arrays reads fewer of them than one that uses it."""
    arrays: dict[Node, int] = {}
    for node in nodes:
        arrays[node] = 0 if node.is_fused or not node.ndim else 1 << node.index
        for x in node.operands if node.is_fused else ():
            arrays[node] |= arrays[x]
        if node.is_fused and any(x.is_fused and 0 != arrays[x] != arrays[node] for x in node.sources):
            return True
    return False


def smaller_steps(nodes: Sequence[Node], shapes: Sequence[Shape]) -> dict[Node, Shape]:
    """Those that a larger step would otherwise compute again and again, as ``exp(row) * column`` would `exp`.

    The smallest come first, so each comes after those of other shapes that it reads.
    """
    found: dict[Node, Shape] = {}
    sizes = {shape: math.prod(shape) for shape in set(shapes)}
    costs: dict[Node, int] = {}
    for node in nodes:
        if not node.is_fused:
            continue
        size, cost = sizes[shapes[node.index]], node.detail.row.cost if node.form == "map" else 1
        for x in filter(costs.__contains__, node.sources):
            own = sizes[shapes[x.index]]
            # One value is computed just once a tile.
            if own > 1 and (size - own) * costs[x] >= LEAST_WORK_SAVED:
                found[x] = shapes[x.index]
            elif own > 1:
                cost += costs[x]
        costs[node] = min(cost, LEAST_WORK_SAVED)
    return dict(sorted(found.items(), key=lambda pair: (sizes[pair[1]], len(pair[1]), pair[1])))
