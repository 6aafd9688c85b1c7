"""Turns a graph into a program: a loop for each node, and a tile of scratch memory for each value."""

from __future__ import annotations

import itertools
from collections.abc import Iterable, Sequence

from .._backends import Loop, Unsupported, selection, simd
from .._dtypes import FLOAT32, DType, kernel_name
from .._graph import Graph, Node
from .fastmath_core import Program


class Lowering:
    """Builds a program step by step. Values are numbered: first the inputs, then each step's result."""

    def __init__(self, graph: Graph, backend: str, isa: str | None) -> None:
        selection.require(backend, isa)
        self.selections: list[selection.Selection] = []
        self._graph, self._backend, self._isa = graph, backend, isa
        self._widest = isa or simd.available()[0]
        self._added = {graph.before_casts(node.arguments[1]) for node in graph.nodes if node.kind == "accumulate"}
        self._dtypes = [node.dtype for node in graph.nodes[: graph.input_count]]
        self._steps: list[tuple[Loop, Sequence[int]]] = []
        self._value_of_node = list(range(graph.input_count))
        for node in graph.nodes[graph.input_count :]:
            self._value_of_node.append(self._lower(node, [self._value_of_node[index] for index in node.arguments]))

    def steps_of(self, nodes: Iterable[int]) -> list[int]:
        """Each node's steps follow those of the node before it."""
        first, values = self._graph.input_count, self._value_of_node
        return [step - first for node in nodes for step in range(values[node - 1] + 1 if node else 0, values[node] + 1)]

    def program(self, reduction: Loop | None = None) -> Program:
        """With a `reduction`, the graph's outputs are that loop's inputs, and nothing is stored."""
        outputs = [self._value_of_node[index] for index in self._graph.outputs]
        if reduction:
            self._step(reduction, outputs, self._dtypes[outputs[0]])
            outputs = []
        slots = self._slots(outputs)
        values = [(dtype.itemsize, dtype.alignment, slot) for dtype, slot in zip(self._dtypes, slots, strict=True)]
        return Program(values, self._graph.input_count, self._steps, outputs)

    def _step(self, loop: Loop, inputs: Sequence[int], dtype: DType) -> int:
        self._steps.append((loop, inputs))
        self._dtypes.append(dtype)
        return len(self._dtypes) - 1

    def _lower(self, node: Node, inputs: list[int]) -> int:
        if node.kind == "cast":
            return self._cast(inputs[0], node.dtype)
        if node.kind == "apply":
            return self._apply(node, inputs)

        from .._backends.generic import conversions, loops

        if node.kind == "constant":
            return self._step(loops.constant_loop(node.value), [], node.dtype)
        loop = (
            conversions.swap_loop(node.dtype)
            if node.kind == "swap"
            else loops.accumulate_loop(node.dtype, self._widest)
        )
        return self._step(loop, inputs, node.dtype)

    def _apply(self, node: Node, inputs: list[int]) -> int:
        assert node.operation is not None
        dtype = self._graph.loop_dtype(node)
        overwrites = len(self._value_of_node) not in self._added
        chosen = selection.select(node.operation, dtype, self._backend, self._isa, overwrites)
        if chosen is None:
            raise Unsupported(f"{node.operation.name} has no loop for {dtype}")
        self.selections.append(chosen)
        if chosen.dtype == dtype:
            return self._step(chosen.loop, inputs, node.dtype)
        widened = [self._cast(value, chosen.dtype) for value in inputs]
        return self._cast(self._step(chosen.loop, widened, chosen.dtype), node.dtype)

    def _cast(self, value: int, dtype: DType) -> int:
        # A cast is the same on every backend, so the best instruction set does it where it can.
        source = self._dtypes[value]
        loop = simd.cast_loop(kernel_name(source), kernel_name(dtype), self._widest)
        if loop:
            return self._step(loop, [value], dtype)

        from .._backends.generic import conversions

        if kernel_name(dtype) == "f16":
            return self._cast(self._step(conversions.narrow_to_odd_loop(), [value], FLOAT32), dtype)
        return self._step(conversions.cast_loop(source, dtype), [value], dtype)

    def _slots(self, outputs: Sequence[int]) -> list[int]:
        """A result's slot is free again after its last use. An input keeps its own, which may outlast a tile."""
        first_result = self._graph.input_count
        last_use = {value: index for index, (_, inputs) in enumerate(self._steps) for value in inputs}
        last_use |= dict.fromkeys(outputs, -1)
        slots, unused = list(range(first_result)), itertools.count(first_result)
        free: list[int] = []
        for index, (_, inputs) in enumerate(self._steps):
            done = sorted({v for v in inputs if last_use[v] == index and v >= first_result})
            # A loop may write over an input whose elements are as large as its result's.
            size = self._dtypes[first_result + index].itemsize
            free += [slots[value] for value in done if self._dtypes[value].itemsize == size]
            slots.append(free.pop() if free else next(unused))
            free += [slots[value] for value in done if self._dtypes[value].itemsize != size]
        return slots
