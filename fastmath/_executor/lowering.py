"""Turns a graph into a program: a loop for each node, and a tile of scratch memory for each value."""

from __future__ import annotations

import itertools
from collections.abc import Hashable, Iterable, Sequence

import numpy as np

from .._backends import Loop, selection, simd
from .._core.dtypes import FLOAT32, DType, kernel_name
from .._core.settings import Settings
from .._graph.nodes import Node
from .._graph.rewrites import LoopGraph
from .._table import OPERATIONS
from .fastmath_core import Program


def _before_copies(node: Node) -> Node:
    return _before_copies(node.operands[0]) if node.form == "copy" else node


class Lowering:
    """Builds a program step by step. Values are numbered: first the inputs, then each step's results."""

    def __init__(self, graph: LoopGraph, settings: Settings) -> None:
        selection.require(settings)
        self.choices: list[selection.Choice] = []
        self._graph, self._settings, self._widest = graph, settings, selection.isa_of(settings)
        self._added = {_before_copies(node.operands[1]) for node in graph.nodes if node.form == "add"}
        self._dtypes = [node.dtype for node in graph.inputs]
        self._steps: list[tuple[Loop, Sequence[int]]] = []
        self._values = {node: node.index for node in graph.inputs}
        self._steps_of_node: dict[int, range] = {}
        made: dict[Hashable, tuple[list[int], range]] = {}
        for node in graph.nodes[len(graph.inputs) : len(graph.nodes) - len(graph.outputs) * bool(graph.folding)]:
            step, position = (node.step, node.detail.position) if node.form == "map" else (node, 0)
            if step not in made:
                first = len(self._steps)
                made[step] = self._lower(node, [self._values[x] for x in node.operands]), range(first, len(self._steps))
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
        slots = self._slots(outputs)
        values = [(dtype.itemsize, dtype.alignment, slot) for dtype, slot in zip(self._dtypes, slots, strict=True)]
        return Program(values, input_count, self._steps, outputs, cost_of_fold)

    def _step(self, loop: Loop, inputs: Sequence[int], *dtypes: DType) -> int:
        """Returns the value of its first result."""
        self._steps.append((loop, inputs))
        self._dtypes += dtypes
        return len(self._dtypes) - len(dtypes)

    def _lower(self, node: Node, inputs: list[int]) -> list[int]:
        if node.form == "map":
            return self._map(node, inputs)
        source = node.operands[0].dtype if node.form == "copy" else None
        if source is not None and source != node.dtype and source.isnative and node.dtype.isnative:
            return [self._cast(inputs[0], node.dtype)]
        if source is not None and source == node.dtype and source.itemsize <= 8 and source.alignment == source.itemsize:
            (chosen,) = selection.select(OPERATIONS["positive"], np.dtype(f"u{source.itemsize}"), self._settings)
            self.choices.append(chosen.choice)
            return [self._step(chosen.loop, inputs, node.dtype)]

        from .._backends.generic import conversions, loops

        if source is not None:
            loop = loops.copy_loop(source.itemsize) if source == node.dtype else conversions.swap_loop(node.dtype)
        elif node.form == "constant":
            loop = loops.constant_loop(node.detail)
        else:
            loop = loops.accumulate_loop(node.dtype, self._widest)
        return [self._step(loop, inputs, node.dtype)]

    def _map(self, node: Node, inputs: list[int]) -> list[int]:
        element, results = node.detail.element, list(node.detail.dtypes[len(inputs) :])
        values: list[int] = []
        for choice, loop, computed in selection.select(
            node.detail.row, element, self._settings, node not in self._added
        ):
            self.choices.append(choice)
            wanted = results[len(values) : len(values) + loop.output_count]
            read = [self._cast(x, computed) if self._dtypes[x] == element else x for x in inputs]
            first = self._step(loop, read, *[computed if dtype == element else dtype for dtype in wanted])
            values += [self._cast(first + i, dtype) for i, dtype in enumerate(wanted)]
        return values

    def _cast(self, value: int, dtype: DType) -> int:
        # A cast is the same on every backend, so the best instruction set does it where it can.
        source = self._dtypes[value]
        if source == dtype:
            return value
        loop = simd.cast_loop(kernel_name(source), kernel_name(dtype), self._widest)
        if loop:
            return self._step(loop, [value], dtype)

        from .._backends.generic import conversions

        if kernel_name(dtype) == "f16":
            return self._cast(self._step(conversions.narrow_to_odd_loop(), [value], FLOAT32), dtype)
        return self._step(conversions.cast_loop(source, dtype), [value], dtype)

    def _slots(self, outputs: Sequence[int]) -> list[int]:
        """A result's slot is free again after its last use. An input keeps its own, which may outlast a tile."""
        first_result = len(self._graph.inputs)
        last_use = {value: index for index, (_, inputs) in enumerate(self._steps) for value in inputs}
        last_use |= dict.fromkeys(outputs, -1)
        slots, unused = list(range(first_result)), itertools.count(first_result)
        free: list[int] = []
        for index, (loop, inputs) in enumerate(self._steps):
            done = sorted({v for v in inputs if last_use[v] == index and v >= first_result})
            results = range(len(slots), len(slots) + loop.output_count)
            # A loop may write over an input whose elements are as large as each of its results'.
            sizes = {self._dtypes[value].itemsize for value in results}
            free += [slots[value] for value in done if {self._dtypes[value].itemsize} == sizes]
            slots += [free.pop() if free else next(unused) for _ in results]
            free += [slots[value] for value in done if {self._dtypes[value].itemsize} != sizes]
            free += [slots[value] for value in results if value not in last_use]
        return slots
