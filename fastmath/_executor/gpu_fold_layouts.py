"""From the strides and addresses of CuPy's arrays to the way that a fold's kernel reads them."""

from __future__ import annotations

import math
import struct
from collections.abc import Sequence
from typing import Any, NamedTuple

from .._backends.cuda.fold_source import Access, Form
from .._backends.cuda.kernels import WIDEST_LOAD
from .._core.dtypes import DType, is_device_array
from .._core.layouts import Shape
from .._core.own_numpy import np
from .gpu_layouts import axes_by_stride


class Operand(NamedTuple):
    """An array that is broadcast to a launch's shape. With no strides it is a scalar."""

    itemsize: int
    strides: tuple[int, ...] | None
    address: int = 0

    @classmethod
    def given(cls, x: Any, shape: Shape) -> Operand:
        if not is_device_array(x):
            return cls(0, None)
        own = [stride if length > 1 else 0 for length, stride in zip(x.shape, x.strides, strict=True)]
        return cls(x.itemsize, (*[0] * (len(shape) - x.ndim), *own), x.data.ptr)

    @classmethod
    def new(cls, dtype: DType, shape: Shape, in_memory: Sequence[int]) -> Operand:
        strides, stride = [0] * len(shape), dtype.itemsize
        for axis in reversed(in_memory):
            strides[axis], stride = stride if shape[axis] > 1 else 0, stride * shape[axis]
        return cls(dtype.itemsize, tuple(strides))


def axes_in_memory(inputs: Sequence[Any], shape: Shape) -> list[int]:
    """Outermost first, as the largest input has them, unless that is broadcast."""
    largest = max(filter(is_device_array, inputs), key=lambda x: x.size, default=None)
    if largest is None or largest.shape != shape or largest.flags.c_contiguous:
        return [*range(len(shape))]
    is_broadcast = any(length > 1 and not stride for length, stride in zip(shape, largest.strides, strict=True))
    return [*range(len(shape))] if is_broadcast else axes_by_stride(largest)


class _Axis(NamedTuple):
    length: int
    #: For each operand.
    strides: list[int]


def _merged(axes: Sequence[int], shape: Shape, operands: Sequence[Operand]) -> list[_Axis]:
    merged: list[_Axis] = []
    for axis in axes:
        length, strides = shape[axis], [x.strides[axis] if x.strides else 0 for x in operands]
        if length > 1:
            if merged and merged[-1].strides == [stride * length for stride in strides]:
                length *= merged.pop().length
            merged.append(_Axis(length, strides))
    return merged or [_Axis(1, [0] * len(operands))]


class FoldLayout:
    """The `kept` axes number the results and the `folded` ones the terms, each outermost first."""

    def __init__(self, operands: Sequence[Operand], shape: Shape, kept: Sequence[int], folded: Sequence[int]) -> None:
        self._operands = operands
        self._kept, self._folded = _merged(kept, shape, operands), _merged(folded, shape, operands)
        self._starts = [0] * len(operands)
        self.results, self.count = (math.prod(shape[axis] for axis in axes) for axes in (kept, folded))

    def reverse(self) -> None:
        """Makes it start from the last term along its one folded axis."""
        ((length, strides),) = self._folded
        self._starts = [(length - 1) * stride for stride in strides]
        self._folded = [_Axis(length, [-stride for stride in strides])]

    def form(self, input_count: int, may_be_wide: int, only_whole_packs: bool = False) -> Form:
        """The first operands are the inputs. The first `may_be_wide` are all moved in wide packs, if they can be."""
        accesses: list[Access] = []
        for position, x in enumerate(self._operands):
            is_uniform = position < input_count and not any(axis.strides[position] for axis in self._folded)
            accesses.append("scalar" if x.strides is None else "uniform" if is_uniform else "strided")
        moving = [position for position in range(may_be_wide) if self._folded[-1].strides[position]]
        width = WIDEST_LOAD // max([self._operands[position].itemsize for position in moving], default=WIDEST_LOAD)
        has_whole_packs = self._folded[-1].length % width == 0 or (len(self._folded) == 1 and not only_whole_packs)
        if width == 1 or not (has_whole_packs and all(self._has_packs(position, width) for position in moving)):
            return Form(tuple(accesses), len(self._kept), len(self._folded))
        for position in moving:
            accesses[position] = "packed"
        return Form(tuple(accesses), len(self._kept), len(self._folded), width)

    def _has_packs(self, position: int, width: int) -> bool:
        x = self._operands[position]
        *outer, inner = [axis.strides[position] for axis in (*self._kept, *self._folded)]
        return inner == x.itemsize and not any(n % (width * x.itemsize) for n in (x.address, *outer))

    def after(self, job: bytes) -> Any:
        """A kernel's argument: the bytes of its job, and then a `Layout`."""
        axes = [*self._kept, *self._folded]
        words = [axis.length for axis in axes]
        for position, start in enumerate(self._starts):
            words += start, *(axis.strides[position] for axis in axes)
        packed = job + struct.pack(f"{len(words)}q", *words)
        return np.frombuffer(packed, [("words", np.int64, (len(packed) // 8,))])
