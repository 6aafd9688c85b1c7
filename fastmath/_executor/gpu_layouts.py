"""From the strides and addresses of CuPy's arrays to the way that a wide kernel reads them."""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import Any

from .._backends.cuda.wide import DENSE, SCALAR, Access, Layout
from .._core.own_numpy import np

#: Of operands times axes. Up to here their strides surely fit among a kernel's arguments.
_MOST_STRIDES = 64


def axes_by_stride(array: Any) -> list[int]:
    return sorted(range(array.ndim), key=lambda axis: -abs(array.strides[axis]))


def _merged_axes(arrays: Sequence[Any], output: Any) -> list[tuple[int, list[int]]]:
    """In the output's order of memory: each length, with each array's stride in bytes."""
    merged: list[tuple[int, list[int]]] = []
    for axis in axes_by_stride(output):
        length, back = output.shape[axis], axis - output.ndim
        if length > 1:
            strides = [x.strides[back] if x.ndim >= -back and x.shape[back] > 1 else 0 for x in arrays]
            if merged and merged[-1][1] == [stride * length for stride in strides]:
                length *= merged.pop()[0]
            merged.append((length, strides))
    return merged


def _access(x: Any, strides: list[int], lengths: list[int], width: int) -> Access:
    """`strides` are in elements."""
    is_aligned = x.data.ptr % (width * x.itemsize) == 0
    if is_aligned and x.ndim and strides == [math.prod(lengths[axis + 1 :]) for axis in range(len(lengths))]:
        return DENSE
    if not any(strides):
        return Access("single")
    axes = tuple([axis for axis, stride in enumerate(strides) if stride not in (0, 1)])
    unit_axes = tuple([axis for axis, stride in enumerate(strides) if stride == 1])
    if lengths[-1] % width == 0:
        if strides[-1] == 0:
            return Access("uniform", axes, unit_axes)
        if is_aligned and strides[-1] == 1 and not any(stride % width for stride in strides[:-1]):
            return Access("packed", axes, unit_axes)
    return Access("gathered", axes, unit_axes)


def wide_layout(inputs: Sequence[Any], outputs: Sequence[Any], width: int) -> tuple[Layout, list[np.generic]] | None:
    """The layout, and the values of its `numbers`. None unless the outputs are dense. Scalars are NumPy's."""
    arrays = [x for x in (*inputs, *outputs) if not isinstance(x, np.generic)]
    merged = _merged_axes(arrays, outputs[0])
    lengths = [length for length, _ in merged]
    if any(stride % x.itemsize for _, strides in merged for x, stride in zip(arrays, strides, strict=True)):
        return None
    strides = {id(x): [each[i] // x.itemsize for _, each in merged] for i, x in enumerate(arrays)}
    if not outputs[0].size or any(_access(x, strides[id(x)], lengths, width) != DENSE for x in outputs):
        return None
    accesses = tuple([_access(x, strides[id(x)], lengths, width) if id(x) in strides else SCALAR for x in inputs])
    if all(access.kind in ("scalar", "single", "dense") for access in accesses):
        return Layout(accesses), []
    are_quotients_exact = outputs[0].size * max(lengths[1:], default=1) < 2**64
    if not are_quotients_exact or (len(inputs) + len(outputs)) * outputs[0].ndim > _MOST_STRIDES:
        return None
    numbers: list[np.generic] = [np.uint64(n) for length in lengths[1:] for n in (length, -(-(2**64) // length))]
    numbers += [
        np.int64(strides[id(x)][axis]) for x, access in zip(inputs, accesses, strict=True) for axis in access.axes
    ]
    return Layout(accesses, len(lengths)), numbers
