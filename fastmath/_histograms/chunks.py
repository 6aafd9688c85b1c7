"""The passes over Dask arrays. Each is a task for every chunk, and a tree that merges their results.

A range that edges depend on is computed at once: one graph for both passes would hold every chunk from the first until
the second. All else is lazy.
"""

from __future__ import annotations

import ctypes
from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

import dask.array as da
import numpy as np
from dask.base import compute
from dask.delayed import delayed
from numpy.typing import NDArray

from .._dtypes import DType, is_device_array
from .._interop.dask import CallersOptions
from .._wrapper.explanation import Explanation
from .binning import Binning
from .devices import device_of
from .inputs import Array
from .ranges import Range, merge
from .sums import add_pairs

_FAN_IN = 16


def _on_chunks(options: CallersOptions, work: Callable[..., Any], *chunks: Any) -> Any:
    arrays = [x if is_device_array(x) else np.asarray(x) for x in chunks]
    with options.in_force():
        return work(device_of("histogram", arrays), *arrays)


def _packed(binning: Binning) -> Any:
    """ctypes arrays cannot be pickled."""
    return binning._replace(guess=list(binning.guess))  # type: ignore[arg-type]


def _unpacked(binning: Any) -> Any:
    return binning._replace(guess=(ctypes.c_uint64 * len(binning.guess))(*binning.guess))


def _range(magnitudes: bool, finite_only: bool, device: Any, x: Array) -> Any:
    return device.find_range([x], magnitudes, finite_only)


def _count(binning: Any, device: Any, x: Array) -> Any:
    return device.count(_unpacked(binning), [x])


def _weigh(binning: Any, summed: DType, device: Any, x: Array, weights: Array) -> Any:
    return device.weigh(_unpacked(binning), x, weights, summed)


def _add(totals: Sequence[NDArray[Any]]) -> Any:
    parts = np.stack(totals)
    return add_pairs(parts) if parts.dtype.kind == "f" else parts.sum(axis=0)


def _finish(options: CallersOptions, function: Callable[..., Any], *totals: Any) -> Any:
    with options.in_force():
        return function(*totals)


def _reduce(work: Callable[..., Any], combine: Callable[..., Any], groups: Sequence[Sequence[Array]]) -> Any:
    """`work` takes a device and a chunk of each array of a group."""
    task = delayed(partial(_on_chunks, CallersOptions.now(), work), traverse=False)
    parts = [task(*chunks) for group in groups for chunks in zip(*(x.to_delayed().flat for x in group), strict=True)]
    while len(parts) > 1:
        parts = [delayed(combine)(parts[start : start + _FAN_IN]) for start in range(0, len(parts), _FAN_IN)]
    return parts[0]


def _chunked(x: Array, chunks: Any = "auto") -> Array:
    return x if isinstance(x, da.Array) else da.from_array(x, chunks, name=False)


def find_range_later(arrays: Sequence[Array], magnitudes: bool = False, finite_only: bool = False) -> Any:
    return _reduce(partial(_range, magnitudes, finite_only), merge, [[_chunked(x)] for x in arrays])


def find_range(arrays: Sequence[Array], magnitudes: bool = False, finite_only: bool = False) -> Range:
    found: Range = find_range_later(arrays, magnitudes, finite_only).compute()
    return found


def count(binning: Binning, arrays: Sequence[Array]) -> Any:
    return _reduce(partial(_count, _packed(binning)), _add, [[_chunked(x)] for x in arrays])


def weigh(binning: Binning, x: Array, weights: Array, summed: DType) -> Any:
    chunks = (x if isinstance(x, da.Array) else weights).chunks
    group = [_chunked(each, chunks).rechunk(chunks) for each in (x, weights)]
    return _reduce(partial(_weigh, _packed(binning), summed), _add, [group])


def finish(function: Callable[..., Any], totals: Sequence[Any], shape: tuple[int, ...], dtype: DType) -> Any:
    result = delayed(partial(_finish, CallersOptions.now(), function), traverse=False)(*totals)
    return da.from_delayed(result, shape, dtype)


def explain(arrays: Sequence[Array], result: DType, bins: bool) -> Explanation:
    samples = [x._meta if isinstance(x, da.Array) else x for x in arrays]
    with CallersOptions.now().in_force():
        return device_of("histogram", samples).explain(samples, result, bins)


def to_device(x: Any) -> Any:
    return da.from_array(np.asarray(x), -1, name=False)


def to_host(x: Any) -> Any:
    """Both ends of a range are computed in one pass."""
    (x,) = compute(x)
    return type(x)(map(_from_gpu, x)) if type(x) in (tuple, list) else _from_gpu(x)


def _from_gpu(x: Any) -> Any:
    return x.get()[()] if is_device_array(x) else x
