"""What `explain` says of a plan and of a whole computation."""

from __future__ import annotations

import math
from collections.abc import Iterable, Sequence
from functools import partial
from typing import TYPE_CHECKING, Any

from .._backends import selection
from .._core.dtypes import FLOAT32, computed_in, kernel_name, native
from .._core.explanation import Explanation, Pass, Stages
from .._core.layouts import Shape
from .._core.settings import Settings
from .._graph.loop_graph import LoopGraph
from .._graph.nodes import Folded, InPython, Map, Node
from .._passes import text
from .._table import NAMED, can_round_correctly, row_for

if TYPE_CHECKING:
    from .._passes.outline import Outline
    from .assembly import Assembly


def remark_on_rounding(nodes: Iterable[Node], settings: Settings) -> str:
    """Which functions `float32_accuracy` covers, if it is set, and which others can be off by more than a rounding."""
    if settings.float32_accuracy != "correct":
        return ""
    covered: dict[str, None] = {}
    left: dict[str, None] = {}
    for row, element in ((node.row, node.element) for node in nodes if isinstance(node, Map)):
        listed_row = NAMED.get(row.name, row)
        if selection.rounds_correctly(row, element, settings):
            covered[row.public_name] = None
        elif can_round_correctly(listed_row) and computed_in(element) != FLOAT32:
            left[f"{row.public_name} of {element}"] = None
        elif listed_row.correct or row.name == "exp_of_difference":
            left["the softmax family"] = None
        elif row.is_approximate or row.error_in_words:
            left[row.public_name] = None
    listed = {"correctly rounded": covered, "not covered by float32_accuracy": left}
    remark = "".join(f"; {title}: {', '.join(names)}" for title, names in listed.items() if names)
    return remark or "; float32_accuracy changes nothing here"


def with_pass(explanation: Explanation, graph: LoopGraph, size: int) -> Explanation:
    """A plan's explanation, with its one pass and its loop."""
    kind = "scan" if graph.scans else "reduce" if graph.folding else "map"
    steps = tuple(x.name for x in graph.nodes if x.operands and not x.position)
    only = Pass(kind, size, steps, explanation.backend, explanation.threads)
    return explanation._replace(passes=(only,), stages=Stages(loops=text.text_of_loop(graph)))


def _where(settings: Settings, on_device: bool, node: Node) -> str:
    if isinstance(node, InPython):
        return " in Python"
    if isinstance(node, Folded):
        return ", in a pass of its own"
    if not isinstance(node, Map) or on_device:
        return ""
    row = row_for(node.row, kernel_name(node.element))
    element = node.element if kernel_name(node.element) in row.dtypes else computed_in(node.element)
    if element.kind == "b" and row.promotes_like:
        return ""
    return f" on {selection.select(row, element, settings)[0].choice.backend}"


def _stages(outline: Outline, assembly: Assembly, of_launches: Sequence[Explanation], settings: Settings) -> Stages:
    names = text.names_of(filter(None, outline.results), outline.graph.nodes)
    places: dict[int | None, str] = {x.index: name for x, name in names.items()}
    others = [*(f"result{i}" for i in range(len(outline.results))), "spare"]
    places.update([(None, "_"), *enumerate(others, len(outline.graph.nodes))])
    on_device = any(x.backend == "cuda" for x in of_launches)
    returned = ", ".join("None" if x is None else places[x] for x in assembly.results)
    return Stages(
        graph=text.text_of_graph(outline.results, names, partial(_where, settings, on_device)),
        passes=text.text_of_passes(assembly.passes, names),
        loops="\n".join(x.stages.loops.replace("loop", f"loop{i}", 1) for i, x in enumerate(of_launches)),
        executable="\n".join([*(x.text(places) for x in assembly.instructions), f"return {returned}"]),
    )


def explain(
    outline: Outline,
    assembly: Assembly,
    shapes: Sequence[Shape],
    state: Sequence[Any],
    outs: Sequence[Any],
    settings: Settings,
) -> Explanation:
    """It names what runs the first of the largest launches."""
    dtype = next((native(x.dtype) for x in outline.results if x), None)
    of_launches = [x.plan.explain(math.prod(x.shape(shapes, outs)), settings) for x in assembly.launches]
    stages = _stages(outline, assembly, of_launches, settings)
    if not of_launches:
        return Explanation("generic", None, 1, dtype, "no array is computed", stages=stages)
    launch, found = max(zip(assembly.launches, of_launches, strict=True), key=lambda pair: pair[1].passes[0].size)
    if all(state[index] is not None for index in launch.sources):
        launch.plan.check([state[index] for index in launch.sources], [])
    why, passes = found.why + remark_on_rounding(outline.nodes, settings), tuple(x.passes[0] for x in of_launches)
    return found._replace(dtype=dtype, why=why, passes=passes, stages=stages)
