"""`einsum` as products and an exact sum. Any other form of it raises Unsupported, and is NumPy's."""

from __future__ import annotations

import functools
import re
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

from .._core.dtypes import FLOAT32, FLOAT64
from .._core.errors import Unsupported
from .._core.own_numpy import np
from .._graph.graph import Graph
from .._graph.nodes import Cast, Node
from .._graph.views import Viewing
from .._table import FOLDS

if TYPE_CHECKING:
    from .builder import Builder

_TERM = re.compile(r"([A-Za-z]*)(\.\.\.)?([A-Za-z]*)")
_MOST_AXES = 16


def _labels_of(term: str, dots: Sequence[str], ndim: int | None) -> list[str]:
    """`dots` are the labels for the axes that an ellipsis stands for. An operand has the last of them."""
    if not (found := _TERM.fullmatch(term)):
        raise Unsupported("a term of einsum is not letters around an ellipsis")
    count = len(dots) if ndim is None else ndim - len(found[1] + found[3])
    labels = [*found[1], *dots[len(dots) - count :], *found[3]]
    if count < 0 or (count and not found[2]) or len({*labels}) < len(labels):
        raise Unsupported("einsum takes a diagonal, or its labels do not fit")
    return labels


def _parsed(subscripts: str, axis_counts: Sequence[int]) -> tuple[list[list[str]], list[str], list[str]]:
    """The labels of each operand, of the result, and of the axes that are summed."""
    left, arrow, right = subscripts.replace(" ", "").partition("->")
    if len(terms := left.split(",")) != len(axis_counts) or re.search(r"[.-] +[.>]", subscripts):
        raise Unsupported("einsum's terms are not its operands")
    most = max(ndim - sum(map(str.isalpha, term)) for term, ndim in zip(terms, axis_counts, strict=True))
    dots, letters = [*map(str, range(most))], sorted(filter(str.isalpha, left))
    given = [_labels_of(term, dots, ndim) for term, ndim in zip(terms, axis_counts, strict=True)]
    kept = _labels_of(right, dots, None) if arrow else [*dots, *(x for x in letters if letters.count(x) == 1)]
    summed = sorted({*letters} - {*kept})
    if not (summed and {*kept} <= {*dots, *letters} and len(kept) + len(summed) <= _MOST_AXES):
        raise Unsupported("einsum sums nothing, or its result has a label that no operand has")
    return given, kept, summed


def _aligned(graph: Graph, x: Node, own: list[str], labels: list[str]) -> Node:
    present = [each for each in labels if each in own]
    if present != own:
        x = graph.view(x, Viewing("transpose", tuple(map(own.index, present))))
    from_first = labels[labels.index(present[0]) :]
    key = tuple(slice(None) if each in own else None for each in from_first)
    return x if from_first == present else graph.view(x, Viewing.index(key))


def of_nodes(graph: Graph, subscripts: Any, operands: Sequence[Node]) -> Node:
    """The products are taken from the left. Like NumPy's, it gives no warning."""
    if type(subscripts) is not str or not operands or not all(x.ndim and x.dtype.isnative for x in operands):
        raise Unsupported("einsum is given lists of axes, or a number")
    if (dtype := np.result_type(*[x.dtype for x in operands])) not in (FLOAT32, FLOAT64):
        raise Unsupported(f"fastmath has no einsum of {dtype}")
    given, kept, summed = _parsed(subscripts, [x.ndim for x in operands])
    if all(len(own) < len(kept + summed) for own in given):
        raise Unsupported("einsum is a matrix product, whose exact sums would take several times as long")
    factors = [_aligned(graph, x, own, kept + summed) for x, own in zip(operands, given, strict=True)]
    terms = functools.reduce(functools.partial(graph.step, "multiply", dtype), factors)
    if len(factors) > 2 and len(kept) > 1:
        terms = graph.add(Cast(terms, dtype, "others", *factors))
    axes = tuple(range(len(kept), terms.ndim))
    return graph.reduce(FOLDS["sum"], terms, axes, error_state=(("all", "ignore"),), if_empty=0)[0]


def einsum(builder: Builder, subscripts: Any, /, *operands: Any, **named: Any) -> Node:
    if any(name != "optimize" or builder.value_of(x) is not False for name, x in named.items()):
        raise Unsupported("einsum is given an option")
    builder.treats_as_numpys = True
    return of_nodes(builder, builder.value_of(subscripts), [*map(builder.node_of, operands)])
