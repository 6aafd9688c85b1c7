"""Finds the steps that a larger step would compute again and again, as ``exp(row) * column`` would `exp`."""

from __future__ import annotations

import math
from collections.abc import Sequence

from .._core.layouts import Shape
from .._graph.nodes import Map, Node

#: In additions: about what a launch of its own takes.
LEAST_WORK_SAVED = 1 << 12


def rough_length(length: int) -> int:
    """The length that stands for this one. All within a factor of four share it, and so share an executable."""
    return length if length < 2 else 2 << (min(length, LEAST_WORK_SAVED).bit_length() - 1) // 2 * 2


def may_have_smaller_steps(nodes: Sequence[Node]) -> bool:
    """Whether a step of arrays reads fewer of them than one that uses it."""
    arrays: dict[Node, int] = {}
    for node in nodes:
        if not node.is_elementwise:
            arrays[node] = 1 << node.index if node.ndim else 0
            continue
        arrays[node] = 0
        for x in node.operands:
            arrays[node] |= arrays[x]
        if any(x.is_elementwise and 0 != arrays[x] != arrays[node] for x in node.sources):
            return True
    return False


def smaller_steps(nodes: Sequence[Node], shapes: Sequence[Shape]) -> dict[Node, Shape]:
    """The steps that are worth a pass at their own size. Each comes after those of other shapes that it reads."""
    found: dict[Node, Shape] = {}
    sizes = {shape: math.prod(map(rough_length, shape)) for shape in set(shapes)}
    costs: dict[Node, int] = {}
    for node in nodes:
        if not node.is_elementwise:
            continue
        size, cost = sizes[shapes[node.index]], node.row.cost if isinstance(node, Map) else 1
        for x in filter(costs.__contains__, node.sources):
            own = sizes[shapes[x.index]]
            # One value is computed just once a tile.
            if own > 1 and (size - own) * costs[x] >= LEAST_WORK_SAVED:
                found[x] = shapes[x.index]
            elif own > 1:
                cost += costs[x]
        costs[node] = min(cost, LEAST_WORK_SAVED)
    return dict(sorted(found.items(), key=lambda pair: (sizes[pair[1]], len(pair[1]))))
