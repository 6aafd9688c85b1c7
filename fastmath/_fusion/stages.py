"""Values of a trace that are computed together, in one launch: as one graph and one plan."""

from __future__ import annotations

import functools
from collections.abc import Container, Sequence
from typing import Any, NamedTuple

import numpy as np

from .._dtypes import BOOL, DType, native
from .._graph import Graph, Node
from .._table import OPERATIONS
from .._wrapper import planning, settings
from .passes import computed_from, really_computed
from .trace import Trace, Value

#: A constant is an input, so that a new one needs no new plan. But a GPU's kernel has little room for arguments.
_MOST_INPUTS_WITH_CONSTANTS_ON_DEVICE = 24


class Stage(NamedTuple):
    plan: Any
    #: For each of the plan's inputs, the index of its value.
    sources: tuple[int, ...]


def _is_plain(number: Any) -> bool:
    """Such as an exponent of 2 or 1/2, from which a GPU's compiler makes a shorter kernel."""
    return type(number) in (int, float) and 0 < number <= 4 and number % 0.5 == 0


def _read_as(value: Value, user: Value | None, position: int) -> DType:
    """A Python scalar is converted straight to the dtype that its user computes in."""
    if isinstance(value.kind, np.dtype) or user is None or user.form == "expand":
        return value.dtype
    return user.detail[1][position] if user.form == "call" else user.dtype


class _Builder:
    def __init__(
        self, trace: Trace, steps: Sequence[Value], outputs: Sequence[Value], totals: list[DType], on_device: bool
    ) -> None:
        # The model of an `expand` is not computed. Its arrays are inputs all the same, for their shapes.
        inside = set(steps)
        arrays = {x for value in steps for x in value.operands if x not in inside and x.ndim}
        steps = really_computed(steps, outputs)
        reads = [(value, value.dtype) for value in (*sorted(arrays, key=lambda x: x.index), *outputs)]
        reads += [(x, _read_as(x, value, i)) for value in steps for i, x in enumerate(computed_from(value))]
        reads = list(dict.fromkeys(read for read in reads if read[0] not in inside))

        constants = [read for read in reads if read[0].form == "constant" and read[0].is_scalar and on_device]
        is_crowded = len(reads) > _MOST_INPUTS_WITH_CONSTANTS_ON_DEVICE
        built_in = dict.fromkeys(read for read in constants if is_crowded or _is_plain(trace.examples[read[0].index]))
        self.inputs = [read for read in reads if read not in built_in]
        self.graph = Graph([dtype for _, dtype in self.inputs] + totals)
        self._nodes = {read: index for index, read in enumerate(self.inputs)}
        for value, dtype in built_in:
            self._nodes[value, dtype] = self.graph.constant(np.array(trace.examples[value.index], dtype))
        #: The nodes that make up each value, whose errors are its errors.
        self.parts: dict[Value, frozenset[int]] = {}
        for value in steps:
            self._add(value)

    def node(self, value: Value, user: Value | None = None, position: int = 0) -> int:
        return self._nodes[value, _read_as(value, user, position)]

    def _add(self, value: Value) -> None:
        arguments = [self.node(operand, value, position) for position, operand in enumerate(computed_from(value))]
        if value.form == "call":
            result = self.graph.apply(value.detail[0], arguments, value.detail[1])
        else:
            result = self.graph.cast(arguments[0], value.dtype)
        self._nodes[value, value.dtype] = result
        self.parts[value] = self.between(arguments, result)

    def between(self, arguments: Sequence[int], result: int) -> frozenset[int]:
        if result in arguments:
            return frozenset()
        return frozenset({result}).union(
            *(self.between(arguments, each) for each in self.graph.nodes[result].arguments)
        )

    def stored(self, node: int, dtype: DType) -> int:
        """An output is always the result of a step."""
        node = self.graph.cast(node, dtype)
        if node >= self.graph.input_count:
            return node
        copy = OPERATIONS["absolute" if dtype == BOOL else "positive"]
        return self.graph.cast(self.graph.apply(copy, [node], [native(dtype)] * 2), dtype)


@functools.lru_cache(maxsize=256)
def _plan(
    nodes: tuple[Node, ...], outputs: tuple[int, ...], reports: Any, dtype: DType, adds: bool, on_device: bool, _: int
) -> Any:
    """A body that is traced at every call finds its plan here. The last argument stands for the options."""
    graph = Graph([node.dtype for node in nodes if node.kind == "input"])
    graph.nodes, graph.outputs = list(nodes), list(outputs)
    return planning.plan_graph(graph, "fused", dtype, adds, None, settings.current(), on_device, reports)


def build(
    trace: Trace,
    steps: Sequence[Value],
    reported: Container[Value],
    outputs: Sequence[Value],
    out_dtypes: Sequence[DType | None],
    adds: bool,
    on_device: bool,
) -> Stage:
    """Raises Unsupported if a step has no loop. Outputs beyond `out_dtypes` are computed only to warn."""
    totals = [dtype for dtype in out_dtypes if dtype is not None] if adds else []
    builder = _Builder(trace, steps, outputs, totals, on_device)
    reports = [
        (*report, nodes)
        for value, nodes in builder.parts.items()
        if value in reported
        for report in trace.reports.get(value, ())
    ]
    graph = builder.graph
    for position, (value, out) in enumerate(zip(outputs, out_dtypes, strict=False)):
        node = result = builder.node(value)
        if adds:
            total = len(builder.inputs) + position
            result = graph.accumulate(total, node, np.add.resolve_dtypes((out, value.dtype, out))[-1])
        elif out is not None and not np.can_cast(value.dtype, out, "same_kind"):
            raise TypeError(f"Cannot cast the result from {value.dtype!r} to {out!r} with casting rule 'same_kind'")
        graph.outputs.append(builder.stored(result, native(value.dtype) if out is None else out))
        # As in an unfused call, what goes wrong on the way to `out` is reported under the last function's name.
        if out is not None and not trace.first:
            name = trace.reports[value][-1].name if value in trace.reports else "cast"
            reports.append((name, (), builder.between([node], graph.outputs[-1])))

    key = tuple(graph.nodes), tuple(graph.outputs), tuple(reports), native(outputs[0].dtype)
    plan = _plan(*key, adds, on_device, settings.current().plan_key)
    return Stage(plan, tuple(value.index for value, _ in builder.inputs))
