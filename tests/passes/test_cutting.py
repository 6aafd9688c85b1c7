"""Cutting a graph into passes. A fold ends one, and so does a step in Python on an array's result."""

import collections

import numpy as np

from fastmath._graph.graph import Graph, needed_for
from fastmath._graph.nodes import InPython
from fastmath._passes.cutting import MOST_RECOMPUTATIONS, Cut, really_computed
from fastmath._passes.outline import Outline
from fastmath._table import FOLDS, OPERATIONS

F8 = np.dtype(np.float64)


def apply(graph, name, *operands):
    return graph.map(OPERATIONS[name], operands, [F8] * (len(operands) + 1))[0]


def cut_of(graph, output):
    return Cut(Outline(graph, [output]), [(4,)] * len(graph.nodes), {})


def test_only_what_an_output_comes_from_is_needed_and_only_as_far_back_as_an_array():
    graph = Graph()
    x = graph.input(F8, 1)
    log, _, exp = (apply(graph, name, x) for name in ("log", "sin", "exp"))
    total = apply(graph, "add", exp, log)
    assert needed_for([total]) == [x, log, exp, total]
    assert needed_for([total], known={log}) == [exp, total]


def test_what_gives_only_its_shape_is_not_computed():
    graph = Graph()
    log, model = apply(graph, "log", graph.input(F8, 1)), apply(graph, "exp", graph.input(F8, 2))
    expanded = graph.expand(log, model)
    assert really_computed([log, model, expanded], [expanded]) == [log, expanded]


def test_a_shared_step_is_computed_again_and_reported_once():
    graph = Graph()
    log = apply(graph, "log", graph.input(F8, 1))
    graph.reduce(FOLDS["sum"], log)
    sine = apply(graph, "sin", log)
    cut = cut_of(graph, *graph.reduce(FOLDS["sum"], sine))
    assert [(each.steps, each.new_steps) for each in cut.passes] == [((log,), {log}), ((log, sine), {sine})]
    assert not cut.stored


def test_a_step_in_python_gets_its_operand_as_an_array():
    graph = Graph()
    log = apply(graph, "log", graph.input(F8))
    late = graph.add(InPython(F8, [log], abs))
    cut = cut_of(graph, late)
    assert [(each.nodes, each.steps) for each in cut.passes] == [((log,), (log,)), ((late,), ())]
    assert cut.stored == {log}


def test_the_work_of_a_long_chain_grows_only_with_its_length():
    graph = Graph()
    x = graph.input(F8, 1)
    for _ in range(60):
        x = apply(graph, "add", x, graph.reshape(apply(graph, "sin", x), (4,)))
    cut = cut_of(graph, x)
    visits = collections.Counter(node for each in cut.passes for node in each.steps)
    assert max(visits.values()) <= MOST_RECOMPUTATIONS + 1  # the last is the pass that stores it
    assert sum(len(each.new_steps) for each in cut.passes) == len(visits)
