"""Graphs and plans, apart from any public function."""

from fastmath._core import settings
from fastmath._executor.fastmath_core import Program
from fastmath._executor.lowering import Lowering
from fastmath._executor.planning import plan_of
from fastmath._executor.plans import MapPlan
from fastmath._graph import promotion
from fastmath._graph.loop_graph import LoopGraph, graph_of_call


def settings_for(backend="simd", isa=None):
    return settings.DEFAULTS.changed({"backend": backend, "isa": isa})


def graph_of_row(row, element, adds=False):
    """Its inputs are the row's, and then its parameters."""
    loop = promotion.loop_of(row, element)
    results = loop[row.input_count :]
    kinds = promotion.with_parameters(row, loop)[: -row.result_count]
    return graph_of_call(row, kinds, loop, results, results if adds else ())


def graph_of_cast(source, target):
    graph = LoopGraph([source])
    graph.store(graph.inputs[0], target)
    return graph


def engines_of(graph, backend="simd", isa=None):
    return [choice[:2] for choice in Lowering(graph, settings_for(backend, isa)).choices]


def _callable(plan):
    def call(*inputs, out=None):
        outputs = [None] * len(plan.output_dtypes) if out is None else list(out)
        for x, dtype in zip((*inputs, *outputs), plan.input_dtypes + plan.output_dtypes, strict=True):
            assert getattr(x, "dtype", dtype) == dtype
        plan.launch(list(inputs), outputs, settings.current())
        return outputs

    call.plan = plan
    return call


def runner_of(graph, backend="simd", isa=None):
    """A function from the graph's inputs, and a list `out`, to the list of its outputs."""
    return _callable(plan_of(graph, settings_for(backend, isa), name="test"))


def runner_of_loop(loop, dtype):
    program = Program([(dtype.itemsize, dtype.alignment, slot) for slot in (0, 1)], 1, [(loop, [0])], [1])
    return _callable(MapPlan(graph_of_cast(dtype, dtype), None, program, "test"))
