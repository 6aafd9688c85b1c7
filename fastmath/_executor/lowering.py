"""Turns a graph into a program: a loop for each node, and a tile of scratch memory for each value."""

from __future__ import annotations

import itertools
from collections.abc import Hashable, Iterable, Sequence
from typing import NamedTuple

from .._backends import Loop, selection, simd
from .._backends.generic import conversions, loops
from .._backends.jit import elements as exact_steps
from .._core.dtypes import FLOAT32, DType, is_half, kernel_name, part_of
from .._core.own_numpy import np
from .._core.settings import Settings
from .._graph.loop_graph import LoopGraph, graph_of_call
from .._graph.nodes import AddToOut, Cast, Constant, Map, Node
from .._table import OPERATIONS, Operation
from .fastmath_core import Program


def _before_casts(node: Node) -> Node:
    return _before_casts(node.operands[0]) if isinstance(node, Cast) else node


class Step(NamedTuple):
    """One use of a loop."""

    loop: Loop
    inputs: Sequence[int]
    results: range
    #: Its name to the compiler of runs, if that has it.
    exact: str | None


def program_of_row(row: Operation, dtypes: Sequence[DType], settings: Settings) -> Program:
    """That of a call with one result, on real numbers. Most are one loop, which is made far sooner with no graph."""
    element = dtypes[row.element_position]
    chosen = [] if is_half(element) else selection.select(row, element, settings)
    if [x.dtype for x in chosen] != [element]:
        return Lowering(graph_of_call(row, dtypes[:-1], dtypes), settings).program()
    values, count = [(x.itemsize, x.alignment, slot) for slot, x in enumerate(dtypes)], len(dtypes) - 1
    return Program(values, count, [(chosen[0].loop, range(count))], [count], 0)


class Lowering:
    """Builds a program step by step. Values are numbered: first the inputs, then each step's results."""

    def __init__(self, graph: LoopGraph, settings: Settings, may_compile: bool = False) -> None:
        self._may_compile = may_compile and settings.jit != "never" and not selection.why_generic(settings)
        selection.require(settings)
        self.choices: list[selection.Choice] = []
        self._graph, self._settings, self.isa = graph, settings, selection.isa_of(settings)
        self._added = {_before_casts(node.operands[1]) for node in graph.nodes if isinstance(node, AddToOut)}
        self.dtypes = [node.dtype for node in graph.inputs]
        self.steps: list[Step] = []
        self._values = {node: node.index for node in graph.inputs}
        self._selected: dict[Hashable, list[selection.Selection]] = {}
        self._steps_of_node: dict[int, range] = {}
        made: dict[Hashable, tuple[list[int], range]] = {}
        for node in (x for x in graph.nodes if x.is_elementwise or isinstance(x, Constant)):
            step, position = node.step, node.position
            if step not in made:
                first = len(self.steps)
                made[step] = self._lower(node, [self._values[x] for x in node.operands]), range(first, len(self.steps))
            self._values[node], self._steps_of_node[node.index] = made[step][0][position], made[step][1]

    @property
    def elements(self) -> list[int]:
        """The values of the graph's outputs, or of its fold's terms."""
        return [self._values[node] for node in self._graph.elements]

    def steps_of(self, nodes: Iterable[int]) -> list[int]:
        return [step for index in nodes for step in self._steps_of_node.get(index, ())]

    def program(self, cost_of_fold: int = 0) -> Program:
        input_count = len(self._graph.inputs)
        outputs = [value for value in self.elements if value >= input_count]
        slots = self.slots(range(len(self.steps)))
        values = [(dtype.itemsize, dtype.alignment, slot) for dtype, slot in zip(self.dtypes, slots, strict=True)]
        return Program(values, input_count, [step[:2] for step in self.steps], outputs, cost_of_fold)

    def _step(self, loop: Loop, inputs: Sequence[int], *dtypes: DType, name: str = "") -> int:
        """Returns the value of its first result."""
        is_exact = (
            name and self._may_compile and exact_steps.has(name, tuple([self.dtypes[x] for x in inputs]), dtypes[0])
        )
        results = range(len(self.dtypes), len(self.dtypes) + len(dtypes))
        self.steps.append(Step(loop, inputs, results, name if is_exact else None))
        self.dtypes += dtypes
        return results[0]

    def _lower(self, node: Node, inputs: list[int]) -> list[int]:
        if isinstance(node, Map):
            return self._map(node, inputs)
        source = node.operands[0].dtype if isinstance(node, Cast) else None
        if source is not None and source != node.dtype and source.isnative and node.dtype.isnative:
            return [self._cast(inputs[0], node.dtype)]
        if source is not None and source == node.dtype and source.itemsize <= 8 and source.alignment == source.itemsize:
            (chosen,) = selection.select(OPERATIONS["positive"], np.dtype(f"u{source.itemsize}"), self._settings)
            self.choices.append(chosen.choice)
            return [self._step(chosen.loop, inputs, node.dtype, name="positive")]

        if source is not None:
            loop = loops.copy_loop(source.itemsize) if source == node.dtype else conversions.swap_loop(node.dtype)
        elif isinstance(node, Constant):
            loop = loops.constant_loop(node.value.tobytes())
        else:
            loop = loops.accumulate_loop(node.dtype, self.isa)
        return [self._step(loop, inputs, node.dtype, name="add" if isinstance(node, AddToOut) else "")]

    def _map(self, node: Map, inputs: list[int]) -> list[int]:
        element, results = node.element, list(node.dtypes[len(inputs) :])
        values: list[int] = []
        key = node.row, element, node not in self._added
        if key not in self._selected:
            self._selected[key] = selection.select(node.row, element, self._settings, key[2])
        for choice, loop, computed in self._selected[key]:
            self.choices.append(choice)
            wanted = results[len(values) : len(values) + loop.output_count]
            read = [self._cast(x, computed) if self.dtypes[x] == element else x for x in inputs]
            name = node.row.name if choice.backend == "simd" else ""
            first = self._step(loop, read, *[computed if dtype == element else dtype for dtype in wanted], name=name)
            values += [self._cast(first + i, dtype) for i, dtype in enumerate(wanted)]
        return values

    def _cast(self, value: int, dtype: DType) -> int:
        # A cast is the same on every backend, so the best instruction set does it where it can.
        source = self.dtypes[value]
        if source == dtype:
            return value
        loop = simd.cast_loop(kernel_name(source), kernel_name(dtype), self.isa)
        if loop:
            return self._step(loop, [value], dtype, name="cast")
        if dtype.kind == "c" and source.kind in "biu":
            return self._cast(self._cast(value, part_of(dtype)), dtype)
        if is_half(source):
            return self._cast(self._cast(value, FLOAT32), dtype)
        if is_half(dtype):
            return self._cast(self._step(simd.narrow_to_odd_loop(self.isa), [value], FLOAT32), dtype)

        return self._step(conversions.cast_loop(source, dtype), [value], dtype)

    def slots(self, order: Sequence[int], runs: Iterable[range] = ()) -> list[int]:
        """A result's slot is free again after its last use. An input keeps its own, which may outlast a tile.

        `runs` are places in `order`. What a run reads from before it must outlast it, since it may have to be repeated.
        """
        first_result, steps = len(self._graph.inputs), [self.steps[index] for index in order]
        last_use = {value: place for place, step in enumerate(steps) for value in step.inputs}
        for run in runs:
            read = {x for place in run for x in steps[place].inputs}.difference(
                steps[place].results[0] for place in run
            )
            last_use |= {value: run.stop for value in read if last_use[value] < run.stop}
        last_use |= dict.fromkeys(self.elements, len(steps))
        ending: dict[int, list[int]] = {}
        for value, place in sorted(last_use.items()):
            if value >= first_result:
                ending.setdefault(place, []).append(value)
        slots, unused = list(range(len(self.dtypes))), itertools.count(first_result)
        free: list[int] = []
        for place, step in enumerate(steps):
            # A loop may write over an input whose elements are as large as each of its results'.
            done, sizes = ending.get(place, ()), {self.dtypes[value].itemsize for value in step.results}
            free += [slots[value] for value in done if {self.dtypes[value].itemsize} == sizes]
            for value in step.results:
                slots[value] = free.pop() if free else next(unused)
            free += [slots[value] for value in done if {self.dtypes[value].itemsize} != sizes]
            free += [slots[value] for value in step.results if value not in last_use]
        return slots
