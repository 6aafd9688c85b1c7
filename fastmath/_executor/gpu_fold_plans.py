"""The GPU's plan of a graph that ends in a reduction or a scan."""

from __future__ import annotations

import math
import sys
from collections.abc import Callable
from typing import Any

from .._backends.cuda import folds
from .._backends.cuda.fold_source import Form
from .._backends.cuda.folds import FoldKernels
from .._core.explanation import Explanation
from .._core.layouts import Shape
from .._core.own_numpy import np
from .._core.settings import Settings
from .._graph.loop_graph import LoopGraph
from .gpu_fold_layouts import FoldLayout, Operand, axes_in_memory
from .gpu_fold_shapes import Job, Work
from .gpu_plans import GpuPlan, on_device
from .gpu_routes import RepeatingPlan, Route, new_array

_TALLY_BLOCK = 128
#: More blocks than these might not have the registers to run at once on one multiprocessor.
_MOST_TALLY_BLOCKS_AT_ONCE = 8
_SHARED_BY_A_TALLY_BLOCK = 17 << 10  # with the KiB that CUDA keeps
_MOST_TALLIED_BY_A_THREAD = 1 << 21  # so that a block's counts fit 32 bits


class GpuFoldPlan(RepeatingPlan, GpuPlan):
    """As `FoldPlan` is on the CPU. It makes its own outputs."""

    def __init__(self, graph: LoopGraph, settings: Settings, explanation: Explanation, name: str) -> None:
        super().__init__(graph, explanation, name)
        assert graph.folding is not None
        self.kernels = FoldKernels(graph, settings)
        self._folding, self._term = graph.folding, graph.elements[0].dtype
        #: Whether a result can be an error, which the host must wait for.
        self.may_raise = bool(self._folding.row.too_few) and self._folding.row.result_codes == "q"

    def first_launch(self, inputs: list[Any], outputs: list[Any], where: Any, order: int) -> Route | None:
        cupy, folding, scans = sys.modules["cupy"], self._folding, self.kernels.scans
        device, _, _, shape = self._checked(inputs, [None] * (len(outputs) + 3), True)
        with on_device(device):
            if 0 in shape and not scans:
                outputs[:] = [cupy.asarray(folding.of_nothing(shape, self._term, x)) for x in self.output_dtypes]
                return None
            axes: Any = self._axes_of_outputs(inputs, shape)
            if not (scans or folding.keepdims):
                kept = sorted({*axes}.difference(folding.axes(shape)))
                axes = [kept.index(axis) for axis in axes if axis in kept]
            axes = None if axes == sorted(axes) else axes
            result_shape = shape if scans else folding.result_shape(shape)
            outputs[:] = [new_array(result_shape, dtype, axes) for dtype in self.output_dtypes]
            if 0 in shape:
                return None
            route = Route(device, result_shape, axes, (), self._launcher(inputs, shape), [], None)
            route.run(self._typed(inputs)[0], outputs)
            return route

    def _axes_of_outputs(self, inputs: list[Any], shape: Shape) -> list[int]:
        """Outermost first. As in NumPy, an index is in C order, and any other result lies as the input does."""
        is_index = self._folding.row.result_codes == "q"
        return [*range(len(shape))] if is_index else axes_in_memory(inputs, shape)

    def _launcher(self, inputs: list[Any], shape: Shape) -> Callable[..., None]:
        """It takes the operands, and launches all the kernels."""
        folding, axes = self._folding, self._axes_of_outputs(inputs, shape)
        output_shape = shape if self.kernels.scans else folding.kept_shape(shape)
        outputs = [Operand.new(dtype, output_shape, axes) for dtype in self.output_dtypes]
        form, job, numbers = self._arranged(inputs, outputs, shape)
        launches = [
            (self.kernels.step(step, form), (x.blocks,), (x.threads,), x.shared_bytes) for step, x in job.launches
        ]
        allocate, scratch_bytes, may_raise = sys.modules["cupy"].cuda.alloc, job.scratch_bytes, self.may_raise

        def launch(*operands: Any) -> None:
            arguments = *operands, allocate(scratch_bytes) if scratch_bytes else None, numbers
            for kernel, grid, block, shared_bytes in launches:
                kernel(grid, block, arguments, shared_mem=shared_bytes)
            if may_raise and int(operands[-1].min()) < 0:
                folding.report_too_few()

        return launch

    def _arranged(self, inputs: list[Any], outputs: list[Operand], shape: Shape) -> tuple[Form, Job, Any]:
        """The kernels' form, their job, and their last argument."""
        kernels, axes, in_memory = self.kernels, self._folding.axes(shape), axes_in_memory(inputs, shape)
        folded = sorted(axes) if kernels.takes_index else [axis for axis in in_memory if axis in axes]
        kept = [axis for axis in in_memory if axis not in axes]
        layout = FoldLayout([*(Operand.given(x, shape) for x in inputs), *outputs], shape, kept, folded)
        if self._folding.is_reversed:
            layout.reverse()
        has_rows = all(axis in axes for axis in [axis for axis in in_memory if shape[axis] > 1][-1:])
        form = layout.form(len(inputs), len(inputs) if has_rows else 0)
        sizes = kernels.state_size, kernels.exact_state_size
        work = Work(layout.results, layout.count, has_rows, form.width, kernels.scans, *sizes)
        job = Job(work, sys.modules["cupy"].cuda.Device().attributes["MultiProcessorCount"])
        return form, job, layout.after(job.packed(self._folding.options(kernels.scans)))

    def table_shape(self, slots: int, term_count: int) -> tuple[int, int]:
        return folds.table_shape(self._folding.row, slots, term_count)

    def tally(self, inputs: list[Any], parameters: Any, table: Any, settings: Settings) -> None:
        device, _, _, shape = self._checked(inputs, [], True)
        if 0 in shape:
            return
        with on_device(device):
            form, _, numbers = self._arranged(inputs, [], shape)
            copies = np.uint32(table.shape[0]), np.int64(table.size // table.shape[0])
            arguments = *self._typed(inputs)[0], table, numbers, parameters, *copies
            self.kernels.tally(form)((_tally_blocks(math.prod(shape)),), (_TALLY_BLOCK,), arguments)


def _tally_blocks(count: int) -> int:
    """Part of one wave, or whole waves: a last few blocks would leave the GPU idle while they ran."""
    attributes = sys.modules["cupy"].cuda.Device().attributes
    at_once = min(
        _MOST_TALLY_BLOCKS_AT_ONCE, attributes["MaxSharedMemoryPerMultiprocessor"] // _SHARED_BY_A_TALLY_BLOCK
    )
    wave: int = attributes["MultiProcessorCount"] * at_once
    return min(
        count // (16 * _TALLY_BLOCK) + 1, (count // (wave * _TALLY_BLOCK * _MOST_TALLIED_BY_A_THREAD) + 1) * wave
    )
