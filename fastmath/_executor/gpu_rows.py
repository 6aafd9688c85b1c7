"""Runs a graph's folds along the last axes, and the maps that use them, as one kernel that reads each row once."""

from __future__ import annotations

import collections
import math
import operator
import struct
import sys
from collections.abc import Callable, Collection, Sequence
from typing import Any, NamedTuple

from .._backends.cuda.folds import THREADS_IN_BLOCK
from .._backends.cuda.kernels import scalar
from .._backends.cuda.rows import RowStage, rows_kernel
from .._core.dtypes import DType, is_device_array
from .._core.layouts import Shape
from .._core.settings import Settings
from .gpu_fold_layouts import FoldLayout, Operand, axes_in_memory
from .gpu_fold_shapes import Teams, ceil_div, power_of_two_above
from .gpu_plans import device_of, hazards_of, on_device, safe_from
from .gpu_routes import RepeatingPlan, Route, new_array

#: Beyond these the kernel would be slow to compile, or its arguments might not fit.
_MOST_STEPS, _MOST_OPERANDS, _MOST_AXES = 8, 32, 8
#: Of shared memory, if a team is large enough.
_BYTES_FOR_A_THREAD = 128


class Step(NamedTuple):
    """A launch, with the places in a call's state of its inputs and of its outputs."""

    plan: Any
    sources: tuple[int, ...]
    #: None for an output that nothing needs.
    targets: tuple[Any, ...]
    shape: Shape

    @property
    def output_shape(self) -> Shape:
        folding = self.plan.graph.folding
        return folding.result_shape(self.shape) if folding else self.shape


class Rows(NamedTuple):
    """The rows of a shape, each of which spans the axes after the `leading` ones."""

    shape: Shape
    leading: int

    @classmethod
    def of(cls, step: Step) -> Rows | None:
        """Those that it reduces, if it does."""
        graph, shape = step.plan.graph, step.shape
        if not graph.folding or graph.scans or step.plan.may_raise or 0 in shape or len(shape) > _MOST_AXES:
            return None
        axes = sorted(graph.folding.axes(shape))
        return cls(shape, len(shape) - len(axes)) if axes == [*range(len(shape) - len(axes), len(shape))] else None

    @property
    def length(self) -> int:
        return math.prod(self.shape[self.leading :])

    @property
    def one_for_each(self) -> Shape:
        return self.shape[: self.leading] + (1,) * (len(self.shape) - self.leading)

    def has_one_for_each(self, shape: Shape) -> bool:
        return (1,) * (len(self.shape) - len(shape)) + shape == self.one_for_each

    def suit(self, step: Step, is_last: bool) -> bool:
        """Whether the kernel can run it. Only the last steps may give whole rows."""
        if (folding := step.plan.graph.folding) is None:
            return self.has_one_for_each(step.shape) or (is_last and step.shape == self.shape)
        rows = Rows.of(step)
        return rows == self or (rows == (self.one_for_each, self.leading) and not folding.row.rounds)


class _Dtypes(NamedTuple):
    """What a Plan reads of its graph."""

    input_dtypes: list[DType]
    output_dtypes: list[DType]


def rows_plan(
    passes: Sequence[tuple[Sequence[Step], Collection[int]]],
    last: Sequence[Step],
    kept: Collection[int | None],
    settings: Settings,
) -> GpuRowsPlan | None:
    """None if no kernel can run all that follows from the first reduction of rows, or if that would gain nothing.

    Each pass has its launches and the places that it reads. The `last` launches follow, and the `kept` get arrays.
    """
    rows = next((found for steps, _ in passes for step in steps if (found := Rows.of(step))), None)
    if rows is None or rows.length < 2 or not all(rows.suit(step, True) for step in last):
        return None
    taken: dict[int, Step] = {}
    made: dict[int, Step] = {}
    for position, (steps, read) in enumerate(passes):
        if any(place in made for place in read) or any(Rows.of(step) == rows for step in steps):
            if len(steps) != 1 or not rows.suit(steps[0], False):
                return None
            taken[position] = steps[0]
            made |= dict.fromkeys(steps[0].targets, steps[0])
    steps = [*taken.values(), *last]
    if not all(rows.has_one_for_each(made[x].output_shape) for step in steps for x in step.sources if x in made):
        return None
    if sum(step.shape == rows.shape for step in steps) < 2 or len(steps) > _MOST_STEPS:
        return None
    plan = GpuRowsPlan(
        rows, steps, [x for step in reversed(steps) for x in step.targets if x in kept], {*taken}, settings
    )
    return plan if plan.targets and len(plan.sources) + len(plan.targets) <= _MOST_OPERANDS else None


class GpuRowsPlan(RepeatingPlan):
    """For one shape. It stands in for some `passes` and for the last launches, and runs after the other passes.

    Its inputs are the `sources` in a call's state, and its outputs the `targets`.
    """

    def __init__(
        self, rows: Rows, steps: Sequence[Step], targets: list[int], passes: set[int], settings: Settings
    ) -> None:
        made = {place: (i, position) for i, step in enumerate(steps) for position, place in enumerate(step.targets)}
        # One Python number may be read as several dtypes.
        reads = [[*zip(step.sources, step.plan.input_dtypes, strict=True)] for step in steps]
        inputs = [*dict.fromkeys(read for each in reads for read in each if read[0] not in made)]
        outputs = [steps[made[place][0]].plan.output_dtypes[made[place][1]] for place in targets]
        dtypes: Any = _Dtypes([dtype for _, dtype in inputs], outputs)
        super().__init__(dtypes, steps[0].plan.explanation)
        self.sources, self.targets, self.passes = [place for place, _ in inputs], targets, passes
        self._rows, self._steps, self._settings = rows, steps, settings
        self._shapes = [steps[made[place][0]].output_shape for place in targets]
        self._stages = [
            RowStage(
                step.plan.graph,
                tuple([made.get(read[0]) or inputs.index(read) for read in each]),
                tuple([len(inputs) + targets.index(x) if x in targets else None for x in step.targets]),
                step.shape != rows.shape,
            )
            for step, each in zip(steps, reads, strict=True)
        ]

    def launch(
        self, inputs: list[Any], outputs: list[Any], settings: Settings, where: Any = True, order: int = 2
    ) -> None:
        with on_device(device_of("fused", inputs)):
            for position, shape in enumerate(self._shapes):
                # A route makes outputs of one shape.
                if shape != self._shapes[0] and outputs[position] is None:
                    outputs[position] = new_array(shape, self.output_dtypes[position], None)
        super().launch(inputs, outputs, settings)

    def first_launch(self, inputs: list[Any], outputs: list[Any], where: Any, order: int) -> Route | None:
        """If the operands' layout does not suit the kernel, the steps run in turn."""
        given = dict(zip(self.sources + self.targets, inputs + outputs, strict=True))
        for step in self._steps:
            outs = [] if step.plan.graph.folding else [given.get(x) for x in step.targets]
            step.plan.check([given[x] for x in step.sources if x in self.sources], outs)
        with on_device(device := device_of("fused", inputs + outputs)):
            safe, hazards = inputs, hazards_of(inputs, outputs)
            for out in outputs:
                safe = [safe_from(x, out) for x in safe]
            if (launcher := self._launcher(safe, outputs)) is None:
                self._run_in_turn(given)
                outputs[:] = [given[place] for place in self.targets]
                return None
            for position, out in enumerate(outputs):
                if out is None:
                    outputs[position] = new_array(self._shapes[0], self.output_dtypes[position], None)
            typed = [x if is_device_array(x) else scalar(x, y) for x, y in zip(safe, self.input_dtypes, strict=True)]
            launcher(*typed, *outputs)
        is_repeatable = all(map(operator.is_, safe, inputs))
        return Route(device, self._shapes[0], None, hazards, launcher, [], None) if is_repeatable else None

    def _run_in_turn(self, state: dict[Any, Any]) -> None:
        for plan, sources, targets, _ in self._steps:
            arrays = [None if plan.graph.folding else state.get(place) for place in targets]
            plan.launch([state[place] for place in sources], arrays, self._settings)
            state.update(zip(targets, arrays, strict=True))

    def _launcher(self, inputs: list[Any], outputs: list[Any]) -> Callable[..., None] | None:
        """It takes the operands, and launches the kernel."""
        shape, leading = self._rows
        axes, dtypes = [*range(len(shape))], [*self.input_dtypes, *self.output_dtypes]
        if (in_memory := [axis for axis in axes_in_memory(inputs, shape) if shape[axis] > 1]) != sorted(in_memory):
            return None
        if any(out is not None and 0 in out.strides for out in outputs):
            return None
        operands = [Operand.given(x, shape) for x in inputs]
        for out, own, dtype in zip(outputs, self._shapes, self.output_dtypes, strict=True):
            if out is None or not (own == shape or self._rows.has_one_for_each(own)):
                operands.append(Operand.new(dtype, shape if own == shape else self._rows.one_for_each, axes))
            else:
                operands.append(Operand.given(out, shape))
        layout = FoldLayout(operands, shape, axes[:leading], axes[leading:])
        form = layout.form(len(inputs), len(operands), only_whole_packs=True)
        # A row that several results share is left to the cache.
        readers = collections.Counter(read for stage in self._stages if not stage.is_per_row for read in stage.reads)
        on_chip = [
            position
            for position, access in enumerate(form.accesses)
            if access in ("packed", "strided") and readers[position] > 1
            if layout.results == 1 or any((operands[position].strides or ())[:leading])
        ]
        if form.folded > 1 or not on_chip:
            return None

        term_bytes = sum(dtypes[position].itemsize for position in on_chip)
        fills_a_sector = min(8, layout.count // (2 * form.width))
        size = power_of_two_above(max(ceil_div(layout.count * term_bytes, _BYTES_FOR_A_THREAD), fills_a_sector))
        teams = Teams(min(size, THREADS_IN_BLOCK))
        # The gap between the rows of small teams keeps them in different banks.
        pitch = layout.count + (teams.size * form.width if teams.size < 32 else 0)
        terms_in_block = ceil_div(pitch * teams.in_block, 16) * 16
        room = THREADS_IN_BLOCK * max(x.plan.kernels.state_size for x in self._steps if x.plan.graph.folding)
        shared_bytes = room + terms_in_block * term_bytes
        most = sys.modules["cupy"].cuda.Device().attributes["MaxSharedMemoryPerBlockOptin"]
        if shared_bytes > most:
            return None
        kernel = rows_kernel(self._stages, dtypes, form, on_chip, self._settings)
        kernel.max_dynamic_shared_size_bytes = most
        job = struct.pack("q", layout.results) + teams.packed() + struct.pack("3i4x", room, pitch, terms_in_block)
        grid, numbers = (ceil_div(layout.results, teams.in_block),), layout.after(job)
        return lambda *operands: kernel(grid, (THREADS_IN_BLOCK,), (*operands, numbers), shared_mem=shared_bytes)
