"""The passes over NumPy arrays, as reducing programs for the executor."""

from __future__ import annotations

import ctypes
import functools
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from .._backends import Loop, selection, simd
from .._dtypes import DType
from .._executor.lowering import Lowering
from .._graph import Graph
from .._wrapper import settings
from .._wrapper.explanation import Explanation
from .._wrapper.launch import Plan
from .binning import Binning, binned_dtype, element_name
from .ranges import Range, empty_range, merge, range_dtype
from .sums import add_pairs

# As _backends/simd/tallies.hpp has them.
_HEADER_WORDS = 4
_COUNT_COPIES = 8
_COPY_STRIDE = 1032

_MOST_SLOTS_IN_ALL_STATES = 1 << 23
_STATES_PER_THREAD = 3
_MOST_STATES_OF_WEIGHTS = 64
_LEAST_WEIGHTS_PER_STATE = 1 << 15


def find_range(arrays: Sequence[NDArray[Any]], magnitudes: bool = False, finite_only: bool = False) -> Range:
    now = settings.current()
    plans = [_range_plan(x.dtype, magnitudes, finite_only, now.backend, now.isa) for x in arrays]
    states = _empty_range_state(arrays[0].dtype, magnitudes).repeat(_states_for_threads(plans[0], arrays), axis=0)
    for plan, x in zip(plans, arrays, strict=True):
        plan.reduce(states, x)
    return merge(Range(states[i, 0], states[i, 1]) for i in range(len(states)))


def count(binning: Binning, arrays: Sequence[NDArray[Any]]) -> NDArray[np.int64]:
    """How many values are in each slot."""
    now, slots, size = settings.current(), binning.tallied_slots, sum(x.size for x in arrays)
    plans = [_count_plan(x.dtype, now.backend, now.isa) for x in arrays]
    state_count = min(_states_for_threads(plans[0], arrays), _states_worthwhile(size, slots))
    copies, stride = (_COUNT_COPIES, _COPY_STRIDE) if slots <= _COPY_STRIDE < size else (1, slots)
    states = _new_states(binning, state_count, copies * stride, has_copies=copies > 1)
    for plan, x in zip(plans, arrays, strict=True):
        plan.reduce(states, x)
    counts = states[:, _HEADER_WORDS:].reshape(state_count, copies, stride)[..., :slots]
    return binning.reported(counts[0, 0] if state_count * copies == 1 else np.add.reduce(counts, axis=(0, 1)))


def weigh(binning: Binning, x: NDArray[Any], weights: NDArray[Any], summed: DType) -> NDArray[Any]:
    """The sum of the real weights in each slot. A float sum is a pair, as in `sums`."""
    now, slots = settings.current(), binning.tallied_slots
    # The states fix the order of the additions, so the threads have no say in their number.
    by_size = min(_MOST_STATES_OF_WEIGHTS, x.size // _LEAST_WEIGHTS_PER_STATE + 1)
    state_count = min(by_size, _states_worthwhile(x.size, slots))
    words = slots if summed.kind == "u" else -(-2 * slots * summed.itemsize // 8)
    states = _new_states(binning, state_count, words)
    _weigh_plan(x.dtype, weights.dtype, summed, now.backend, now.isa).reduce(states, x, weights)
    totals = states[:, _HEADER_WORDS:].view(summed)
    return binning.reported(totals.sum(axis=0) if summed.kind == "u" else add_pairs(totals.reshape(-1, slots, 2)))


def explain(arrays: Sequence[NDArray[Any]], result: DType, bins: bool) -> Explanation:
    now, dtype = settings.current(), arrays[0].dtype
    plan = _count_plan(dtype, now.backend, now.isa) if bins else _range_plan(dtype, False, False, now.backend, now.isa)
    explanation: Explanation = plan.explanation
    threads = plan.program.threads_for(max(x.size for x in arrays), now.threads)
    return explanation._replace(threads=threads, dtype=result)


def finish(function: Callable[..., Any], totals: Sequence[Any], shape: tuple[int, ...], dtype: DType) -> Any:
    return function(*totals)


def to_device(x: Any) -> Any:
    return x


def to_host(x: Any) -> Any:
    return x


def _states_for_threads(plan: Plan, arrays: Sequence[NDArray[Any]]) -> int:
    threads = plan.program.threads_for(max([x.size for x in arrays]), settings.current().threads)
    return 1 if threads == 1 else _STATES_PER_THREAD * threads


def _states_worthwhile(size: int, slots: int) -> int:
    """Each has to be cleared and added to the others."""
    return max(1, min(size // 4, _MOST_SLOTS_IN_ALL_STATES) // slots)


def _new_states(binning: Binning, state_count: int, words: int, has_copies: bool = False) -> NDArray[np.int64]:
    states = np.zeros((state_count, _HEADER_WORDS + words), np.int64)
    states[:, :3] = ctypes.addressof(binning.guess), binning.thresholds.ctypes.data, has_copies
    return states


@functools.cache
def _empty_range_state(dtype: DType, magnitudes: bool) -> NDArray[Any]:
    return np.array([empty_range(range_dtype(dtype, magnitudes))])


@functools.cache
def _range_plan(dtype: DType, magnitudes: bool, finite_only: bool, backend: str, isa: str | None) -> Plan:
    read = range_dtype(dtype, False)
    variant = "_magnitudes" * magnitudes + "_finite" * (finite_only and read.kind == "f")
    return _plan(f"range_{element_name(read)}{variant}", 1, [dtype], [read], backend, isa)


@functools.cache
def _count_plan(dtype: DType, backend: str, isa: str | None) -> Plan:
    binned = binned_dtype(dtype)
    return _plan(f"count_{element_name(binned)}", 3, [dtype], [binned], backend, isa)


@functools.cache
def _weigh_plan(dtype: DType, weights: DType, summed: DType, backend: str, isa: str | None) -> Plan:
    read = [binned_dtype(dtype), summed]
    return _plan("_".join(["weigh", *map(element_name, read)]), 4, [dtype, weights], read, backend, isa)


def _plan(symbol: str, cost: int, stored: list[DType], read: list[DType], backend: str, isa: str | None) -> Plan:
    explanation = _choose(backend, isa)
    library = explanation.isa or "scalar"
    address = simd.address(symbol, library)
    if address is None:
        raise ImportError(f"the {library} kernels lack {symbol}: reinstall fastmath")
    graph = Graph(stored)
    graph.outputs += [graph.cast(value, dtype) for value, dtype in enumerate(read)]
    loop = Loop(address, cost=cost * (4 if library == "scalar" else 1))
    return Plan(Lowering(graph, backend, isa).program(loop), "histogram", stored, [], explanation=explanation)


def _choose(backend: str, isa: str | None) -> Explanation:
    selection.require(backend, isa)
    widest = isa or simd.available()[0]
    if backend == "generic":
        return Explanation("generic", None, 1, None, "backend='generic' was asked for")
    if widest == "scalar" and isa is None and backend == "auto":
        return Explanation("generic", None, 1, None, "this CPU has no vector unit with fused multiply-add")
    why = "backend='simd' was asked for" if backend == "simd" else "histograms and minmax never go to MKL"
    return Explanation("simd", widest, 1, None, why)
