"""Cuts a trace into passes over memory. Shapes have no say in this."""

from __future__ import annotations

import collections
from collections.abc import Container, Iterable, Sequence
from typing import NamedTuple

from .trace import Value

#: A pass computes again what earlier ones did, as often as this. Then the value gets an array, so that the time of
#: a long body with many reductions grows only with its length.
MOST_RECOMPUTATIONS = 6


class Pass(NamedTuple):
    #: One reduction, reshape or late step, or else fused values that get arrays.
    values: tuple[Value, ...]
    #: The fused values that it needs, in the trace's order.
    steps: tuple[Value, ...]
    #: Those that no earlier pass computes, and so whose errors it reports.
    new_steps: frozenset[Value]


def needed_for(outputs: Iterable[Value], known: Container[Value] | None = None) -> list[Value]:
    """These values and what they come from, in the trace's order.

    With `known`, it is just the fused values, as far back as those that have arrays.
    """
    found, waiting = set(), list(outputs)
    while waiting:
        value = waiting.pop()
        if value not in found and (known is None or (value.is_fused and value not in known)):
            found.add(value)
            waiting += value.operands
    return sorted(found, key=lambda value: value.index)


def computed_from(value: Value) -> tuple[Value, ...]:
    """The model of an `expand` gives only a shape."""
    return value.operands[:1] if value.form == "expand" else value.operands


def really_computed(steps: Sequence[Value], outputs: Iterable[Value]) -> list[Value]:
    wanted = set(outputs)
    for value in reversed(steps):
        wanted.update(computed_from(value) if value in wanted else ())
    return [value for value in steps if value in wanted]


class Passes:
    """What runs before the results are stored."""

    def __init__(self, ends: Sequence[Value], users: dict[Value, list[Value]], outputs: Container[Value]) -> None:
        """Each of `ends` takes a pass of its own. `outputs` are the values that are needed after the last."""
        self.in_order: list[Pass] = []
        #: The fused values that have arrays after the last pass, and those that any pass computes.
        self.stored: set[Value] = set()
        self.computed: set[Value] = set()
        self._visits: collections.Counter[Value] = collections.Counter()
        for end in ends:
            steps = needed_for(end.operands, self.stored)
            if end.form == "late":
                self._store([x for x in end.operands if x.is_fused and x not in self.stored])
            elif tired := {value for value in steps if self._visits[value] >= MOST_RECOMPUTATIONS}:
                self._store([x for x in steps if x in tired and (x in outputs or not tired.issuperset(users[x]))])
            self._add([end], end.operands)

    def _add(self, values: Sequence[Value], outputs: Sequence[Value]) -> None:
        steps = needed_for(outputs, self.stored)
        new = frozenset(x for x in really_computed(steps, outputs) if x not in self.computed)
        self.in_order.append(Pass(tuple(values), tuple(steps), new))
        self.computed |= new
        self._visits.update(steps)

    def _store(self, values: Sequence[Value]) -> None:
        if values:
            self._add(values, values)
            self.stored.update(values)
