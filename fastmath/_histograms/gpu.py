"""The passes over CuPy arrays. Only the range and the totals come to the host, where the edges are made."""

from __future__ import annotations

import math
import sys
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from .._dtypes import DType, is_device_array
from .._wrapper.explanation import Explanation
from .binning import Binning
from .gpu_kernels import count_kernel, range_kernel, weigh_kernel
from .inputs import Array
from .ranges import Range, empty_range, range_dtype
from .sums import add_pairs

# A multiple of CuPy's block of 128, so that every thread of every block reaches the barriers.
_THREADS_AT_A_TIME = 1024
_MOST_THREADS = 1 << 18
_LEAST_VALUES_PER_THREAD = 16
_MOST_VALUES_PER_THREAD = 1 << 21  # so that a block's counts fit 32 bits
_MOST_COPIES_OF_WEIGHTS = 256
_MOST_SLOTS_IN_ALL_COPIES = 1 << 16


class Layout(NamedTuple):
    """Arrays of one shape, on as few axes as will do. The innermost is first."""

    arrays: Sequence[Array]
    lengths: list[int]
    #: For each axis, each array's.
    strides: list[list[int]]

    @classmethod
    def of(cls, *arrays: Array) -> Layout:
        first, layout = arrays[0], cls(arrays, [], [])
        for axis in sorted(range(first.ndim), key=lambda axis: abs(first.strides[axis])):
            length, strides = first.shape[axis], [x.strides[axis] for x in arrays]
            if layout.lengths and strides == [stride * layout.lengths[-1] for stride in layout.strides[-1]]:
                layout.lengths[-1] *= length
            elif length > 1:
                layout.lengths.append(length)
                layout.strides.append(strides)
        return layout if layout.lengths else cls(arrays, [1], [[0] * len(arrays)])

    def launch(self, kernel: Any, *more: Any) -> None:
        size = math.prod(self.lengths)
        wanted = max(min(size // _LEAST_VALUES_PER_THREAD, _MOST_THREADS - 1), size // _MOST_VALUES_PER_THREAD)
        threads = (wanted // _THREADS_AT_A_TIME + 1) * _THREADS_AT_A_TIME
        arguments: list[Any] = [np.int64(number) for number in (threads, size, *self.lengths)]
        for k, x in enumerate(self.arrays):
            arguments += [np.uint64(x.data.ptr), *(np.int64(strides[k]) for strides in self.strides)]
        kernel(*arguments, *more, size=threads)


class Gpu:
    """Work goes to the current stream of the device."""

    def __init__(self, number: int) -> None:
        self._cupy, self._number = sys.modules["cupy"], number

    def find_range(self, arrays: Sequence[Array], magnitudes: bool = False, finite_only: bool = False) -> Range:
        dtype, layouts = arrays[0].dtype, [Layout.of(x) for x in arrays if x.size]
        found = range_dtype(dtype, magnitudes)
        if not layouts:
            return empty_range(found)
        with self._cupy.cuda.Device(self._number):
            keys = self._cupy.zeros(2, np.uint64)
            for layout in layouts:
                layout.launch(range_kernel(dtype, len(layout.lengths), magnitudes, finite_only), keys)
            not_low, high = keys.get()
        low, high = _value_of(~not_low, found), _value_of(high, found)
        return Range(low if high == high else high, high)

    def count(self, binning: Binning, arrays: Sequence[Array]) -> NDArray[np.int64]:
        with self._cupy.cuda.Device(self._number):
            table, counts = self._table(binning), self._cupy.zeros(binning.tallied_slots, np.uint64)
            for layout in [Layout.of(x) for x in arrays if x.size]:
                layout.launch(count_kernel(arrays[0].dtype, len(layout.lengths), binning.magnitudes), table, counts)
            return binning.reported(counts.get().view(np.int64))

    def weigh(self, binning: Binning, x: Array, weights: Array, summed: DType) -> NDArray[Any]:
        slots = binning.tallied_slots
        copies = max(1, min(_MOST_COPIES_OF_WEIGHTS, min(x.size, _MOST_SLOTS_IN_ALL_COPIES) // slots))
        with self._cupy.cuda.Device(self._number):
            totals = self._cupy.zeros(copies * slots * (1 if summed.kind == "u" else 2), summed)
            if x.size:
                layout = Layout.of(x, weights)
                kernel = weigh_kernel(x.dtype, weights.dtype, summed, len(layout.lengths))
                layout.launch(kernel, self._table(binning), np.int64(copies), totals)
            parts = totals.get().reshape(copies, slots, -1)
        return binning.reported(parts.sum(axis=(0, 2)) if summed.kind == "u" else add_pairs(parts))

    def explain(self, arrays: Sequence[Array], result: DType, bins: bool) -> Explanation:
        return Explanation("cuda", None, 1, result, "the arrays are CuPy's")

    def finish(self, function: Callable[..., Any], totals: Sequence[Any], shape: tuple[int, ...], dtype: DType) -> Any:
        return self.to_device(function(*totals))

    def to_device(self, x: Any) -> Any:
        with self._cupy.cuda.Device(self._number):
            return self._cupy.asarray(np.asarray(x))

    def to_host(self, x: Any) -> Any:
        return x.get()[()] if is_device_array(x) else x

    def _table(self, binning: Binning) -> Array:
        return self._cupy.asarray(
            np.concatenate([np.frombuffer(bytes(binning.guess), np.uint8), binning.thresholds.view("u1")])
        )


def _value_of(key: np.uint64, dtype: DType) -> Any:
    """The inverse of `order_key` in _kernels/histogram/threads.hpp."""
    word = key.astype(f"u{dtype.itemsize}")
    top = word.dtype.type(1 << 8 * dtype.itemsize - 1)
    if dtype.kind == "f" and not word & top:
        return (~word).view(dtype)
    return word if dtype.kind == "u" else (word ^ top).view(dtype)
