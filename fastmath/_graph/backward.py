"""Reverse-mode gradients. The graph of a gradient carries on from the graph that it is of."""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple

from .._core.dtypes import computed_in, is_float, native
from .._core.layouts import Shape
from .._table import FOLDS, Operation
from .graph import Graph
from .nodes import Folded, Input, Node, Reduce


class Term(NamedTuple):
    """A part of a gradient."""

    gradient: Node
    #: Whether it has come through a choice, where a zero stands for a branch that was not chosen.
    is_gated: bool


class Backward:
    """Adds the gradients to `graph`, for inputs of given shapes. A subclass evaluates the table's derivatives.

    A value's gradient is kept as terms, one for each shape that the value was broadcast to. Each term is summed down
    only when it reaches an array that exists, so everything on the way stays in one pass.
    """

    def __init__(self, graph: Graph, shapes: Sequence[Shape], wanted: Sequence[bool]) -> None:
        """`wanted` says which of the inputs need a gradient."""
        self.graph, self.shapes = graph, shapes
        #: The first node of each shape.
        self.models: dict[Shape, Node] = {}
        #: The nodes that need a gradient.
        self.varying: set[Node] = set()
        self._forward = graph.nodes[: graph.first]
        self._terms: dict[Node, dict[Shape, Term]] = {}
        for node in self._forward:
            self.models.setdefault(shapes[node.index], node)
            varies = wanted[node.index] if isinstance(node, Input) else self.varying.intersection(node.sources)
            if varies and is_float(node.dtype) and not (isinstance(node, Reduce) and node.folding.is_constant):
                self.varying.add(node)

    def through_row(self, node: Node, row: Operation | None) -> None:
        raise NotImplementedError

    def through_fold(self, node: Folded) -> None:
        raise NotImplementedError

    def add(self, a: Node, b: Node) -> Node:
        raise NotImplementedError

    def terms_of(self, node: Node) -> dict[Shape, Term]:
        return self._terms.get(node, {})

    def send(self, node: Node, shape: Shape, gradient: Node, is_gated: bool) -> None:
        if node in self.varying:
            terms = self._terms.setdefault(node, {})
            if earlier := terms.get(shape):
                gradient, is_gated = self.add(earlier.gradient, gradient), earlier.is_gated or is_gated
            terms[shape] = Term(gradient, is_gated)

    def whole(self, node: Node) -> Term:
        """The gradient in the node's own shape. Some must have reached it."""
        shape, terms = self.shapes[node.index], self._terms[node]
        first, *others = (self._summed_down(term.gradient, wide, shape) for wide, term in terms.items())
        for part in others:
            first = self.add(first, part)
        return Term(first, any(term.is_gated for term in terms.values()))

    def _summed_down(self, gradient: Node, wide: Shape, shape: Shape) -> Node:
        part = self.graph.expand(gradient, self.models[wide]) if wide else gradient
        if wide == shape:
            return part
        padded = (1,) * (len(wide) - len(shape)) + shape
        axes = tuple(axis for axis, length in enumerate(wide) if padded[axis] != length)
        return self.graph.reshape(self.graph.reduce(FOLDS["sum"], part, axes, True)[0], shape)

    def gradients(self, results: Sequence[Node], seeds: Sequence[Node | None]) -> list[Node | None]:
        """One for each input of the forward graph, given that of each of its results."""
        for result, seed in zip(results, seeds, strict=True):
            if result in self.varying and seed is not None:
                gradient = self.graph.cast(seed, computed_in(native(result.dtype)))
                self.send(result, self.shapes[result.index], gradient, False)
        for node in reversed(self._forward):
            if node in self._terms:
                node.send_back(self)
        return [self._gradient_of(x) if x in self.varying else None for x in self._forward if isinstance(x, Input)]

    def _gradient_of(self, node: Node) -> Node:
        dtype = native(node.dtype)
        if node not in self._terms:
            return self.graph.expand(self.graph.constant(dtype.type(0)), node)
        return self.graph.cast(self.whole(node).gradient, dtype)
