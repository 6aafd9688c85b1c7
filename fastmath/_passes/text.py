"""Graphs and passes as text, for `explain`."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Mapping, Sequence

from .._core.dtypes import DType
from .._graph.graph import needed_for
from .._graph.loop_graph import LoopGraph
from .._graph.nodes import Leaf, Node
from .cutting import Pass


def names_of(results: Iterable[Node], others: Iterable[Node] = ()) -> dict[Node, str]:
    """A name for each node. The steps that lead to the results are numbered first."""
    names: dict[Node, str] = {}
    count = 0
    for node in dict.fromkeys((*needed_for(results), *others)):
        names[node] = node.name if isinstance(node, Leaf) else f"t{count}"
        count += not isinstance(node, Leaf)
    return names


def _name_of(dtype: DType) -> str:
    """Unlike `str`, this imports nothing, and so works while Python shuts down."""
    return dtype.type.__name__ if dtype.isnative else dtype.str


def _lines(nodes: Iterable[Node], names: Mapping[Node, str], remark: Callable[[Node], str] | None = None) -> list[str]:
    steps = {x: f"{names[x]} = {x.text([names[each] for each in x.operands])}" for x in nodes if x.operands}
    width = max(map(len, steps.values()), default=0)
    return [f"{text:<{width}}  # {_name_of(x.dtype)}{remark(x) if remark else ''}" for x, text in steps.items()]


def text_of_graph(results: Sequence[Node | None], names: Mapping[Node, str], remark: Callable[[Node], str]) -> str:
    returned = ", ".join("None" if x is None else names[x] for x in results)
    return "\n".join([*_lines(needed_for(filter(None, results)), names, remark), f"return {returned}"])


def text_of_passes(passes: Sequence[Pass], names: Mapping[Node, str]) -> str:
    lines = []
    for number, each in enumerate(passes):
        lines.append(f"pass {number} gives {', '.join(names[x] for x in each.nodes)}")
        own = [x for x in each.nodes if x not in each.elements]
        lines += [f"  {line}" for line in _lines([*each.steps, *own], names)]
    return "\n".join(lines)


def text_of_loop(graph: LoopGraph) -> str:
    names = names_of((), graph.nodes) | {x: f"x{x.index}" for x in graph.inputs}
    inputs = ", ".join(f"{names[x]}: {_name_of(x.dtype)}" for x in graph.inputs)
    lines = [*_lines(graph.nodes, names), f"return {', '.join(names[x] for x in graph.outputs)}"]
    return "\n  ".join([f"loop({inputs})", *lines])
