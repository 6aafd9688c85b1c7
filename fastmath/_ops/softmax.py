"""SciPy's softmax family, as nodes. Each takes the greatest term from the rest, so that no exponential overflows."""

from __future__ import annotations

from typing import Any

from .._core.dtypes import FLOAT32, FLOAT64, DType, computed_in, is_float, native, text_of
from .._core.errors import Unsupported
from .._core.own_numpy import np
from .._graph.graph import Graph
from .._graph.nodes import Node
from .._table import FOLDS


def _in_floats(graph: Graph, x: Node, result: DType) -> Node:
    if computed_in(result) not in (FLOAT32, FLOAT64):
        raise Unsupported(f"the softmax family takes real numbers of at most 64 bits, not {text_of(x.dtype)}")
    return graph.cast(x, computed_in(result))


def _dtype_of_exp(x: Node) -> DType:
    return np.exp.resolve_dtypes((native(x.dtype), None))[-1]


def _shift(graph: Graph, x: Node, axis: Any, **details: Any) -> Node:
    """The greatest term. It changes no result, so it has no gradient."""
    return graph.reduce(FOLDS["max"], x, axis, True, is_constant=True, **details)[0]


def _finite(graph: Graph, x: Node) -> Node:
    return graph.step("nan_to_num", x.dtype, x, 0, 0, 0)


def _log_of_total(graph: Graph, x: Node, shift: Node, axis: Any) -> Node:
    """The greatest term is 1, which is taken off before the sum is rounded."""
    terms = graph.step("exp_of_difference", x.dtype, x, shift)
    (excess,) = graph.reduce(FOLDS["sum"], terms, axis, True, initial=-1.0, if_empty=-1.0)
    return graph.step("log1p", x.dtype, excess)


def _weighted(graph: Graph, a: Node, b: Node, axis: Any) -> tuple[Node, Node]:
    """``b * exp(a - shift)``, and a shift that leaves the greatest of those near 1, whatever the weights."""
    dtype, limit = a.dtype, 0.9 * np.log(np.finfo(a.dtype).max)
    is_hidden = graph.step("equal", dtype, b, 0)
    size = graph.step("clip", dtype, graph.step("log", dtype, graph.step("absolute", dtype, b)), -limit, limit)
    logarithms = graph.step("where", dtype, is_hidden, -np.inf, graph.step("add", dtype, a, size))
    shift = _finite(graph, _shift(graph, logarithms, axis, if_empty=0.0))
    # A weight of 0 hides even an infinite term, but has the gradient of a finite one.
    is_finite = graph.step("less", dtype, graph.step("subtract", dtype, a, shift), limit)
    a = graph.step("where", dtype, is_hidden, graph.step("where", dtype, is_finite, a, -np.inf), a)
    return graph.step("multiply", dtype, b, graph.step("exp_of_difference", dtype, a, shift)), shift


def _as_array(graph: Graph, x: Node, axis: Any, keepdims: bool) -> Node:
    """Computes a value whose axes have been reduced already, once for each result."""
    return graph.reduce(FOLDS["max"], x, axis, keepdims)[0]


def softmax(graph: Graph, x: Node, axis: Any = None) -> Node:
    result = _dtype_of_exp(x)
    x = _in_floats(graph, x, result)
    terms = graph.reported(graph.step("exp_of_difference", x.dtype, x, _shift(graph, x, axis)), "softmax")
    (total,) = graph.reduce(FOLDS["sum"], terms, axis, True)
    return graph.cast(graph.step("divide", x.dtype, terms, total), result)


def log_softmax(graph: Graph, x: Node, axis: Any = None) -> Node:
    result = _dtype_of_exp(x)
    x = _in_floats(graph, x, result)
    shift = _finite(graph, _shift(graph, x, axis))
    logarithm = _as_array(graph, _log_of_total(graph, x, shift, axis), axis, True)
    y = graph.step("subtract", x.dtype, graph.step("subtract", x.dtype, x, shift), logarithm)
    return graph.cast(graph.reported(y, "log_softmax"), result)


def logsumexp(
    graph: Graph, a: Node, axis: Any = None, b: Any = None, keepdims: bool = False, return_sign: bool = False
) -> Node | tuple[Node, Node]:
    result = np.result_type(*[x.kind() if isinstance(x.kind, type) else x.dtype for x in (a, b) if x is not None])
    result = result if is_float(result) or result.kind == "c" else FLOAT64
    a = _in_floats(graph, a if a.ndim else graph.reshape(a, (1,)), result)
    dtype = a.dtype
    if b is None:
        shift = _finite(graph, _shift(graph, a, axis, if_empty=0.0))
        logarithm = _log_of_total(graph, a, shift, axis)
    else:
        terms, shift = _weighted(graph, a, b, axis)
        (total,) = graph.reduce(FOLDS["sum"], terms, axis, True)
        logarithm = graph.step("log", dtype, graph.step("absolute", dtype, total) if return_sign else total)

    def finished(x: Node) -> Node:
        return graph.cast(_as_array(graph, x, axis, keepdims), result)

    y = finished(graph.step("add", dtype, shift, logarithm))
    if not return_sign:
        return y
    return y, finished(graph.step("sign", dtype, graph.step("exp", dtype, logarithm) if b is None else total))
