"""Nodes of a graph that are computed together, rewritten as one launch."""

from __future__ import annotations

from collections.abc import Container, Sequence
from typing import Any, NamedTuple

from .._core.dtypes import DType
from .._core.own_numpy import np
from .nodes import ErrorState, Graph, Node
from .passes import really_computed
from .rewrites import LoopGraph

#: A constant is an input, so that a new one needs no new plan. But a GPU's kernel has little room for arguments.
_MOST_INPUTS_WITH_CONSTANTS_ON_DEVICE = 24

#: A name, an error state, and the indices of the nodes whose errors are reported under them.
Reports = tuple[tuple[str, ErrorState, frozenset[int]], ...]


class Stage(NamedTuple):
    graph: LoopGraph
    #: For each of its inputs, the index of that node in the graph that it was cut from.
    sources: tuple[int, ...]
    reports: Reports


def _is_plain(number: Any) -> bool:
    """Such as an exponent of 2 or 1/2, from which a GPU's compiler makes a shorter kernel."""
    return type(number) in (int, float) and 0 < number <= 4 and number % 0.5 == 0


def _read_as(node: Node, user: Node | None, position: int) -> DType:
    """A Python scalar is converted straight to the dtype that its user computes in."""
    if isinstance(node.kind, np.dtype) or user is None:
        return node.dtype
    return user.detail.dtypes[position] if user.form == "map" else user.dtype


def _between(arguments: Sequence[Node], result: Node) -> frozenset[int]:
    if result in arguments:
        return frozenset()
    return frozenset({result.index}).union(*(_between(arguments, each) for each in result.operands))


class _Builder:
    def __init__(
        self, whole: Graph, steps: Sequence[Node], outputs: Sequence[Node], totals: list[DType], on_device: bool
    ) -> None:
        # What gives a copy only its shape is not computed. Its arrays are inputs all the same.
        inside = set(steps)
        arrays = {x for node in steps for x in node.operands if x not in inside and x.ndim}
        steps = really_computed(steps, outputs)
        reads = [(node, node.dtype) for node in (*sorted(arrays, key=lambda x: x.index), *outputs)]
        reads += [(x, _read_as(x, node, i)) for node in steps for i, x in enumerate(node.sources)]
        reads = list(dict.fromkeys(read for read in reads if read[0] not in inside))

        constants = [read for read in reads if read[0].form == "constant" and read[0].is_scalar and on_device]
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
        if node.form == "map":
            result = self.graph.apply(node.detail.row, arguments, node.detail.dtypes)[node.detail.position]
        else:
            result = self.graph.convert(arguments[0], node.dtype)
        self._rewritten[node, node.dtype] = result
        self.parts[node] = _between(arguments, result)


def stage_of(
    whole: Graph,
    steps: Sequence[Node],
    reported: Container[Node],
    outputs: Sequence[Node],
    out_dtypes: Sequence[DType | None],
    adds: bool,
    on_device: bool,
    fold: Node | None = None,
) -> Stage:
    """Outputs beyond `out_dtypes` are computed only to warn. With a `fold`, the outputs are its terms."""
    totals = [dtype for dtype in out_dtypes if dtype is not None] if adds else []
    builder = _Builder(whole, steps, outputs, totals, on_device)
    reports = [
        (*report, parts)
        for node, parts in builder.parts.items()
        if node in reported
        for report in whole.reports.get(node, ())
    ]
    graph = builder.graph
    if fold:
        graph.fold(fold.form, fold.detail, [builder.rewritten(term) for term in outputs])
    for position, (node, out) in enumerate(zip(outputs, out_dtypes, strict=False)):
        computed = result = builder.rewritten(node)
        if adds:
            total = graph.inputs[len(builder.sources) + position]
            result = graph.added(total, computed, np.add.resolve_dtypes((out, node.dtype, out))[-1])
        elif out is not None and not np.can_cast(node.dtype, out, "same_kind"):
            raise TypeError(f"Cannot cast the result from {node.dtype!r} to {out!r} with casting rule 'same_kind'")
        stored = graph.store(result, node.dtype if out is None else out)
        # As in an unfused call, what goes wrong on the way to `out` is reported under the last function's name.
        if out is not None and not whole.first:
            name = whole.reports[node][-1].name if node in whole.reports else "cast"
            reports.append((name, (), _between([computed], stored)))
    return Stage(graph, builder.sources, tuple(reports))
