"""Running a trace: its reductions first, each in a pass of its own, and then its results."""

from __future__ import annotations

import sys
from collections.abc import Sequence
from typing import Any

import numpy as np

from .._dtypes import is_device_array
from .._wrapper import guards, settings
from .._wrapper.launch import Explained
from . import reductions, stages
from .listing import listing
from .stages import Stage
from .trace import Trace, Value

_MOST_STAGES = 64


def shape_of(value: Value, state: list[Any]) -> tuple[int, ...]:
    shapes = {state[array.index].shape for array in value.arrays}
    return shapes.pop() if len(shapes) == 1 else np.broadcast_shapes(*shapes)


def outputs_from(out: Any, count: int, req: Any) -> tuple[Any, ...]:
    """One entry for each result."""
    if not isinstance(req, str) or req not in ("write", "add", "null"):
        raise ValueError(f"req must be 'write', 'add' or 'null', not {req!r}")
    outs = (None,) * count if out is None else out if isinstance(out, tuple) else (out,)
    if len(outs) != count:
        raise ValueError(f"`out` must be a tuple with one entry for each of the {count} results, not {len(outs)}")
    if req != "write" and all(each is None for each in outs):
        raise ValueError(f"req={req!r} needs an `out` array")
    return outs


class Program:
    """A call's state is a list that holds, at each value's index, its array or scalar if it has one."""

    def __init__(self, trace: Trace, results: Sequence[Value | None], is_tuple: bool, warns_of_unused: bool) -> None:
        trace.is_open = False
        self.trace, self.results, self.is_tuple = trace, results, is_tuple
        own = trace.values[trace.first :]
        used = set(stages.needed_for([*filter(None, results), *trace.negative_exponents], through_arrays=True))
        self.unused = [value for value in own if value.is_fused and value not in used and warns_of_unused]
        self.passes = [
            value for value in own if value.form in ("reduce", "reshape") and (value in used or warns_of_unused)
        ]
        self.scalar_steps = [
            (value.index, value.detail[0], [x.index for x in value.operands], type(trace.examples[value.index]))
            for value in own
            if value.form == "scalar"
        ]
        self.captures_device_array = any(map(is_device_array, trace.examples))
        self._stages: dict[Any, Stage] = {}

    def _stage(
        self, values: tuple[Value, ...], outs: Sequence[Any], adds: bool, on_device: bool, is_last: bool
    ) -> Stage:
        out_dtypes = tuple([None if out is None else out.dtype for out in outs])
        key = values, out_dtypes, adds, on_device, is_last, settings.current().plan_key
        stage = self._stages.get(key)
        if stage is None:
            arrays = frozenset().union(*(value.arrays for value in values))
            unused = [value for value in self.unused if is_last and value.arrays <= arrays]
            if len(self._stages) >= _MOST_STAGES:
                self._stages.clear()
            stage = self._stages[key] = stages.build(self.trace, values, out_dtypes, adds, on_device, unused)
        return stage

    def only_stage(self) -> tuple[Stage, reductions.Reduction | None] | None:
        """The one stage that is the whole program on the host, and the reduction to a scalar that ends it, if any."""
        if self.trace.negative_exponents or self.is_tuple or self.captures_device_array:
            return None
        (result,) = filter(None, self.results)
        if not self.passes:
            return self._stage((result,), [None], False, False, True), None
        if self.passes == [result] and result.detail.axis is None and not result.detail.keepdims:
            return self._stage(result.operands, [None], False, False, True), result.detail
        return None

    def run(self, state: list[Any], out: Any, req: str) -> Any:
        outs = outputs_from(out, len(self.results), req)
        for each in outs:
            if not (each is None or isinstance(each, np.ndarray) or is_device_array(each)):
                raise TypeError(f"out must be an array, not {type(each).__name__}")
        on_device = "cupy" in sys.modules and any(map(is_device_array, (*state, *outs)))
        try:
            self._run_passes(state, on_device)
            results = self._store(state, outs, req, on_device)
        except Explained as stop:
            first = next(filter(None, self.results))
            text = listing(self.trace, self.results, on_device)
            raise Explained(stop.args[0]._replace(dtype=first.dtype, program=text)) from None
        return tuple(results) if self.is_tuple else results[0]

    def _run_passes(self, state: list[Any], on_device: bool) -> None:
        for value in self.passes:
            (operand,) = value.operands
            if value.form == "reshape" and not operand.is_fused:
                state[value.index] = state[operand.index].reshape(value.detail)
                continue
            plan, sources = self._stage((operand,), [None], False, on_device, value in self.results)
            inputs, xp = [state[index] for index in sources], sys.modules["cupy"] if on_device else np
            if value.form == "reduce":
                state[value.index] = reductions.reduce(plan, inputs, shape_of(operand, state), value.detail, xp)
            else:
                targets: list[Any] = [None]
                plan.run(inputs, targets, False)
                state[value.index] = targets[0].reshape(value.detail)
        for count in self.trace.negative_exponents:
            guards.refuse_negative(-int(state[count.index]), None)

    def _store(self, state: list[Any], outs: tuple[Any, ...], req: str, on_device: bool) -> list[Any]:
        results = list(outs)
        groups: dict[Any, list[int]] = {}
        for position, (value, out) in enumerate(zip(self.results, outs, strict=True)):
            if value is None:
                results[position] = None
            elif out is None and value in self.passes and value not in self.results[:position]:
                results[position] = state[value.index]
            else:
                shape = shape_of(value, state) if self.is_tuple else None
                adds = req == "add" and out is not None
                groups.setdefault((shape, getattr(out, "shape", shape), adds), []).append(position)

        launches = []
        for (_, _, adds), positions in groups.items():
            targets = [outs[position] for position in positions]
            values: Any = tuple([self.results[position] for position in positions])
            plan, sources = self._stage(values, targets, adds, on_device, True)
            launches.append((plan, [state[index] for index in sources], targets, positions))
        if len(launches) > 1 and any(out is not None for out in outs):
            for plan, inputs, targets, _ in launches:
                plan.run(list(inputs), targets, True)
                inputs[:] = [x.copy() if any(_overlap(x, out) for out in outs) else x for x in inputs]
        for plan, inputs, targets, positions in launches:
            plan.run(inputs, targets, req == "null")
            for position, target in zip(positions, targets, strict=True):
                results[position] = target
        return [
            result[()] if out is None and type(result) is np.ndarray and not result.ndim else result
            for result, out in zip(results, outs, strict=True)
        ]


def _overlap(x: Any, out: Any) -> bool:
    both_arrays = all(isinstance(each, np.ndarray) for each in (x, out)) or all(map(is_device_array, (x, out)))
    return both_arrays and bool(np.may_share_memory(x, out))
