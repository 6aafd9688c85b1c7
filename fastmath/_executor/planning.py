"""From a graph to its plan."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

from .._backends import selection
from .._core.cache import Cache
from .._core.dtypes import DType
from .._core.errors import Unsupported
from .._core.explanation import Explanation
from .._core.own_numpy import np
from .._core.settings import Settings
from .._graph import promotion
from .._graph.loop_graph import LoopGraph, graph_of_call
from .._graph.nodes import Cast
from .._passes.loops import Reports
from .._table import Operation
from . import exponents
from .explaining import remark_on_rounding
from .exponents import Check
from .fold_plans import FoldPlan
from .lowering import Lowering
from .plans import CpuPlan, MapPlan, Plan

PLANS: Cache[Plan] = Cache(128)


def plan_of(
    graph: LoopGraph,
    settings: Settings,
    on_device: bool = False,
    name: str = "fused",
    dtype: DType | None = None,
    check: Check | None = None,
    reports: Reports | None = None,
) -> Plan:
    """Raises Unsupported if a node has no loop. `dtype` is the result's, before any cast to `out`.

    Errors are reported under `name`, or else by `reports`.
    """
    if any(isinstance(x, Cast) and x.operands[0].dtype.kind == "c" != x.dtype.kind for x in graph.nodes):
        raise Unsupported("a cast discards imaginary parts")
    # A pass is only part of a call.
    of_rounding = remark_on_rounding(graph.nodes, settings) if reports is None else ""
    if on_device:
        from .gpu_fold_plans import GpuFoldPlan
        from .gpu_plans import GpuMapPlan

        explanation = Explanation("cuda", None, 1, dtype, "the arrays are CuPy's" + of_rounding)
        if graph.folding:
            return GpuFoldPlan(graph, settings, explanation, name)
        return GpuMapPlan(graph, settings, explanation, name, check)

    lowering = Lowering(graph, settings, may_compile=reports is not None)
    steps: Any = None if reports is None else [(*report, lowering.steps_of(nodes)) for report, nodes in reports]
    if not graph.folding:
        remark = ("; a generic loop adds the result to out" if graph.adds else "") + of_rounding
        explanation = _explanation(lowering.choices, dtype, remark)
        return _compilable(MapPlan(graph, explanation, lowering.program(), name, steps, check), lowering, settings)

    terms = [x.dtype for x in graph.elements]
    choice, loops = selection.select_fold(graph.folding.row, terms, graph.scans, settings)
    program = lowering.program(loops.cost * max(term.itemsize for term in terms))
    explanation = _explanation([*lowering.choices, choice], dtype, of_rounding)
    plan = FoldPlan(graph, explanation, program, steps, loops, lowering.elements)
    return _compilable(plan, lowering, settings)


def shared_plan(
    graph: LoopGraph, settings: Settings, on_device: bool = False, name: str = "fused", reports: Reports | None = None
) -> Plan:
    """The plan of this graph from the cache, or else a new one."""
    key = graph.key(), settings, on_device, name, reports
    return PLANS.get(key) or PLANS.put(key, plan_of(graph, settings, on_device, name, reports=reports))


def _compilable(plan: CpuPlan, lowering: Lowering, settings: Settings) -> Plan:
    exact = [step for step in lowering.steps if step.exact]
    if len(exact) > 1:
        plan.may_compile(lowering, 0 if settings.jit == "always" else len(exact))
    return plan


def _explanation(choices: Sequence[selection.Choice], dtype: DType | None, remark: str = "") -> Explanation:
    # Of several steps, the one furthest from our own kernels is the one to name.
    backend, isa, why = min(choices, key=lambda each: each.backend, default=("generic", None, "it only casts"))
    return Explanation(backend, isa, 1, dtype, why + remark)


def _check_mixed_inputs(row: Operation, loop: Sequence[DType]) -> None:
    """A loop of mixed dtypes is left to CuPy, which may not take them."""
    from .._backends.cuda import versions

    if len({dtype for dtype, code in zip(loop, row.codes, strict=True) if code == "T"}) > 1:
        versions.check_inputs(loop[: row.input_count])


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
        if on_device:
            _check_mixed_inputs(row, loop)
        promotion.require_loop(row, loop)
        graph = graph_of_call(row, kinds, loop, out_dtypes, sums)
        return plan_of(graph, settings, on_device, row.public_name, results[0], exponents.check_for(row, loop, kinds))
    except Unsupported as error:
        return Explanation("numpy", None, 1, results[0], f"{error}{', so NumPy passes it to CuPy' * on_device}")
