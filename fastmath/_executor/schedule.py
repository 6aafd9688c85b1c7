"""Runs a whole graph: its passes first, and then its results."""

from __future__ import annotations

import collections
import functools
import math
import sys
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any, NamedTuple, TypeVar

from .._core.dtypes import is_device_array, native
from .._core.explanation import Explanation
from .._core.layouts import Shape, may_overlap
from .._core.once import once
from .._core.own_numpy import np
from .._core.settings import Settings, current
from .._graph import shapes as shapes_of_nodes
from .._graph.nodes import Graph, Node
from .._graph.passes import needed_for
from . import batches, guards
from .cuts import MOST_KEPT, Cut, Target
from .planning import remark_on_rounding
from .shortcuts import Shortcut
from .stores import Launch, Stores, by_shape, outputs_from, overlap_each_other

if TYPE_CHECKING:
    from .gpu_rows import GpuRowsPlan

_T = TypeVar("_T")
_ENDS = ("reduce", "scan", "view", "paste", "late")


def keep(cache: dict[Any, _T], key: Any, value: _T) -> _T:
    if len(cache) >= MOST_KEPT:
        cache.clear()
    cache[key] = value
    return value


def _targets(launch: Launch, nodes: Sequence[Node]) -> tuple[int | None, ...]:
    """The place of each output of a pass, or None for a result of a fold that nothing needs."""
    if nodes[0].form != "reduce":
        return tuple([node.index for node in nodes])
    places = {node.detail.position: node.index for node in nodes}
    return tuple([places.get(position) for position in range(len(launch.plan.output_dtypes))])


class _Itinerary(NamedTuple):
    """All that a call does. It follows from the shapes, `out`, `req` and the options."""

    cut: Cut
    #: For each pass, its launches, each with the nodes that get its outputs and with its shape.
    passes: list[list[tuple[Launch, Sequence[Node], Shape]]]
    stores: Stores
    #: Whether it is worth trying to run its passes together, row by row.
    is_batched: bool
    #: On a GPU: the one kernel that runs some of the passes and the stores, and the place of each result.
    rows: tuple[GpuRowsPlan, tuple[int, ...]] | None = None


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
        self.ends = [x for x in nodes if x.form in _ENDS and x.index >= graph.first]
        self._nodes, self._users, self._outputs = nodes, users, [*filter(None, results), *self.unused]
        #: The indices of the arrays whose shapes decide all the others.
        self.leaves = [x.index for x in graph.nodes if x.form in ("input", "constant") and not x.is_scalar]
        self._shapes: dict[Any, list[Shape]] = {}
        self._cuts: dict[Any, Cut] = {}
        self._itineraries: dict[Any, _Itinerary] = {}

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self), (self.graph, self.results, self.is_tuple)

    def shapes_for(self, state: list[Any]) -> list[Shape]:
        """Each node's. Raises where the same calls would."""
        key = tuple([state[index].shape for index in self.leaves])
        if found := self._shapes.get(key):
            return found
        return keep(
            self._shapes, key, shapes_of_nodes.checked_shapes(self.graph, dict(zip(self.leaves, key, strict=True)))
        )

    def _cut(self, smaller: dict[Node, Shape]) -> Cut:
        numbers: dict[Shape, int] = {}
        key = tuple([(node, numbers.setdefault(shape, len(numbers))) for node, shape in smaller.items()])
        return self._cuts.get(key) or keep(
            self._cuts, key, Cut(self.graph, self.ends, self._users, self._outputs, smaller)
        )

    @once
    def may_have_smaller_steps(self) -> bool:
        return shapes_of_nodes.may_have_smaller_steps(self._nodes)

    @property
    def ignores_shapes(self) -> bool:
        """Whether it is right to run `only_launch` on any shapes that broadcast, and not just on arrays of one."""
        return not (self.unused or self.graph.updates or self.graph.masks or len(self.results) > 1)

    def only_launch(self, settings: Settings) -> Launch | None:
        """The one launch that is the whole graph on the host, if there is one."""
        results, target = tuple(filter(None, self.results)), Target(settings.for_plans, False)
        if self.graph.negative_exponents or any(map(is_device_array, self.graph.examples)):
            return None
        if self.ends:
            is_all = self.ends == [*results] and len(results) == 1 and not self.unused
            is_fold = is_all and results[0].form in ("reduce", "scan")
            return self._cut({}).launch_of_pass(0, results, target) if is_fold else None
        if any(x.ndim > result.ndim for x in (*self.unused, *results) for result in results):
            return None
        return self._cut({}).last_launches(((results, (None,) * len(results), False, tuple(self.unused)),), target)[0]

    def _itinerary(self, state: list[Any], outs: Sequence[Any], req: str, settings: Settings) -> _Itinerary:
        """Raises Unsupported if a step has no loop."""
        on_device = "cupy" in sys.modules and any(map(is_device_array, (*state, *outs)))
        key: list[Any] = [req, settings.for_plans, on_device, *[state[index].shape for index in self.leaves]]
        if given := [(position, out) for position, out in enumerate(outs) if out is not None]:
            for position, out in given:
                if not (isinstance(out, np.ndarray) or is_device_array(out)):
                    raise TypeError(f"out must be an array, not {type(out).__name__}")
                key.append((position, out.dtype, out.shape))
            key.append(overlap_each_other(outs))
        if found := self._itineraries.get(tuple(key)):
            return found

        shapes, target, passes = self.shapes_for(state), Target(settings.for_plans, on_device), []
        cut = self._cut(shapes_of_nodes.smaller_steps(self._nodes, shapes))
        for position, (nodes, _, _) in enumerate(cut.passes):
            if nodes[0].is_fused:
                groups: Any = by_shape(nodes, shapes).items()
            else:
                groups = [] if nodes[0].form in ("view", "late") else [(shapes[nodes[0].operands[0].index], nodes)]
            passes.append([(cut.launch_of_pass(position, group, target), group, shape) for shape, group in groups])
        unused = [] if on_device or req == "null" else self.unused
        launches_for = functools.partial(cut.last_launches, target=target)
        is_large = any(math.prod(shape) >= batches.LEAST_SIZE for each in passes for *_, shape in each)
        with_own_arrays = [x for x in self.ends if x.form != "view"]
        stores = Stores(self.results, with_own_arrays, unused, shapes, outs, req, launches_for)
        found = _Itinerary(cut, passes, stores, is_large and not on_device)
        if on_device and req == "write":
            found = found._replace(rows=self._rows(found, len(state), settings))
        return keep(self._itineraries, tuple(key), found)

    def _rows(
        self, itinerary: _Itinerary, first: int, settings: Settings
    ) -> tuple[GpuRowsPlan, tuple[int, ...]] | None:
        """The last launches' outputs have places from `first` on."""
        from .gpu_rows import Step, rows_plan

        cut, passes, stores, *_ = itinerary
        found = stores.as_steps(first)
        if not found or self.graph.negative_exponents or stores.writes_in_turn or None in self.results:
            return None
        described = []
        for each, launches in zip(cut.passes, passes, strict=True):
            read = [x.index for x in each.nodes[0].operands if not each.nodes[0].is_fused]
            steps = [Step(*x, _targets(x, nodes), shape) for x, nodes, shape in launches]
            read += [place for step in steps for place in step.sources]
            described.append(([] if each.nodes[0].form == "paste" else steps, read))
        last = [Step(x[0], x[1], x[2], shape) for x, shape in zip(found[0], stores.shapes, strict=True)]
        # A pullback reads the folds' results from the state.
        plan = rows_plan(described, last, {*found[1], *(x.index for x in self.ends)}, settings)
        return None if plan is None else (plan, found[1])

    def require_loops(self, state: list[Any]) -> None:
        """Raises Unsupported, or the error of shapes that do not fit."""
        self._itinerary(state, (None,) * len(self.results), "write", current())

    def shortcut(self, state: list[Any], settings: Settings) -> Shortcut | None:
        """For arrays of these shapes, and no `out`."""
        cut, passes, stores, *_ = self._itinerary(state, (None,) * len(self.results), "write", settings)
        has_new_integers = any(self.graph.nodes[index].form != "constant" for index, _ in self.graph.integers)
        if self.graph.negative_exponents or any(x.form == "late" for x in self.ends):
            return None
        if (last := stores.as_steps(len(state))) is None or (has_new_integers and any(passes)):
            return None
        steps: list[Any] = []
        for each, launches in zip(cut.passes, passes, strict=True):
            for (plan, sources), nodes, _ in launches:
                step: Any = plan
                if (first := nodes[0]).form == "paste":
                    step = plan, first.detail.function, first.operands[0].index, self._has_spare_array(first)
                steps.append((step, sources, tuple([x.index for x in nodes])))
            steps += [(x.detail.function, (x.operands[0].index,), (x.index,)) for x in each.nodes if x.form == "view"]
        return Shortcut(steps + last[0], last[1], self.is_tuple)

    def _has_spare_array(self, paste: Node) -> bool:
        """Whether nothing else reads the array that it changes."""
        base = paste.operands[0]
        is_own = (base.is_fused or base.form == "paste") and base.index >= self.graph.first
        return is_own and self._users[base] == [paste] and base not in self._outputs

    def run(self, state: list[Any], out: Any = None, req: str = "write") -> Any:
        outs, settings = outputs_from(out, len(self.results), req), current()
        cut, passes, stores, is_batched, rows = self._itinerary(state, outs, req, settings)
        if is_batched:
            batch = batches.Batch(settings)
            launch, flush = batch.launch, batch.flush
        else:
            launch, flush = lambda plan, inputs, outputs: plan.launch(inputs, outputs, settings), lambda: None
        for index, dtype in self.graph.integers:
            dtype.type(state[index])  # raises before any pass has warned
        in_order: Any = zip(cut.passes, passes, cut.dropped, strict=True)
        if rows:
            in_order = [
                (each, launches, ()) for i, (each, launches, _) in enumerate(in_order) if i not in rows[0].passes
            ]
        for each, launches, dropped in in_order:
            first = each.nodes[0]
            if first.form in ("late", "view", "paste"):
                flush()
            if first.form == "late":
                numbers = [state[x.index] for x in first.operands]
                state[first.index] = first.detail(*[x[()] if type(x) is np.ndarray else x for x in numbers])
            elif first.form == "view":
                state[first.index] = first.detail.function(state[first.operands[0].index])
            elif first.form == "paste":
                (((plan, sources), _, _),) = launches
                base = state[first.operands[0].index]
                state[first.index] = base if self._has_spare_array(first) else base.copy("K")
                plan.fill([state[index] for index in sources], [first.detail.function(state[first.index])], settings)
            for (plan, sources), nodes, _ in launches if first.form != "paste" else ():
                arrays: list[Any] = [None] * len(plan.output_dtypes)
                launch(plan, [state[index] for index in sources], arrays)
                for position, node in enumerate(nodes):
                    state[node.index] = arrays[node.detail.position if node.form == "reduce" else position]
            for index in dropped:
                state[index] = None
        if rows:
            (plan, places), arrays = rows, [*state, *outs]
            plan.run(arrays)
            state[:] = arrays[: len(state)]
            return tuple([arrays[place] for place in places]) if self.is_tuple else arrays[places[0]]
        is_exposed = is_batched and out is not None and any(may_overlap(x, each) for x in state for each in outs)
        if is_exposed or stores.runs_apart or self.graph.negative_exponents:
            flush()
        for count in self.graph.negative_exponents:
            guards.refuse_negative(-int(state[count.index]), None)
        results = stores.run(state, outs, req, launch, settings)
        flush()
        return tuple(results) if self.is_tuple else results[0]

    def explain(self, state: list[Any], out: Any = None, req: str = "write") -> Explanation:
        """It names what runs the first of the largest launches."""
        settings, dtype = current(), next((native(x.dtype) for x in self.results if x), None)
        _, passes, stores, *_ = self._itinerary(state, outputs_from(out, len(self.results), req), req, settings)
        launches = [(launch, shape) for each in passes for launch, _, shape in each]
        if not (launches := [*launches, *zip(stores.launches, stores.shapes, strict=True)]):
            return Explanation("generic", None, 1, dtype, "no array is computed")
        (plan, sources), shape = max(launches, key=lambda pair: math.prod(pair[1]))
        if all(state[index] is not None for index in sources):
            plan.check([state[index] for index in sources], [])
        found = plan.explain(math.prod(shape), settings)
        return found._replace(dtype=dtype, why=found.why + remark_on_rounding(self._nodes, settings))
