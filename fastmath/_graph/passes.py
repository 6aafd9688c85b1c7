"""Cuts a graph into passes over memory."""

from __future__ import annotations

import collections
import itertools
from collections.abc import Container, Iterable, Mapping, Sequence
from typing import NamedTuple

from .._core.layouts import Shape
from .nodes import Node

#: A pass computes again what earlier ones did, as often as this. Then the node gets an array, so that the time of
#: a long graph with many reductions grows only with its length.
MOST_RECOMPUTATIONS = 6


class Pass(NamedTuple):
    #: The results of one fold, a view, a paste or a late step, or else fused nodes that get arrays.
    nodes: tuple[Node, ...]
    #: The fused nodes that it needs, in the graph's order.
    steps: tuple[Node, ...]
    #: Those that no earlier pass computes, and so whose errors it reports.
    new_steps: frozenset[Node]


def needed_for(outputs: Iterable[Node], known: Container[Node] | None = None) -> list[Node]:
    """These nodes and what they come from, in the graph's order.

    With `known`, it is just the fused nodes, as far back as those that have arrays.
    """
    found, waiting = set(), list(outputs)
    while waiting:
        node = waiting.pop()
        if node not in found and (known is None or (node.is_fused and node not in known)):
            found.add(node)
            waiting += node.operands
    return sorted(found, key=lambda node: node.index)


def really_computed(steps: Sequence[Node], outputs: Iterable[Node]) -> list[Node]:
    wanted = set(outputs)
    for node in reversed(steps):
        wanted.update(node.sources if node in wanted else ())
    return [node for node in steps if node in wanted]


class Passes:
    """What runs before the results are stored."""

    def __init__(
        self,
        ends: Sequence[Node],
        users: dict[Node, list[Node]],
        outputs: Sequence[Node],
        smaller: Mapping[Node, Shape],
    ) -> None:
        """Each step of `ends` takes a pass of its own. `outputs` are the nodes that are needed after the last.

        The `smaller` get arrays, a shape at a time in their order, before anything reads them.
        """
        self.in_order: list[Pass] = []
        #: The fused nodes that have arrays after the last pass, and those that any pass computes.
        self.stored: set[Node] = set()
        self.computed: set[Node] = set()
        self._visits: collections.Counter[Node] = collections.Counter()
        is_output = set(outputs)
        for _, together in itertools.groupby(ends, lambda x: x.step if x.form == "reduce" else x):
            end, *siblings = together
            self._store_smaller(end.operands, smaller)
            steps = needed_for(end.operands, self.stored)
            if tired := {node for node in steps if self._visits[node] >= MOST_RECOMPUTATIONS}:
                self._store([x for x in steps if x in tired and (x in is_output or not tired.issuperset(users[x]))])
            # The others are computed in its own pass.
            read_whole = end.operands if end.form in ("late", "view") else end.operands[: end.form == "paste"]
            self._store([x for x in dict.fromkeys(read_whole) if x.is_fused and x not in self.stored])
            self._add([end, *siblings], end.operands)
        self._store_smaller(outputs, smaller)

    def _store_smaller(self, readers: Sequence[Node], smaller: Mapping[Node, Shape]) -> None:
        due = [x for x in needed_for(readers, self.stored) if x in smaller] if smaller else []
        for shape in dict.fromkeys(smaller.values()):
            self._store([x for x in due if smaller[x] == shape])

    def _add(self, nodes: Sequence[Node], outputs: Sequence[Node]) -> None:
        steps = needed_for(outputs, self.stored)
        new = frozenset(x for x in really_computed(steps, outputs) if x not in self.computed)
        self.in_order.append(Pass(tuple(nodes), tuple(steps), new))
        self.computed |= new
        self._visits.update(steps)

    def _store(self, nodes: Sequence[Node]) -> None:
        if nodes:
            self._add(nodes, nodes)
            self.stored.update(nodes)
