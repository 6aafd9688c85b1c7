"""What a site must know of arrays' memory: whether fusing gives NumPy's layouts, and whether a store may be direct."""

from __future__ import annotations

import itertools
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from .._functions.reductions import Reduction
from .programs import Operation, astype


def _order_of(x: Any) -> tuple[int, ...]:
    """The axes along which it varies, from the slowest."""
    axes = [axis for axis in range(x.ndim) if x.shape[axis] > 1 and x.strides[axis]]
    return tuple(sorted(axes, key=lambda axis: -abs(x.strides[axis])))


def _is_copied_in_its_order(x: Any) -> bool:
    """`astype` sorts every axis by its stride, even one that is broadcast or has one element."""
    strides = [abs(stride) for stride in x.strides]
    is_strict = len(_order_of(x)) == x.ndim == len(set(strides))
    return bool(x.flags.c_contiguous) or is_strict or strides == sorted(strides, reverse=True)


def are_numpys(operations: Sequence[Operation], inputs: Mapping[int, Any]) -> bool:
    """Whether NumPy, going step by step, gives each result the layout that all the inputs together give it.

    That holds if all are in C order. It also holds if all have one shape and order, or have at most one long axis, so
    long as no step makes a grid of the latter. Otherwise a layout can depend on which temporary NumPy reuses.
    """
    arrays = {register: x for register, x in inputs.items() if type(x) is np.ndarray and x.ndim}
    cast = [arrays[x] for each in operations if each.function is astype for x in each.operands if x in arrays]
    if not all(map(_is_copied_in_its_order, cast)):
        return False
    orders = {register: _order_of(x) for register, x in arrays.items() if x.size > max(x.shape)}
    if all(list(order) == sorted(order) for order in orders.values()):
        return True
    (shape, order), *others = {(arrays[register].shape, order) for register, order in orders.items()}
    if others or len(order) < len(shape) or any(x.ndim > len(shape) for x in arrays.values()):
        return False
    if any(len({abs(stride) for stride in arrays[register].strides}) < len(shape) for register in orders):
        return False
    grids, lines = set(orders), arrays.keys() - orders.keys()
    for function, result, operands, options, _ in operations:
        if grids.isdisjoint(operands):
            if len(lines.intersection(operands)) > 1:
                return False
            lines |= set() if lines.isdisjoint(operands) else {result}
        elif type(function) is not Reduction:
            grids.add(result)
        elif len(shape) == 2 or not options:
            lines.add(result)
        else:
            return False
    return True


def has_private_elements(x: Any) -> bool:
    """Whether each element has one address and one index. A file can be mapped twice, and windows overlap."""
    owner = x
    while type(owner) is np.ndarray and not owner.flags.owndata:
        owner = owner.base
    if type(owner) is not np.ndarray:
        return False
    axes = sorted((abs(stride), length) for stride, length in zip(x.strides, x.shape, strict=True) if length > 1)
    reaches = itertools.accumulate((stride * (length - 1) for stride, length in axes), initial=x.itemsize)
    return all(stride >= reach for (stride, _), reach in zip(axes, reaches, strict=False))
