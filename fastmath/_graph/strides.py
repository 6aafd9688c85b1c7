"""The layout that NumPy gives each node when it makes the same calls one by one.

Only the order of an array's strides decides a layout, so they may be in any unit. Those of new arrays are in elements.
"""

from __future__ import annotations

import math
from collections.abc import Container, Iterable, Mapping, Sequence
from typing import TypeAlias

from .._core.dtypes import DType, native
from .._core.layouts import Shape
from .nodes import Node
from .views import Viewing

Strides: TypeAlias = tuple[int, ...]

#: NumPy's operators write over an operand of this many bytes that has no name, and so keep its layout.
LEAST_REUSED = 256 * 1024
#: For those operators: the kinds of dtype with which they do so, and how many operands, from the left, may serve.
_REUSING = {
    **dict.fromkeys(("add", "multiply", "bitwise_and", "bitwise_or", "bitwise_xor"), ("biufc", 2)),
    **dict.fromkeys(("subtract", "floor_divide", "left_shift", "right_shift"), ("iufc", 1)),
    "divide": ("fc", 1),
}


def may_be_reused(name: str, position: int, dtype: DType, shape: Shape) -> bool:
    """Whether the operator of this ufunc would write over such an operand, beside another of its shape."""
    kinds, count = _REUSING.get(name, ("", 0))
    return position < count and dtype.kind in kinds and math.prod(shape) * dtype.itemsize >= LEAST_REUSED


def _packed(shape: Shape, fastest_first: Iterable[int]) -> Strides:
    strides, step = [0] * len(shape), 1
    for axis in fastest_first:
        strides[axis] = step if shape[axis] > 1 else 0
        step *= shape[axis]
    return tuple(strides)


def _in_c_order(shape: Shape) -> Strides:
    return _packed(shape, reversed(range(len(shape))))


def of_copy(shape: Shape, strides: Strides) -> Strides:
    """The strides of ``x.copy("K")``. That of an axis of length 1 means nothing, and is 0."""
    return _packed(shape, sorted(range(len(shape)), key=lambda axis: (abs(strides[axis]), -axis)))


def _order_of_iteration(ndim: int, operands: Sequence[Strides]) -> list[int]:
    """The axes, fastest first. One gets ahead of another only if every operand that moves along both agrees."""
    padded = [(0,) * (ndim - len(x)) + x for x in operands]
    order: list[int] = []
    for axis in reversed(range(ndim)):
        place = len(order)
        for position in reversed(range(len(order))):
            votes = [abs(x[axis]) < abs(x[order[position]]) for x in padded if x[axis] and x[order[position]]]
            if not all(votes):
                break
            if votes:
                place = position
        order.insert(place, axis)
    return order


def _of_reshaped(shape: Shape, strides: Strides, new_shape: Shape) -> Strides:
    """A view's, if each new axis lies within a run of old ones that has one step. Otherwise NumPy copies."""
    runs: list[tuple[int, int]] = []
    for length, stride in zip(shape, strides, strict=True):
        if length > 1:
            continues = runs and runs[-1][1] == stride * length
            runs.append((runs.pop()[0] * length if continues else length, stride))
    found = [0] * len(new_shape)
    for axis, length in reversed([*enumerate(new_shape)]):
        if length > 1:
            left, found[axis] = runs.pop()
            if left % length:
                return _in_c_order(new_shape)
            if left > length:
                runs.append((left // length, found[axis] * length))
    return tuple(found)


def _of_view(viewing: Viewing, shape: Shape, strides: Strides, new_shape: Shape) -> Strides:
    if viewing.method == "transpose":
        return tuple(strides[axis] for axis in viewing.arguments)
    if viewing.method == "reshape":
        return _of_reshaped(shape, strides, new_shape)
    skipped = len(shape) - sum(part is not None and part is not ... for part in viewing.arguments)
    old, found = iter(strides), []
    for part in viewing.arguments:
        if part is ...:
            found += [next(old) for _ in range(skipped)]
        elif part is None:
            found.append(0)
        elif type(part) is tuple:
            found.append(next(old) * (part[2] or 1))
        else:
            next(old)
    return tuple(found)


def _is_in_f_order(shape: Shape, strides: Strides) -> bool:
    unit = next(filter(None, strides), 0)
    return unit > 0 and strides == tuple(unit * stride for stride in _packed(shape, range(len(shape))))


def _of_step(node: Node, shapes: Sequence[Shape], operands: Sequence[Strides]) -> Strides:
    shape, first = shapes[node.index], shapes[node.operands[0].index]
    if node.form == "view":
        return _of_view(node.detail, first, operands[0], shape)
    if node.form == "paste":
        return operands[0]
    if node.form == "copy" and node.detail:
        keeps_order = node.detail == "K" or (node.detail == "A" and _is_in_f_order(shape, operands[-1]))
        return of_copy(shape, operands[-1]) if keeps_order else _in_c_order(shape)
    if node.form != "reduce":
        return _packed(shape, _order_of_iteration(len(shape), operands))
    if node.detail.row.result_codes == "q":  # an index, as of argmax
        return _in_c_order(shape)
    strides = _packed(node.detail.kept_shape(first), _order_of_iteration(len(first), operands))
    folded = () if node.detail.keepdims else node.detail.axes(first)
    return tuple(stride for axis, stride in enumerate(strides) if axis not in folded)


def _depends_on_names(node: Node, shapes: Sequence[Shape], operands: Sequence[Strides], fresh: Strides) -> bool:
    """Whether an operator's layout is another if an operand is a temporary, which a graph does not tell."""
    shape = shapes[node.index]
    return all(shapes[x.index] == shape for x in node.operands) and any(
        x.form not in ("input", "view")
        and native(x.dtype) == node.dtype
        and may_be_reused(node.detail.row.name, position, x.dtype, shape)
        and of_copy(shape, strides) != fresh
        for position, (x, strides) in enumerate(zip(node.operands, operands, strict=True))
    )


def strides_of(
    nodes: Iterable[Node], shapes: Sequence[Shape], leaves: Mapping[int, Strides], operators: Container[Node]
) -> dict[Node, Strides | None]:
    """Each node's, given those of the inputs and constants. None where only running the calls can tell."""
    found: dict[Node, Strides | None] = {}
    for node in nodes:
        shape = shapes[node.index]
        operands = [found[x] for x in node.operands]
        if node.form == "paste":
            del operands[1:]
        elif node.form == "copy" and node.detail:
            operands = [(0,) * node.ndim if node.detail == "C" else operands[-1]]
        known = [x for x in operands if x is not None]
        if not node.ndim or 0 in shape:
            strides: Strides | None = (0,) * node.ndim
        elif not operands:
            strides = leaves[node.index]
        elif len(known) < len(operands):
            strides = _in_c_order(shape) if sum(length > 1 for length in shape) < 2 else None
        else:
            strides = _of_step(node, shapes, known)
            if node in operators and _depends_on_names(node, shapes, known, strides):
                strides = None
        found[node] = strides and tuple(x if length > 1 else 0 for x, length in zip(strides, shape, strict=True))
    return found
