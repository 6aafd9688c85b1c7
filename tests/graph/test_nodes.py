import numpy as np
import pytest

from fastmath._core.errors import Unsupported
from fastmath._graph.graph import Graph
from fastmath._table import OPERATIONS

F4, F8, I4 = map(np.dtype, ("f4", "f8", "i4"))


def subtract(graph, a, b, dtype=F8):
    return graph.map(OPERATIONS["subtract"], [a, b], [dtype] * 3)[0]


def test_equal_steps_are_one_node_and_others_are_not():
    graph = Graph()
    a, b = graph.input(F8, 1), graph.input(F8, 2)
    difference = subtract(graph, a, b)
    assert subtract(graph, a, b) is difference
    assert len({a, b, difference, subtract(graph, b, a), subtract(graph, a, b, F4)}) == len(graph.nodes) == 5
    assert [node.index for node in graph.nodes] == [*range(5)]
    assert difference.ndim == 2


def test_constants_that_python_calls_equal_stay_apart():
    graph = Graph()
    numbers = [0, False, 0.0, -0.0, 0j, np.float32(0), np.float32(-0.0), np.int32(0), np.float64(0), float("nan")]
    nodes = [graph.constant(x) for x in numbers]
    assert len(set(nodes)) == len(numbers)
    assert [graph.constant(x) for x in numbers] == nodes


def test_the_results_of_one_step_have_their_own_dtypes_and_share_the_step():
    graph = Graph()
    x, y = graph.input(F4, 1), graph.input(F4, 1)
    fraction, exponent = graph.map(OPERATIONS["frexp"], [x], [F4, F4, I4])
    assert [fraction.dtype, exponent.dtype] == [each.dtype for each in np.frexp(np.ones(1, F4))]
    assert fraction.step == exponent.step != graph.map(OPERATIONS["frexp"], [y], [F4, F4, I4])[0].step


def test_a_cast_is_a_node_only_if_it_changes_something_and_warns_each_time_it_is_asked_for():
    graph = Graph()
    x = graph.input(F8, 1)
    assert graph.cast(x, F8) is x
    narrow = graph.cast(x, F4)
    assert graph.cast(x, F4) is narrow
    assert [report.name for report in graph.reports[narrow]] == ["cast", "cast"]
    assert graph.cast(graph.constant(1.0), F8).kind is F8  # no longer a Python number, which yields to any dtype
    with pytest.raises(Unsupported, match="imaginary"):
        graph.cast(graph.input(np.dtype(complex), 1), F8)


def test_a_graph_that_carries_on_shares_nodes_never_warns_and_leaves_the_first_alone():
    first = Graph()
    x = first.input(F8, 1)
    difference = subtract(first, x, x)
    second = Graph(first)
    assert subtract(second, x, x) is difference
    assert second.cast(difference, F4).index == len(first.nodes) == 2
    assert not second.reports
