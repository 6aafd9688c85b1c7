"""A trace as text, for `explain`."""

from __future__ import annotations

from collections.abc import Sequence

from .._backends import selection
from .._core import settings
from .._core.dtypes import computed_in, kernel_name
from .._graph.nodes import Graph, Node
from .._graph.passes import needed_for
from .._table import row_for

_FOLDS = ("reduce", "scan")


def _where(node: Node, on_device: bool) -> str:
    if node.form != "map" or on_device:
        return " in Python" if node.form in ("scalar", "late") else ", in a pass of its own" * (node.form in _FOLDS)
    element = node.detail.element
    row = row_for(node.detail.row, kernel_name(element))
    element = element if kernel_name(element) in row.dtypes else computed_in(element)
    if element.kind == "b" and row.promotes_like:
        return ""
    return f" on {selection.select(row, element, settings.current())[0].choice.backend}"


def _call(node: Node, operands: list[str]) -> str:
    if node.form == "view":
        return f"{operands[0]}{node.detail}"
    if node.form == "paste":
        return f"{operands[0]}, with {node.detail} = {operands[1]}"
    if node.form == "copy":
        return f"{('cast', 'expand')[len(operands) - 1]}({', '.join(operands)})"
    if node.form in _FOLDS:
        name = node.detail.row.name if node.form == "reduce" else f"running_{node.detail.row.name}"
        return f"{name}({', '.join(operands + [f'axis={node.detail.axis}'] * (node.detail.axis is not None))})"
    row = node.detail.row
    name = row.name if node.form == "map" else node.detail.function.__name__
    return f"{name}({', '.join(operands)})" + f"[{node.detail.position}]" * bool(row and row.result_count > 1)


def listing(trace: Graph, results: Sequence[Node | None], on_device: bool) -> str:
    names: dict[Node | None, str] = {None: "None"}
    steps: list[tuple[str, Node]] = []
    for node in needed_for(filter(None, results)):
        if node.form == "input":
            names[node] = node.detail
        elif node.form == "constant":
            names[node] = str(trace.examples[node.index]) if node.is_scalar else f"<{node.dtype} array>"
        else:
            names[node] = f"t{len(steps)}"
            steps.append((f"{names[node]} = {_call(node, [names[x] for x in node.operands])}", node))
    width = max((len(text) for text, _ in steps), default=0)
    lines = [f"{text:<{width}}  # {node.dtype}{_where(node, on_device)}" for text, node in steps]
    return "\n".join([*lines, f"return {', '.join(names[node] for node in results)}"])
