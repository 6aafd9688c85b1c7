"""Running a trace: its passes first, and then its results."""

from __future__ import annotations

import collections
import sys
from collections.abc import Iterable, Sequence
from typing import Any, TypeAlias, TypeVar

import numpy as np

from .._dtypes import DType, is_device_array, is_numeric
from .._executor.fastmath_core import with_room
from .._layouts import Shape, broadcast_shapes, may_overlap, require_shape
from .._wrapper import guards, settings
from .._wrapper.launch import Explained
from . import reductions, stages
from .listing import listing
from .outputs import outputs_from, store_all
from .passes import Pass, Passes, computed_from, needed_for, really_computed
from .stages import Stage
from .trace import Trace, Value

_MOST_KEPT = 64
_T = TypeVar("_T")

#: Results, the dtypes of their `out` arrays, whether they are added to those, and values that are dropped.
_Launch: TypeAlias = tuple[tuple[Value, ...], tuple[DType | None, ...], bool, tuple[Value, ...]]


def keep(cache: dict[Any, _T], key: Any, value: _T) -> _T:
    if len(cache) >= _MOST_KEPT:
        cache.clear()
    cache[key] = value
    return value


def _by_shape(values: Iterable[Value], shapes: list[Shape]) -> dict[Shape, list[Value]]:
    groups: dict[Shape, list[Value]] = {}
    for value in values:
        groups.setdefault(shapes[value.index], []).append(value)
    return groups


class Program:
    """A call's state is a list that holds, at each value's index, its array or scalar if it has one."""

    def __init__(self, trace: Trace, results: Sequence[Value | None], is_tuple: bool) -> None:
        trace.close()
        self.trace, self.results, self.is_tuple = trace, results, is_tuple
        outputs = set(filter(None, results))
        # Every step of a body may warn, even one whose result it drops. A gradient's steps do not.
        values = needed_for(outputs) if trace.first else trace.values
        users: dict[Value, list[Value]] = collections.defaultdict(list)
        for value in values:
            for operand in value.operands:
                users[operand].append(value)
        used = outputs.union(*map(computed_from, values))
        self.unused = [] if trace.first else [x for x in values if x.is_fused and x not in used]
        #: The values that take a pass of their own.
        self.ends = [x for x in values if x.form in ("reduce", "reshape", "late") and x.index >= trace.first]
        self._passes = Passes(self.ends, users, {*outputs, *self.unused})
        self._leaves = [x.index for x in trace.values if x.form in ("argument", "constant") and not x.is_scalar]
        self._dropped = self._last_uses([*outputs, *self.unused])
        self.captures_device_array = any(map(is_device_array, trace.examples))
        self._shapes: dict[Any, list[Shape]] = {}
        self._stages: dict[Any, Stage] = {}
        self._last: dict[Any, list[Stage]] = {}
        #: The programs of its gradients.
        self.backward: dict[Any, Program] = {}

    def __reduce__(self) -> tuple[Any, ...]:
        return Program, (self.trace, self.results, self.is_tuple)

    def _last_uses(self, outputs: list[Value]) -> dict[int, list[int]]:
        """For each pass, the fused values whose arrays nothing reads after it."""
        last: dict[Value, int] = {}
        for position, each in enumerate(self._passes.in_order):
            last |= {x: position for value in (*each.values, *each.steps) for x in value.operands}
        for value in (*outputs, *(x for step in needed_for(outputs, self._passes.stored) for x in step.operands)):
            last.pop(value, None)
        dropped: dict[int, list[int]] = {}
        for value in self._passes.stored.intersection(last):
            dropped.setdefault(last[value], []).append(value.index)
        return dropped

    def shapes_for(self, state: list[Any]) -> list[Shape]:
        """Each value's. Raises where the body would."""
        key = tuple([state[index].shape for index in self._leaves])
        if found := self._shapes.get(key):
            return found
        leaves, shapes = dict(zip(self._leaves, key, strict=True)), list[Shape]()
        for value in self.trace.values:
            given = [shapes[x.index] for x in value.operands]
            if value.form == "reduce":
                shapes.append(value.detail.result_shape(*given))
            elif value.form == "reshape" or not given:
                shapes.append(value.detail if given else leaves.get(value.index, ()))
            else:
                shapes.append(given[0] if given.count(given[0]) == len(given) else broadcast_shapes(given))
        for target, result in self.trace.updates:
            require_shape(shapes[target.index], shapes[result.index])
        return keep(self._shapes, key, shapes)

    @property
    def ignores_shapes(self) -> bool:
        """Whether it is right to launch `only_stage` on any shapes that broadcast."""
        return not (self.unused or self.trace.updates)

    def only_stage(self) -> tuple[Stage, reductions.Reduction | None] | None:
        """The one stage that is the whole program on the host, and the reduction to a scalar that ends it, if any."""
        if self.trace.negative_exponents or self.is_tuple or self.captures_device_array:
            return None
        (result,) = filter(None, self.results)
        if not self.ends:
            if any(x.ndim > result.ndim for x in self.unused):
                return None
            return self._last_stages((((result,), (None,), False, tuple(self.unused)),), False)[0], None
        if self.ends == [result] and result.form == "reduce" and not (self.unused or result.ndim):
            return self._stage_of(0, result.operands, False), result.detail
        return None

    def _stage_of(self, position: int, values: Sequence[Value], on_device: bool) -> Stage:
        """A pass's own, for those of its values that have one shape."""
        key = position, *values, on_device, settings.current().plan_key
        if key not in self._stages:
            each = self._passes.in_order[position]
            steps = needed_for(
                values, {x for step in each.steps for x in step.operands}.union(values).difference(each.steps)
            )
            self._stages[key] = stages.build(
                self.trace, steps, each.new_steps, values, [None] * len(values), False, on_device
            )
        return self._stages[key]

    def _last_stages(self, launches: tuple[_Launch, ...], on_device: bool) -> list[Stage]:
        key = launches, on_device, settings.current().plan_key
        if found := self._last.get(key):
            return found
        found, computed = [], set(self._passes.computed)
        for values, out_dtypes, adds, unused in launches:
            outputs = (*values, *unused)
            steps = needed_for(outputs, self._passes.stored)
            new = {value for value in really_computed(steps, outputs) if value not in computed}
            found.append(stages.build(self.trace, steps, new, outputs, out_dtypes, adds, on_device))
            computed |= new
        return keep(self._last, key, found)

    def run(self, state: list[Any], out: Any, req: str) -> Any:
        outs = outputs_from(out, len(self.results), req)
        for each in outs:
            if not (each is None or isinstance(each, np.ndarray) or is_device_array(each)):
                raise TypeError(f"out must be an array, not {type(each).__name__}")
        if any(x is not None and not is_numeric(x.dtype) for x in outs):
            results = self.run(state, None, "write")
            stored = store_all(results if self.is_tuple else [results], outs, req)
            return tuple(stored) if self.is_tuple else stored[0]
        on_device = "cupy" in sys.modules and any(map(is_device_array, (*state, *outs)))
        shapes = self.shapes_for(state)
        for index, dtype in self.trace.integers:
            dtype.type(state[index])  # raises before any pass has warned
        try:
            for position, each in enumerate(self._passes.in_order):
                self._run_pass(position, each, state, shapes, on_device)
                for index in self._dropped.get(position, ()):
                    state[index] = None
            for count in self.trace.negative_exponents:
                guards.refuse_negative(-int(state[count.index]), None)
            results = self._store(state, shapes, outs, req, on_device)
        except Explained as stop:
            first = next(filter(None, self.results))
            text = listing(self.trace, self.results, on_device)
            raise Explained(stop.args[0]._replace(dtype=first.dtype, program=text)) from None
        return tuple(results) if self.is_tuple else results[0]

    def _run_pass(self, position: int, each: Pass, state: list[Any], shapes: list[Shape], on_device: bool) -> None:
        first = each.values[0]
        if first.form == "late":
            numbers = [state[x.index] for x in first.operands]
            state[first.index] = first.detail(*[x[()] if type(x) is np.ndarray else x for x in numbers])
        elif first.form == "reduce":
            plan, sources = self._stage_of(position, first.operands, on_device)
            shape, xp = shapes[first.operands[0].index], sys.modules["cupy"] if on_device else np
            state[first.index] = reductions.reduce(plan, [state[index] for index in sources], shape, first.detail, xp)
        elif first.form == "reshape":
            arrays = self._compute(position, first.operands, state, on_device) if each.steps else None
            state[first.index] = (arrays[0] if arrays else state[first.operands[0].index]).reshape(first.detail)
        else:
            groups = list(_by_shape(each.values, shapes).values())
            for group, arrays in [(group, self._compute(position, group, state, on_device)) for group in groups]:
                for value, array in zip(group, arrays, strict=True):
                    state[value.index] = array

    def _compute(self, position: int, values: Sequence[Value], state: list[Any], on_device: bool) -> list[Any]:
        plan, sources = self._stage_of(position, values, on_device)
        targets: list[Any] = [None] * len(values)
        plan.run([state[index] for index in sources], targets, False)
        return targets

    def _store(
        self, state: list[Any], shapes: list[Shape], outs: tuple[Any, ...], req: str, on_device: bool
    ) -> list[Any]:
        results, given = list(outs), [out for out in outs if out is not None]
        # Outputs that overlap each other are stored one after another, in order.
        in_turn = any(may_overlap(out, other) for i, out in enumerate(given) for other in given[:i])
        groups: dict[Any, list[int]] = {}
        untaken = set(self.ends)
        for position, (value, out) in enumerate(zip(self.results, outs, strict=True)):
            if value is None or (out is None and req == "null"):
                results[position] = None
            elif out is None and value in untaken:
                results[position] = np.asarray(state[value.index]) if value.form == "late" else state[value.index]
                untaken.remove(value)
            else:
                shape, adds = shapes[value.index], req == "add" and out is not None
                groups.setdefault((shape, getattr(out, "shape", shape), adds, in_turn and position), []).append(
                    position
                )

        unused = {} if on_device or req == "null" else _by_shape(self.unused, shapes)
        launches: list[Any] = []
        targets = [[outs[position] for position in positions] for positions in groups.values()]
        for (shape, _, adds, _), positions, each in zip(groups, groups.values(), targets, strict=True):
            values = tuple([self.results[position] for position in positions])
            out_dtypes = tuple([None if out is None else out.dtype for out in each])
            launches.append((values, out_dtypes, adds, tuple(unused.pop(shape, ()))))
        for shape, (first, *others) in unused.items():
            launches.insert(0, ((first,), (None,), False, tuple(others)))
            nowhere = np.empty(1, first.dtype.newbyteorder("="))
            targets.insert(0, [np.ndarray(shape, nowhere.dtype, nowhere, strides=(0,) * len(shape))])

        work = [
            (plan, [state[index] for index in sources], each)
            for (plan, sources), each in zip(self._last_stages(tuple(launches), on_device), targets, strict=True)
        ]
        if len(work) > 1 and given:
            for plan, inputs, each in work:
                plan.run(list(inputs), each, True)
            shared = {id(x): x for _, inputs, _ in work for x in inputs}.values()
            copies = {id(x): with_room(x.copy, "K") for x in shared if any(may_overlap(x, out) for out in given)}
            work = [(plan, [copies.get(id(x), x) for x in inputs], each) for plan, inputs, each in work]
        for plan, inputs, each in work:
            plan.run(inputs, each, req == "null")
        for positions, each in zip(groups.values(), targets[len(unused) :], strict=True):
            for position, target in zip(positions, each, strict=True):
                results[position] = target
        return [
            result[()] if out is None and type(result) is np.ndarray and not result.ndim else result
            for result, out in zip(results, outs, strict=True)
        ]
