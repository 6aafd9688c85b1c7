"""Rewrites one pass as the graph of a loop, which is the form that a backend takes."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any, NamedTuple

from .._core.dtypes import DType
from .._core.own_numpy import np
from .._graph.graph import Graph, Report
from .._graph.loop_graph import LoopGraph
from .._graph.nodes import Constant, Folded, Map, Node
from .cutting import Pass, really_computed

#: A constant is an input, so that a new one needs no new plan. But a GPU's kernel has little room for arguments.
_MOST_INPUTS_WITH_CONSTANTS_ON_DEVICE = 24

#: Each call that may warn, and the indices of the nodes whose errors are its errors.
Reports = tuple[tuple[Report, frozenset[int]], ...]


class PassLoop(NamedTuple):
    graph: LoopGraph
    #: For each of its inputs, the index of that node in the graph that it was cut from.
    sources: tuple[int, ...]
    reports: Reports


def _is_plain(number: Any) -> bool:
    """Whether it is a constant such as 2 or 1/2, from which a GPU's compiler makes a shorter kernel."""
    return type(number) in (int, float) and 0 < number <= 4 and number % 0.5 == 0


def _read_as(node: Node, user: Node | None, position: int) -> DType:
    """A Python scalar is converted straight to the dtype that its user computes in."""
    if isinstance(node.kind, np.dtype) or user is None:
        return node.dtype
    return user.dtypes[position] if isinstance(user, Map) else user.dtype


def _between(arguments: Sequence[Node], result: Node) -> frozenset[int]:
    if result in arguments:
        return frozenset()
    return frozenset({result.index}).union(*(_between(arguments, each) for each in result.operands))


class _Rewriter:
    def __init__(
        self, whole: Graph, steps: Sequence[Node], outputs: Sequence[Node], totals: list[DType], on_device: bool
    ) -> None:
        # What gives an `Expand` only its shape is not computed. Its arrays are inputs all the same.
        inside = set(steps)
        arrays = {x for node in steps for x in node.operands if x not in inside and x.ndim}
        steps = really_computed(steps, outputs)
        reads = [(node, node.dtype) for node in (*sorted(arrays, key=lambda x: x.index), *outputs)]
        reads += [(x, _read_as(x, node, i)) for node in steps for i, x in enumerate(node.sources)]
        reads = list(dict.fromkeys(read for read in reads if read[0] not in inside))

        constants = [read for read in reads if isinstance(read[0], Constant) and read[0].is_scalar and on_device]
        is_crowded = len(reads) > _MOST_INPUTS_WITH_CONSTANTS_ON_DEVICE
        built_in = dict.fromkeys(read for read in constants if is_crowded or _is_plain(whole.examples[read[0].index]))
        reads = [read for read in reads if read not in built_in]
        self.sources = tuple(node.index for node, _ in reads)
        self.graph = LoopGraph([dtype for _, dtype in reads] + totals, bool(totals))
        self._rewritten = dict(zip(reads, self.graph.inputs, strict=False))
        for node, dtype in built_in:
            self._rewritten[node, dtype] = self.graph.constant(np.array(whole.examples[node.index], dtype)[()])
        #: What each node has become. Their errors are its errors.
        self.parts: dict[Node, frozenset[int]] = {}
        for node in steps:
            self._add(node)

    def rewritten(self, node: Node, user: Node | None = None, position: int = 0) -> Node:
        return self._rewritten[node, _read_as(node, user, position)]

    def _add(self, node: Node) -> None:
        arguments = [self.rewritten(operand, node, position) for position, operand in enumerate(node.sources)]
        if isinstance(node, Map):
            result = self.graph.apply(node.row, arguments, node.dtypes)[node.position]
        else:
            result = self.graph.convert(arguments[0], node.dtype)
        self._rewritten[node, node.dtype] = result
        self.parts[node] = _between(arguments, result)


def _merged(reports: Sequence[tuple[Report, frozenset[int]]]) -> Reports:
    """A region's update warns once, as NumPy's does, of its arithmetic and its cast together."""
    merged: dict[Report | int, tuple[Report, frozenset[int]]] = {}
    for position, (report, nodes) in enumerate(reports):
        key = report if report.line else position
        merged[key] = report, nodes.union(merged[key][1]) if key in merged else nodes
    return tuple(merged.values())


def loop_of(whole: Graph, work: Pass, out_dtypes: Sequence[DType | None], adds: bool, on_device: bool) -> PassLoop:
    """The loop stores an element for each of `out_dtypes`. Any others are a fold's terms, or only warn."""
    totals = [dtype for dtype in out_dtypes if dtype is not None] if adds else []
    rewriter = _Rewriter(whole, work.steps, work.elements, totals, on_device)
    graph, parts = rewriter.graph, rewriter.parts
    reports = [(report, parts[x]) for x in parts if x in work.new_steps for report in whole.reports.get(x, ())]
    if not out_dtypes and isinstance(fold := work.nodes[0], Folded):
        graph.fold(type(fold), fold.folding, [rewriter.rewritten(term) for term in work.elements])
    for position, (node, out) in enumerate(zip(work.elements, out_dtypes, strict=False)):
        computed = result = rewriter.rewritten(node)
        if adds:
            total = graph.inputs[len(rewriter.sources) + position]
            result = graph.added(total, computed, np.add.resolve_dtypes((out, node.dtype, out))[-1])
        elif out is not None and not np.can_cast(node.dtype, out, "same_kind"):
            raise TypeError(f"Cannot cast the result from {node.dtype!r} to {out!r} with casting rule 'same_kind'")
        stored = graph.store(result, node.dtype if out is None else out)
        # As in an unfused call, what goes wrong on the way to `out` is reported under the last function's name.
        if out is not None and not whole.first:
            last = whole.reports.get(node, [Report("cast", ())])[-1]
            reports.append((last._replace(error_state=()), _between([computed], stored)))
    return PassLoop(graph, rewriter.sources, _merged(reports))
