"""A histogram's passes over Dask arrays. Each is a task for every chunk, and a tree that merges the results.

A range that edges depend on is computed at once: one graph for both passes would hold every chunk from the first until
the second. All else is lazy.
"""

from __future__ import annotations

import math
from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

import dask.array as da
from dask.base import compute
from dask.delayed import delayed

from .._core.dtypes import DType, is_device_array, is_masked, native
from .._core.explanation import Explanation
from .._core.own_numpy import np
from .._core.protocol import Call
from .._core.tasks import Task
from .._functions import extremes
from .._functions.histograms.binning import Binning
from .._functions.histograms.inputs import Array, is_foreign, is_real
from .._functions.histograms.passes import Passes, passes_over
from .._functions.histograms.ranges import Range, merge
from .._functions.histograms.sums import add_parts
from .dask import CallersOptions

_FAN_IN = 16


def _on_chunks(options: CallersOptions, work: Callable[..., Any], *chunks: Any) -> Any:
    arrays = [x if is_device_array(x) else np.asarray(x) for x in chunks]
    with options.in_force():
        return work(passes_over("histogram", arrays), *arrays)


def _range(magnitudes: bool, finite_only: bool, passes: Passes, x: Array) -> Any:
    return passes.find_range([x], magnitudes, finite_only)


def _count(binning: Binning, passes: Passes, x: Array) -> Any:
    return passes.count(binning, [x])


def _weigh(binning: Binning, summed: DType, passes: Passes, x: Array, weights: Array) -> Any:
    return passes.weigh(binning, x, weights, summed)


def _add(totals: Sequence[Any]) -> Any:
    return add_parts(np.stack(totals))


def _finish(options: CallersOptions, function: Callable[..., Any], *totals: Any) -> Any:
    with options.in_force():
        return function(*totals)


def _reduce(work: Callable[..., Any], combine: Callable[..., Any], groups: Sequence[Sequence[Array]]) -> Any:
    """`work` takes the passes and a chunk of each array of a group."""
    task = delayed(partial(_on_chunks, CallersOptions.now(), work), traverse=False)
    parts = [task(*chunks) for group in groups for chunks in zip(*(x.to_delayed().flat for x in group), strict=True)]
    while len(parts) > 1:
        parts = [delayed(combine)(parts[start : start + _FAN_IN]) for start in range(0, len(parts), _FAN_IN)]
    return parts[0]


def _chunked(x: Array, chunks: Any = "auto") -> Array:
    return x if isinstance(x, da.Array) else da.from_array(x, chunks, name=False)


def _range_later(arrays: Sequence[Array], magnitudes: bool = False, finite_only: bool = False) -> Any:
    return _reduce(partial(_range, magnitudes, finite_only), merge, [[_chunked(x)] for x in arrays])


def _from_gpu(x: Any) -> Any:
    return x.get()[()] if is_device_array(x) else x


class _LazyPasses(Passes):
    """Its totals are not computed yet, so they are only to be passed to `finish`."""

    def find_range(self, arrays: Sequence[Array], magnitudes: bool = False, finite_only: bool = False) -> Range:
        found: Range = _range_later(arrays, magnitudes, finite_only).compute()
        return found

    def count(self, binning: Binning, arrays: Sequence[Array]) -> Any:
        return _reduce(partial(_count, binning), _add, [[_chunked(x)] for x in arrays])

    def weigh(self, binning: Binning, x: Array, weights: Array, summed: DType) -> Any:
        chunks = (x if isinstance(x, da.Array) else weights).chunks
        group = [_chunked(each, chunks).rechunk(chunks) for each in (x, weights)]
        return _reduce(partial(_weigh, binning, summed), _add, [group])

    def finish(self, function: Callable[..., Any], totals: Sequence[Any], shape: tuple[int, ...], dtype: DType) -> Any:
        result = delayed(partial(_finish, CallersOptions.now(), function), traverse=False)(*totals)
        return da.from_delayed(result, shape, dtype)

    def explain(self, arrays: Sequence[Array], result: DType) -> Explanation:
        samples = [self.sample(x) for x in arrays]
        with CallersOptions.now().in_force():
            return passes_over("histogram", samples).explain(samples, result)

    def sample(self, x: Array) -> Array:
        """An empty array of the kind that its chunks are."""
        return x._meta if isinstance(x, da.Array) else x

    def unmasked(self, x: Array) -> Array:
        return da.ma.getdata(x)[~da.ma.getmaskarray(x)] if is_masked(x._meta) else x

    def with_known_shape(self, x: Array) -> Array:
        """That takes a pass over an array that a mask has selected."""
        return x.copy().compute_chunk_sizes() if math.isnan(x.size) else x

    def to_device(self, x: Any) -> Any:
        return da.from_array(np.asarray(x), -1, name=False)

    def to_host(self, x: Any) -> Any:
        """Both ends of a range are computed in one pass."""
        (x,) = compute(x)
        return type(x)(map(_from_gpu, x)) if type(x) in (tuple, list) else _from_gpu(x)


PASSES = _LazyPasses()


def _end(which: int, dtype: DType, found: Range) -> Any:
    if found.is_empty:  # the size was unknown until now
        raise ValueError(extremes.EMPTY)
    return dtype.type(found[which])


def summarise(call: Call) -> Task[Any] | None:
    if call.name != "minmax":
        return None
    (x,) = call.inputs
    if call.keywords or is_foreign(x) or is_masked(x._meta) or not is_real(x.dtype):
        return extremes.by_its_own_rules(x, call.keywords)
    if x.size == 0:
        raise ValueError(extremes.EMPTY)
    found, dtype = _range_later([x]), native(x.dtype)
    ends = tuple(PASSES.finish(partial(_end, which, dtype), [found], (), dtype) for which in (0, 1))
    return Task(lambda: ends, partial(PASSES.explain, [x], dtype))
