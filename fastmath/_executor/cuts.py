"""A graph cut into passes, and the launches of those."""

from __future__ import annotations

import functools
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

from .._core.layouts import Shape
from .._core.settings import Settings
from .._graph.nodes import Graph, Node
from .._graph.passes import Passes, needed_for, really_computed
from .._graph.stages import Stage, stage_of
from . import planning
from .stores import Group, Launch

MOST_KEPT = 64

#: A body that is traced at every call finds its plans here.
plan_of = functools.lru_cache(maxsize=256)(planning.plan_of)


class Target(NamedTuple):
    """What the plans are for."""

    settings: Settings
    on_device: bool

    def launch_of(self, stage: Stage) -> Launch:
        return Launch(plan_of(stage.graph, self.settings, self.on_device, reports=stage.reports), stage.sources)


class Cut:
    def __init__(
        self,
        graph: Graph,
        ends: Sequence[Node],
        users: dict[Node, list[Node]],
        outputs: Sequence[Node],
        smaller: Mapping[Node, Shape],
    ) -> None:
        """The arguments are those of `Passes`."""
        self._graph, self._passes = graph, Passes(ends, users, outputs, smaller)
        self.passes = self._passes.in_order
        #: For each pass, the fused nodes whose arrays nothing reads after it.
        self.dropped = self._last_uses(outputs)
        self._launches: dict[Any, Any] = {}

    def _last_uses(self, outputs: Sequence[Node]) -> list[list[int]]:
        last: dict[Node, int] = {}
        for position, each in enumerate(self.passes):
            last |= {x: position for node in (*each.nodes, *each.steps) for x in node.operands}
        for node in (*outputs, *(x for step in needed_for(outputs, self._passes.stored) for x in step.operands)):
            last.pop(node, None)
        dropped: list[list[int]] = [[] for _ in self.passes]
        for node in self._passes.stored.intersection(last):
            dropped[last[node]].append(node.index)
        return dropped

    def launch_of_pass(self, position: int, nodes: Sequence[Node], target: Target) -> Launch:
        """For those of a pass's nodes that have one shape. That of a paste computes the value to be pasted."""
        key = position, *nodes, target
        if (found := self._launches.get(key)) is None:
            each, fold = self.passes[position], nodes[0] if nodes[0].form in ("reduce", "scan") else None
            computed = nodes if nodes[0].is_fused else nodes[0].operands[nodes[0].form == "paste" :]
            known = {x for step in each.steps for x in step.operands}.union(computed).difference(each.steps)
            steps, out_dtypes = needed_for(computed, known), [] if fold else [None] * len(computed)
            stage = stage_of(self._graph, steps, each.new_steps, computed, out_dtypes, False, target.on_device, fold)
            found = self._launches[key] = target.launch_of(stage)
        return found

    def last_launches(self, groups: tuple[Group, ...], target: Target) -> list[Launch]:
        if (found := self._launches.get((groups, target))) is None:
            found, computed = [], set(self._passes.computed)
            for nodes, out_dtypes, adds, unused in groups:
                outputs = (*nodes, *unused)
                steps = needed_for(outputs, self._passes.stored)
                new = {node for node in really_computed(steps, outputs) if node not in computed}
                stage = stage_of(self._graph, steps, new, outputs, out_dtypes, adds, target.on_device)
                found.append(target.launch_of(stage))
                computed |= new
            if len(self._launches) >= MOST_KEPT * (1 + len(self.passes)):
                self._launches.clear()
            self._launches[groups, target] = found
        return found
