"""Runs a whole graph: its passes first, and then its results."""

from __future__ import annotations

import collections
import functools
import math
import sys
from collections.abc import Sequence
from typing import Any, NamedTuple, TypeVar

import numpy as np

from .._core.dtypes import is_device_array, native
from .._core.explanation import Explanation
from .._core.layouts import Shape, broadcast_shapes, may_overlap, require_shape
from .._core.settings import Settings, current
from .._graph.nodes import Graph, Node
from .._graph.passes import Passes, needed_for, really_computed
from .._graph.stages import Stage, stage_of
from . import batches, guards, planning
from .stores import Group, Launch, Stores, by_shape, outputs_from, overlap_each_other

_MOST_KEPT = 64
_T = TypeVar("_T")

#: A body that is traced at every call finds its plans here.
plan_of = functools.lru_cache(maxsize=256)(planning.plan_of)


def keep(cache: dict[Any, _T], key: Any, value: _T) -> _T:
    if len(cache) >= _MOST_KEPT:
        cache.clear()
    cache[key] = value
    return value


class _Target(NamedTuple):
    """What the plans are for."""

    settings: Settings
    on_device: bool

    def launch_of(self, stage: Stage) -> Launch:
        return Launch(plan_of(stage.graph, self.settings, self.on_device, reports=stage.reports), stage.sources)


class _Itinerary(NamedTuple):
    """All that a call does. It follows from the shapes, `out`, `req` and the options."""

    #: For each pass, its launches, each with the nodes that get its outputs and with its shape.
    passes: list[list[tuple[Launch, Sequence[Node], Shape]]]
    stores: Stores
    #: Whether it is worth trying to run its passes together, row by row.
    is_batched: bool


class Schedule:
    """A call's state is a list that holds, at each node's index, its array or scalar if it has one."""

    def __init__(self, graph: Graph, results: Sequence[Node | None], is_tuple: bool) -> None:
        graph.close()
        self.graph, self.results, self.is_tuple = graph, results, is_tuple
        outputs = set(filter(None, results))
        # Every step may warn, even one whose result is dropped. A gradient's steps do not.
        nodes = needed_for(outputs) if graph.first else graph.nodes
        users: dict[Node, list[Node]] = collections.defaultdict(list)
        for node in nodes:
            for operand in node.operands:
                users[operand].append(node)
        used = outputs.union(*(node.sources for node in nodes))
        self.unused = [] if graph.first else [x for x in nodes if x.is_fused and x not in used]
        #: The nodes that take a pass of their own.
        self.ends = [x for x in nodes if x.form in ("reduce", "scan", "reshape", "late") and x.index >= graph.first]
        self._passes = Passes(self.ends, users, {*outputs, *self.unused})
        self._leaves = [x.index for x in graph.nodes if x.form in ("input", "constant") and not x.is_scalar]
        self._dropped = self._last_uses([*outputs, *self.unused])
        self._shapes: dict[Any, list[Shape]] = {}
        self._launches: dict[Any, Any] = {}
        self._itineraries: dict[Any, _Itinerary] = {}

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self), (self.graph, self.results, self.is_tuple)

    def _last_uses(self, outputs: list[Node]) -> list[list[int]]:
        """For each pass, the fused nodes whose arrays nothing reads after it."""
        last: dict[Node, int] = {}
        for position, each in enumerate(self._passes.in_order):
            last |= {x: position for node in (*each.nodes, *each.steps) for x in node.operands}
        for node in (*outputs, *(x for step in needed_for(outputs, self._passes.stored) for x in step.operands)):
            last.pop(node, None)
        dropped: list[list[int]] = [[] for _ in self._passes.in_order]
        for node in self._passes.stored.intersection(last):
            dropped[last[node]].append(node.index)
        return dropped

    def shapes_for(self, state: list[Any]) -> list[Shape]:
        """Each node's. Raises where the same calls would."""
        key = tuple([state[index].shape for index in self._leaves])
        if found := self._shapes.get(key):
            return found
        leaves, shapes = dict(zip(self._leaves, key, strict=True)), list[Shape]()
        for node in self.graph.nodes:
            given = [shapes[x.index] for x in node.operands]
            if node.form == "reduce":
                shapes.append(node.detail.result_shape(*given))
            elif node.form == "reshape" and node.detail == (-1,):
                shapes.append((math.prod(*given),))
            elif node.form == "reshape" or not given:
                shapes.append(node.detail if given else leaves.get(node.index, ()))
            else:
                shapes.append(given[0] if given.count(given[0]) == len(given) else broadcast_shapes(given))
        for target, result in self.graph.updates:
            require_shape(shapes[target.index], shapes[result.index])
        return keep(self._shapes, key, shapes)

    @property
    def ignores_shapes(self) -> bool:
        """Whether it is right to run `only_launch` on any shapes that broadcast, and not just on arrays of one."""
        return not (self.unused or self.graph.updates or len(self.results) > 1)

    def only_launch(self, settings: Settings) -> Launch | None:
        """The one launch that is the whole graph on the host, if there is one."""
        results, target = tuple(filter(None, self.results)), _Target(settings.for_plans, False)
        if self.graph.negative_exponents or any(map(is_device_array, self.graph.examples)):
            return None
        if self.ends:
            is_all = self.ends == [*results] and len(results) == 1 and not self.unused
            is_fold = is_all and results[0].form in ("reduce", "scan")
            return self._launch_of_pass(0, results, target) if is_fold else None
        if any(x.ndim > result.ndim for x in (*self.unused, *results) for result in results):
            return None
        return self._last_launches(((results, (None,) * len(results), False, tuple(self.unused)),), target)[0]

    def _launch_of_pass(self, position: int, nodes: Sequence[Node], target: _Target) -> Launch:
        """For those of a pass's nodes that have one shape."""
        key = position, *nodes, target
        if (found := self._launches.get(key)) is None:
            each, fold = self._passes.in_order[position], nodes[0] if nodes[0].form in ("reduce", "scan") else None
            computed = nodes if nodes[0].is_fused else nodes[0].operands
            known = {x for step in each.steps for x in step.operands}.union(computed).difference(each.steps)
            steps, out_dtypes = needed_for(computed, known), [] if fold else [None] * len(computed)
            stage = stage_of(self.graph, steps, each.new_steps, computed, out_dtypes, False, target.on_device, fold)
            found = self._launches[key] = target.launch_of(stage)
        return found

    def _last_launches(self, groups: tuple[Group, ...], target: _Target) -> list[Launch]:
        if (found := self._launches.get((groups, target))) is None:
            found, computed = [], set(self._passes.computed)
            for nodes, out_dtypes, adds, unused in groups:
                outputs = (*nodes, *unused)
                steps = needed_for(outputs, self._passes.stored)
                new = {node for node in really_computed(steps, outputs) if node not in computed}
                stage = stage_of(self.graph, steps, new, outputs, out_dtypes, adds, target.on_device)
                found.append(target.launch_of(stage))
                computed |= new
            if len(self._launches) >= _MOST_KEPT * (1 + len(self._passes.in_order)):
                self._launches.clear()
            self._launches[groups, target] = found
        return found

    def _itinerary(self, state: list[Any], outs: Sequence[Any], req: str, settings: Settings) -> _Itinerary:
        """Raises Unsupported if a step has no loop."""
        on_device = "cupy" in sys.modules and any(map(is_device_array, (*state, *outs)))
        key: list[Any] = [req, settings.for_plans, on_device, *[state[index].shape for index in self._leaves]]
        if given := [(position, out) for position, out in enumerate(outs) if out is not None]:
            for position, out in given:
                if not (isinstance(out, np.ndarray) or is_device_array(out)):
                    raise TypeError(f"out must be an array, not {type(out).__name__}")
                key.append((position, out.dtype, out.shape))
            key.append(overlap_each_other(outs))
        if found := self._itineraries.get(tuple(key)):
            return found

        shapes, target, passes = self.shapes_for(state), _Target(settings.for_plans, on_device), []
        for position, (nodes, steps, _) in enumerate(self._passes.in_order):
            if nodes[0].is_fused:
                groups: Any = by_shape(nodes, shapes).items()
            else:
                is_launched = nodes[0].form in ("reduce", "scan") or (nodes[0].form == "reshape" and steps)
                groups = [(shapes[nodes[0].operands[0].index], nodes)] if is_launched else []
            passes.append([(self._launch_of_pass(position, group, target), group, shape) for shape, group in groups])
        unused = [] if on_device or req == "null" else self.unused
        launches_for = functools.partial(self._last_launches, target=target)
        is_large = any(math.prod(shape) >= batches.LEAST_SIZE for each in passes for *_, shape in each)
        stores = Stores(self.results, self.ends, unused, shapes, outs, req, launches_for)
        return keep(self._itineraries, tuple(key), _Itinerary(passes, stores, is_large and not on_device))

    def require_loops(self, state: list[Any]) -> None:
        """Raises Unsupported, or the error of shapes that do not fit."""
        self._itinerary(state, (None,) * len(self.results), "write", current())

    def launches_for_any_lengths(
        self, state: list[Any], settings: Settings
    ) -> tuple[list[Any], tuple[int, ...]] | None:
        """For a graph whose arrays have one shape: its launches, and the results' indices.

        Each is a plan, or None to flatten an array, and the indices in a call's state of its inputs and of its outputs.
        """
        flattening = [
            x for x in self.ends if x.form == "reshape" and x.detail == (-1,) and x.operands[0].form == "input"
        ]
        if self.unused or any(x.form not in ("reduce", "scan") and x not in flattening for x in self.ends):
            return None
        passes, stores, _ = self._itinerary(state, (None,) * len(self.results), "write", settings)
        results = tuple([x.index for x in self.results if x])
        if len(results) > 1 and stores.launches:
            return None
        launches: list[Any] = [(None, (x.operands[0].index,), (x.index,)) for x in flattening]
        launches += [(*launch, tuple([x.index for x in nodes])) for each in passes for launch, nodes, _ in each]
        return launches + [(*launch, results) for launch in stores.launches], results

    def run(self, state: list[Any], out: Any = None, req: str = "write") -> Any:
        outs, settings = outputs_from(out, len(self.results), req), current()
        passes, stores, is_batched = self._itinerary(state, outs, req, settings)
        if is_batched:
            batch = batches.Batch(settings)
            launch, flush = batch.launch, batch.flush
        else:
            launch, flush = lambda plan, inputs, outputs: plan.launch(inputs, outputs, settings), lambda: None
        for index, dtype in self.graph.integers:
            dtype.type(state[index])  # raises before any pass has warned
        for each, launches, dropped in zip(self._passes.in_order, passes, self._dropped, strict=True):
            for (plan, sources), nodes, _ in launches:
                arrays: list[Any] = [None] * len(plan.output_dtypes)
                launch(plan, [state[index] for index in sources], arrays)
                for position, node in enumerate(nodes):
                    state[node.index] = arrays[node.detail.position if node.form == "reduce" else position]
            first = each.nodes[0]
            if first.form in ("late", "reshape"):
                flush()
            if first.form == "late":
                numbers = [state[x.index] for x in first.operands]
                state[first.index] = first.detail(*[x[()] if type(x) is np.ndarray else x for x in numbers])
            elif first.form == "reshape":
                state[first.index] = state[(first if launches else first.operands[0]).index].reshape(first.detail)
            for index in dropped:
                state[index] = None
        is_exposed = is_batched and out is not None and any(may_overlap(x, each) for x in state for each in outs)
        if is_exposed or self.graph.negative_exponents:
            flush()
        for count in self.graph.negative_exponents:
            guards.refuse_negative(-int(state[count.index]), None)
        results = stores.run(state, outs, req, launch)
        flush()
        return tuple(results) if self.is_tuple else results[0]

    def explain(self, state: list[Any], out: Any = None, req: str = "write") -> Explanation:
        """It names what runs the first launch."""
        settings, dtype = current(), next((native(x.dtype) for x in self.results if x), None)
        passes, stores, _ = self._itinerary(state, outputs_from(out, len(self.results), req), req, settings)
        launches = [(launch, shape) for each in passes for launch, _, shape in each]
        for (plan, sources), shape in [*launches, *zip(stores.launches, stores.shapes, strict=True)][:1]:
            if all(state[index] is not None for index in sources):
                plan.check([state[index] for index in sources], [])
            return plan.explain(math.prod(shape), settings)._replace(dtype=dtype)
        return Explanation("generic", None, 1, dtype, "no array is computed")
