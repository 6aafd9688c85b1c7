"""From a graph to its plan."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from typing import Any

from .._backends import selection
from .._core.dtypes import FLOAT32, DType, computed_in, is_numeric, kernel_name
from .._core.errors import Unsupported
from .._core.explanation import Explanation
from .._core.own_numpy import np
from .._core.settings import Settings
from .._graph import promotion
from .._graph.nodes import Node
from .._graph.rewrites import LoopGraph, graph_of_call
from .._table import NAMED, Operation, can_round_correctly, row_for
from . import guards
from .fold_plans import FoldPlan
from .guards import Guard
from .lowering import Lowering
from .plans import CpuPlan, MapPlan, Plan


def plan_of(
    graph: LoopGraph,
    settings: Settings,
    on_device: bool = False,
    name: str = "fused",
    dtype: DType | None = None,
    guard: Guard | None = None,
    reports: Sequence[tuple[str, Any, frozenset[int]]] | None = None,
) -> Plan:
    """Raises Unsupported if a node has no loop. `dtype` is the result's, before any cast to `out`.

    Errors are reported under `name`, or else by `reports`, which are as a `Stage` has them.
    """
    if any(x.form == "copy" and x.operands[0].dtype.kind == "c" != x.dtype.kind for x in graph.nodes):
        raise Unsupported("a cast discards imaginary parts")
    # A stage is only part of a call.
    of_rounding = remark_on_rounding(graph.nodes, settings) if reports is None else ""
    if on_device:
        from .gpu_fold_plans import GpuFoldPlan
        from .gpu_plans import GpuMapPlan

        explanation = Explanation("cuda", None, 1, dtype, "the arrays are CuPy's" + of_rounding)
        if graph.folding:
            return GpuFoldPlan(graph, settings, explanation, name)
        return GpuMapPlan(graph, settings, explanation, name, guard)

    lowering = Lowering(graph, settings, may_compile=reports is not None)
    steps: Any = None if reports is None else [(*report, lowering.steps_of(nodes)) for *report, nodes in reports]
    if not graph.folding:
        remark = "; a generic loop adds the result to out" * graph.adds + of_rounding
        explanation = _explanation(lowering.choices, dtype, remark)
        return _compilable(MapPlan(graph, explanation, lowering.program(), name, steps, guard), lowering, settings)

    terms = [x.dtype for x in graph.elements]
    choice, loops = selection.select_fold(graph.folding.row, terms, graph.outputs[0].form == "scan", settings)
    program = lowering.program(loops.cost * max(term.itemsize for term in terms))
    explanation = _explanation([*lowering.choices, choice], dtype, of_rounding)
    plan = FoldPlan(graph, explanation, program, steps, loops, lowering.elements)
    return _compilable(plan, lowering, settings)


def _compilable(plan: CpuPlan, lowering: Lowering, settings: Settings) -> Plan:
    exact = [step for step in lowering.steps if step.exact]
    if len(exact) > 1:
        plan.may_compile(lowering, 0 if settings.jit == "always" else len(exact))
    return plan


def remark_on_rounding(nodes: Iterable[Node], settings: Settings) -> str:
    """Which functions `float32_accuracy` covers, if it is set, and which others can be off by more than a rounding."""
    if settings.float32_accuracy != "correct":
        return ""
    covered: dict[str, None] = {}
    left: dict[str, None] = {}
    for row, element in ((node.detail.row, node.detail.element) for node in nodes if node.form == "map"):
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


def _explanation(choices: Sequence[selection.Choice], dtype: DType | None, remark: str = "") -> Explanation:
    # Of several steps, the one furthest from our own kernels is the one to name.
    backend, isa, why = min(choices, key=lambda each: each.backend, default=("generic", None, "it only casts"))
    return Explanation(backend, isa, 1, dtype, why + remark)


def require_loop(row: Operation, loop: Sequence[DType], on_device: bool) -> None:
    if not all(map(is_numeric, loop)):
        raise Unsupported(f"fastmath has no loops for {loop[0]}")
    row = row_for(row, kernel_name(loop[row.element_position]))
    if len({dtype for dtype, code in zip(loop, row.codes, strict=True) if code == "T"}) > 1:
        if on_device:
            from .._backends.cuda import versions

            versions.check_inputs(loop[: row.input_count])
        raise Unsupported(f"{row.public_name} has no loop for {', '.join(map(str, loop[: row.input_count]))}")


def plan_of_call(
    row: Operation,
    inputs: Sequence[Any],
    outs: Sequence[Any],
    fixed: promotion.Signature | None,
    casting: Any,
    adds: bool,
    settings: Settings,
    on_device: bool,
) -> Plan | Explanation:
    """A plan, or the explanation of why the call goes to NumPy. `outs` has an array or None for each result."""
    kinds = [promotion.kind_of(operand) for operand in inputs]
    out_dtypes = [None if out is None else out.dtype for out in outs]
    promoted_with = [None] * len(outs) if adds else out_dtypes
    loop = promotion.promote(row, kinds[: row.input_count], promoted_with, fixed, casting, settings.default_float)
    results = loop[row.input_count :]
    pairs = zip(out_dtypes, results, strict=True) if adds else ()
    sums = [np.add.resolve_dtypes((out, result, out), casting=casting)[-1] for out, result in pairs]
    try:
        require_loop(row, loop, on_device)
        graph = graph_of_call(row, kinds, loop, out_dtypes, sums)
        return plan_of(graph, settings, on_device, row.public_name, results[0], guards.for_call(row, loop, kinds))
    except Unsupported as error:
        return Explanation("numpy", None, 1, results[0], f"{error}{', so NumPy passes it to CuPy' * on_device}")
