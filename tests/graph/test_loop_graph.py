"""The form that a backend takes, in which every conversion is a node of its own."""

import numpy as np
import pytest
from support import assert_same_bits
from support.plans import graph_of_cast, graph_of_row, runner_of

from fastmath._graph.loop_graph import graph_of_call
from fastmath._table import OPERATIONS

F2, F4, F8, I4, I8 = map(np.dtype, ("f2", "f4", "f8", "i4", "i8"))


def steps(graph):
    return [(x.name, x.dtype) for x in graph.nodes if x.operands]


@pytest.mark.parametrize(
    ("source", "target", "through"),
    [(F8, F2, []), (F2, F8, [F4]), (I4, F2, [F4]), (F4.newbyteorder(), F8.newbyteorder(), [F4, F8]), (F4, F4, [])],
    ids=str,
)
def test_a_cast_is_cut_into_conversions_that_a_backend_has(source, target, through):
    graph = graph_of_cast(source, target)
    assert steps(graph) == [("cast", dtype) for dtype in (*through, target)]
    # Rounded to float32 first, the second would be a tie in float16.
    x = np.array([-3, 1 + 2.0**-11 + 2.0**-40]).astype(source)
    assert_same_bits(runner_of(graph)(x)[0], x.astype(target))


def test_halves_are_computed_in_float32_unless_the_row_has_a_kernel_for_them():
    assert steps(graph_of_row(OPERATIONS["sqrt"], F2)) == [("cast", F4), ("sqrt", F4), ("cast", F2)]
    assert steps(graph_of_row(OPERATIONS["signbit"], F2)) == [("signbit", np.bool_)]
    assert steps(graph_of_row(OPERATIONS["frexp"], F2)) == [("cast", F4), ("frexp", F4), ("frexp", I4), ("cast", F2)]


def test_a_wide_exponent_saturates_where_a_cast_would_wrap():
    graph = graph_of_call(OPERATIONS["ldexp"], [F8, I8], [F8, I8, F8])
    with np.errstate(all="ignore"):
        assert runner_of(graph)(np.ones(3), np.array([2**32, 3, -(2**32)]))[0].tolist() == [np.inf, 8, 0]


def test_each_result_is_added_to_its_own_out():
    x, outs = np.array([2.75, -1.5]), [np.full(2, 10, F4), np.full(2, 20, F8)]
    graph = graph_of_call(OPERATIONS["modf"], [F8], [F8] * 3, [F4, F8], [F8, F8])
    assert (graph.input_dtypes, graph.output_dtypes) == ([F8], [F4, F8])
    runner_of(graph)(x, out=outs)
    assert [out.tolist() for out in outs] == [[10.75, 9.5], [22, 19]]


def test_graphs_have_equal_keys_just_where_one_plan_serves_both():
    def graphs():
        rows = [graph_of_row(OPERATIONS[name], dtype) for name in ("fmin", "fmax") for dtype in (F4, F8)]
        added = graph_of_row(OPERATIONS["fmin"], F4, adds=True)
        return [x.key() for x in (*rows, added, graph_of_cast(F4, F8), graph_of_cast(F4.newbyteorder(), F8))]

    assert len({*graphs(), *graphs()}) == len(graphs())
    assert [graphs().index(graph) for graph in graphs()] == [*range(len(graphs()))]
