"""Sums, extremes, and the passes of a histogram."""

from functools import partial
from typing import Any

from .fold import Fold
from .operation import FLOATS, REALS

_BINNED = (*FLOATS, "long_double", "i64", "u64")

_sum = partial(Fold, kernel="folds/sums.hpp")
_extreme = partial(Fold, kernel="folds/extremes.hpp", dtypes=(*REALS, "long_double"))
_range = partial(_extreme, signature="T->TT", promotes_like="min")
_tally = partial(Fold, kernel="folds/tallies.hpp")


def _among_the_extremes(m: Any, dy: Any, y: Any, x: Any) -> Any:
    """As in PyTorch, ties share the gradient evenly, and a NaN is the extreme."""
    chosen = (x == y) | (x != x)
    return m.where(chosen, dy / m.sum(chosen).astype(dy.dtype), 0)


FOLDS = (
    _sum("sum", dtypes=(*FLOATS, "i64", "u64"), ufunc="add", gradient=lambda m, dy, y, x: dy),
    _sum("mean", dtypes=FLOATS, gradient=lambda m, dy, y, x: dy / max(m.count, 1)),
    _extreme("min", ufunc="minimum", scans=True, gradient=_among_the_extremes, chooses=True),
    _extreme("max", ufunc="maximum", scans=True, gradient=_among_the_extremes, chooses=True),
    _extreme("argmin", signature="T->q", dtypes=REALS, cost=2),
    _extreme("argmax", signature="T->q", dtypes=REALS, cost=2),
    _range("minmax"),
    _range("minmax_of_magnitudes", signature="T->MM"),
    _range("finite_minmax", dtypes=(*FLOATS, "long_double")),
    _range("finite_minmax_of_magnitudes", dtypes=(*FLOATS, "long_double")),
    _tally("count", signature="T->", dtypes=_BINNED, cost=3),
    _tally(
        "weigh",
        signature="TU->",
        dtypes=tuple(f"{value} {weight}" for value in _BINNED for weight in ("u64", "f64", "long_double")),
        cost=4,
    ),
)
