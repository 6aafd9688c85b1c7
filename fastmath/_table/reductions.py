"""Sums, statistics, extremes, and the passes of a histogram."""

from functools import partial
from typing import Any

from .fold import Fold
from .operation import FLOATS, REALS

_WIDE = (*FLOATS, "i64", "u64")
_BINNED = (*FLOATS, "long_double", "i64", "u64")
_ALL_NAN = "All-NaN slice encountered"
_NO_FREEDOM = "Degrees of freedom <= 0 for slice"

_sum = partial(Fold, kernel="folds/sums.hpp", dtypes=FLOATS)
_spread = partial(Fold, kernel="folds/spreads.hpp", dtypes=FLOATS, cost=3)
_extreme = partial(Fold, kernel="folds/extremes.hpp", dtypes=(*REALS, "long_double"))
_place = partial(Fold, kernel="folds/places.hpp", signature="T->q", dtypes=_WIDE, cost=2)
_range = partial(_extreme, signature="T->TT", promotes_like="min")
_tally = partial(Fold, kernel="folds/tallies.hpp")


def _among(m: Any, dy: Any, chosen: Any) -> Any:
    """As in PyTorch, ties share the gradient evenly."""
    return m.where(chosen, dy / m.fold("sum", chosen).astype(dy.dtype), 0)


def _among_the_extremes(m: Any, dy: Any, y: Any, x: Any) -> Any:
    return _among(m, dy, (x == y) | (x != x))


def _among_the_numbers(m: Any, dy: Any, y: Any, x: Any) -> Any:
    return _among(m, dy, x == y)


def _to_the_records(m: Any, dy: Any, y: Any, x: Any) -> Any:
    """As in PyTorch, the last of equal terms gets it."""
    return m.sum_to_next(dy, (x == y) | (x != x))


def _of_spread(skips_nan: bool, is_root: bool, m: Any, dy: Any, y: Any, x: Any) -> Any:
    distance, mean = x, "nan" * skips_nan + "mean"
    for _ in range(0 if m.about_zero else 2):  # the second time for what rounding the mean lost
        distance = distance - m.fold(mean, distance)
    freedom = (m.fold("sum", x == x).astype(dy.dtype) if skips_nan else m.count) - m.ddof
    slope = m.where(y == 0, 0, distance / y) if is_root else 2 * distance
    return m.where(x == x, dy / freedom * slope, 0) if skips_nan else dy / freedom * slope


FOLDS = (
    _sum("sum", dtypes=_WIDE, gradient=lambda m, dy, y, x: dy, scan_gradient=lambda m, dy, y, x: m.sum_to_end(dy)),
    _sum(
        "nansum",
        gradient=lambda m, dy, y, x: m.where(x == x, dy, 0),
        scan_gradient=lambda m, dy, y, x: m.where(x == x, m.sum_to_end(dy), 0),
        chooses=True,
    ),
    _sum("mean", too_few="Mean of empty slice", gradient=lambda m, dy, y, x: dy / max(m.count, 1)),
    _sum("nanmean", too_few="Mean of empty slice", gradient=lambda m, dy, y, x: _among(m, dy, x == x), chooses=True),
    _spread("var", too_few=_NO_FREEDOM, gradient=partial(_of_spread, False, False)),
    _spread("std", too_few=_NO_FREEDOM, gradient=partial(_of_spread, False, True)),
    _spread("nanvar", too_few=f"{_NO_FREEDOM}.", gradient=partial(_of_spread, True, False), chooses=True),
    _spread("nanstd", too_few=f"{_NO_FREEDOM}.", gradient=partial(_of_spread, True, True), chooses=True),
    _spread("norm", promotes_like="std", gradient=lambda m, dy, y, x: dy * m.where(y == 0, 0, x / y)),
    _extreme("min", gradient=_among_the_extremes, scan_gradient=_to_the_records, chooses=True),
    _extreme("max", gradient=_among_the_extremes, scan_gradient=_to_the_records, chooses=True),
    _extreme("nanmin", dtypes=FLOATS, too_few=_ALL_NAN, gradient=_among_the_numbers, chooses=True),
    _extreme("nanmax", dtypes=FLOATS, too_few=_ALL_NAN, gradient=_among_the_numbers, chooses=True),
    _place("argmin"),
    _place("argmax"),
    _place("nanargmin", dtypes=FLOATS, too_few=_ALL_NAN),
    _place("nanargmax", dtypes=FLOATS, too_few=_ALL_NAN),
    _range("minmax", gradient=_among_the_extremes, chooses=True),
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
