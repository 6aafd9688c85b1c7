"""The GPU's plan of a graph that ends in a reduction or a scan."""

from __future__ import annotations

import math
import sys
from typing import Any

import numpy as np

from .._backends.cuda import folds
from .._backends.cuda.folds import FoldKernels
from .._core.dtypes import is_device_array
from .._core.explanation import Explanation
from .._core.layouts import Shape
from .._core.settings import Settings
from .._graph.rewrites import LoopGraph
from .gpu_plans import GpuPlan, axes_by_stride, have_wide_loads, on_device

#: An exact fold's states are up to a hundred times as large, and it is launched in case any result is unsure.
_ENOUGH_THREADS, _ENOUGH_EXACT_THREADS = 1 << 18, 1 << 13
_MERGED_AT_ONCE = 64
#: A warp shares a row of adjacent terms, as far as that leaves each thread this many.
_WARP, _LEAST_TERMS_IN_A_WARPS_PART = 32, 32
_LEAST_TERMS_FOR_WIDE_LOADS = 16
#: CuPy's. Every thread of every block must reach a tally's barriers.
_BLOCK = 128
#: More blocks than these might not have the registers to run at once on one multiprocessor.
_MOST_TALLY_BLOCKS_AT_ONCE = 8
_SHARED_BY_A_TALLY_BLOCK = 17 << 10  # with the KiB that CUDA keeps
_MOST_TALLIED_BY_A_THREAD = 1 << 21  # so that a block's counts fit 32 bits


class GpuFoldPlan(GpuPlan):
    """As `FoldPlan` is on the CPU. A first round folds parts of each result's terms, and later rounds merge those."""

    def __init__(self, graph: LoopGraph, settings: Settings, explanation: Explanation, name: str) -> None:
        super().__init__(graph, explanation, name)
        assert graph.folding is not None
        self.kernels = FoldKernels(graph, settings)
        self._folding, self._term = graph.folding, graph.elements[0].dtype
        options = self._folding.options(self.kernels.scans)
        self._options = [np.dtype(dtype).type(options[name]) for name, dtype in folds.OPTIONS.items()]

    def launch(
        self, inputs: list[Any], outputs: list[Any], settings: Settings, where: Any = True, order: int = 2
    ) -> None:
        cupy, folding, scans = sys.modules["cupy"], self._folding, self.kernels.scans
        device, _, _, shape = self._checked(inputs, [None] * (len(outputs) + 3), True)
        with on_device(device):
            if 0 in shape and not scans:
                outputs[:] = [cupy.asarray(folding.of_nothing(shape, self._term, x)) for x in self.output_dtypes]
                return
            outputs[:] = [cupy.empty(shape if scans else folding.result_shape(shape), x) for x in self.output_dtypes]
            if 0 in shape:
                return
            terms, fold = _Terms(self, inputs, shape), self._scan if scans else self._reduce
            unsure = cupy.zeros(terms.results if self.kernels.exact else 1, np.uint8)
            fold(self.kernels, _ENOUGH_THREADS, terms, outputs, unsure)
            if self.kernels.exact:
                fold(self.kernels.exact, _ENOUGH_EXACT_THREADS, terms, outputs, unsure)
            if folding.row.too_few and folding.row.result_codes == "q" and int(outputs[0].min()) < 0:
                folding.report_too_few()

    def table_shape(self, slots: int, term_count: int) -> tuple[int, int]:
        return folds.table_shape(self._folding.row, slots, term_count)

    def tally(self, inputs: list[Any], parameters: Any, table: Any, settings: Settings) -> None:
        device, _, _, shape = self._checked(inputs, [], True)
        if 0 in shape:
            return
        with on_device(device):
            terms = _Terms(self, inputs, shape)
            threads = _tally_threads(terms.count)
            copies = np.int64(table.shape[0]), np.int64(table.size // table.shape[0])
            kernel = self.kernels.tally(terms.are_arrays, terms.width(self.kernels))
            kernel(*terms.inputs, parameters, *copies, *terms.sizes(terms.count, threads), table.ravel(), size=threads)

    def _reduce(self, kernels: FoldKernels, threads: int, terms: _Terms, outputs: list[Any], unsure: Any) -> None:
        width = terms.width(kernels) if kernels is self.kernels else 1
        kernel, inputs, count = kernels.first_round(terms.are_arrays, width), terms.inputs, terms.count
        parts = max(1, min(threads // terms.results, count // 8))
        if terms.are_adjacent and kernels is self.kernels:
            parts = max(parts, min(_WARP, count // _LEAST_TERMS_IN_A_WARPS_PART))
        while True:
            states, results = _states(kernels, terms.results * parts if parts > 1 else 1), [y.ravel() for y in outputs]
            sizes = terms.sizes(count, parts)
            kernel(*inputs, *sizes, *self._options, *results, states, unsure, size=terms.results * parts)
            if parts == 1:
                return
            kernel, inputs, count, parts = kernels.later_round, [states], parts, -(-parts // _MERGED_AT_ONCE)

    def _scan(self, kernels: FoldKernels, threads: int, terms: _Terms, outputs: list[Any], unsure: Any) -> None:
        """Each part merges the states of those before it, so there are no more parts than terms in one."""
        parts = max(1, min(threads // terms.results, math.isqrt(terms.count)))
        settings, threads = (*terms.sizes(terms.count, parts), *self._options), terms.results * parts
        results, states = [terms.arranged(y) for y in outputs], _states(kernels, threads if parts > 1 else 1)
        if parts > 1:
            kernels.first_round(terms.are_arrays)(*terms.inputs, *settings, *results, states, unsure, size=threads)
        kernels.scan(terms.are_arrays)(*terms.inputs, states, *settings, *results, unsure, size=threads)


def _tally_threads(count: int) -> int:
    """Part of one wave of blocks, or whole waves: a last few blocks would leave the GPU idle while they ran."""
    attributes = sys.modules["cupy"].cuda.Device().attributes
    blocks = min(_MOST_TALLY_BLOCKS_AT_ONCE, attributes["MaxSharedMemoryPerMultiprocessor"] // _SHARED_BY_A_TALLY_BLOCK)
    wave: int = attributes["MultiProcessorCount"] * blocks * _BLOCK
    return min((count // (16 * _BLOCK) + 1) * _BLOCK, (count // (wave * _MOST_TALLIED_BY_A_THREAD) + 1) * wave)


def _states(kernels: FoldKernels, count: int) -> Any:
    return sys.modules["cupy"].empty(-(-count * kernels.state_size // 8), np.uint64)


class _Terms:
    """A fold's inputs, with the folded axes last if the innermost in memory is one of them, or else first."""

    def __init__(self, plan: GpuFoldPlan, inputs: list[Any], shape: Shape) -> None:
        typed, self.are_arrays = plan._typed(inputs)
        self._shape, axes = shape, plan._folding.axes(shape)
        self._reversal = (slice(None),) * axes[0] + (slice(None, None, -1),) if plan._folding.is_reversed else None
        largest = max(filter(is_device_array, typed), key=lambda x: x.size, default=None)
        in_memory = axes_by_stride(largest) if getattr(largest, "shape", None) == shape else range(len(shape))
        self.are_adjacent = all(axis in axes for axis in [axis for axis in in_memory if shape[axis] > 1][-1:])
        folded = sorted(axes) if plan.kernels.takes_index else [axis for axis in in_memory if axis in axes]
        kept = [axis for axis in range(len(shape)) if axis not in axes]
        self._order = [*kept, *folded] if self.are_adjacent else [*folded, *kept]
        self.inputs = [self.arranged(x) if is_device_array(x) else x for x in typed]
        self.count, self.results = (math.prod(shape[axis] for axis in each) for each in (folded, kept))

    def arranged(self, x: Any) -> Any:
        x = x if x.shape == self._shape else sys.modules["cupy"].broadcast_to(x, self._shape)
        return (x[self._reversal] if self._reversal else x).transpose(self._order)

    def width(self, kernels: FoldKernels) -> int:
        """Of the loads that can read these."""
        width = kernels.width(self.are_arrays)
        has_whole_packs = self.results == 1 or (self.are_adjacent and self.count % width == 0)
        is_wide = has_whole_packs and self.count >= _LEAST_TERMS_FOR_WIDE_LOADS
        return width if is_wide and have_wide_loads(self.inputs, self.count * self.results, width) else 1

    def sizes(self, terms: int, parts: int) -> tuple[Any, ...]:
        return *map(np.int64, (self.results, terms, parts, self.count)), np.bool_(self.are_adjacent)
