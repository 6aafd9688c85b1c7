"""Two arithmetics with NumPy's names, in which a row's formula gives the expected value."""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import Any

import gmpy2
import numpy as np

from fastmath._bench.errors import float_format, formula, stored_defaults
from fastmath._table import Operation

PRECISION = 200


class _Mpfr:
    """One number at a time, in MPFR."""

    def __getattr__(self, name: str) -> Any:
        return getattr(gmpy2, name.replace("arc", "a"))


class _Wide:
    """Arrays, in float64 or long double."""

    def __getattr__(self, name: str) -> Any:
        return getattr(np, name)


MPFR, WIDE = _Mpfr(), _Wide()


def exact_value(operation: Operation, point: Sequence[Any]) -> Any:
    with gmpy2.context(precision=PRECISION):
        return formula(operation, MPFR, [gmpy2.mpfr(float(x)) for x in point])


def exact_error(operation: Operation, point: Sequence[Any], result: np.generic) -> float:
    """The result's error in ULP, by MPFR. Infinite where NaN, an infinity or the sign of an exact zero is wrong."""
    fraction_bits, lowest, highest = float_format(result.dtype)
    exact, got = exact_value(operation, [*point, *stored_defaults(operation, result.dtype)]), float(result)
    if not gmpy2.is_regular(exact) or math.isnan(got):
        return 0.0 if repr(float(exact)) == repr(got) else math.inf
    with gmpy2.context(precision=PRECISION):
        top = gmpy2.exp2(highest + 1)  # overflow counts as rounding to this
        exact, clipped = (max(-top, min(top, value)) for value in (exact, gmpy2.mpfr(got)))
        exponent = max(lowest, min(highest, gmpy2.get_exp(exact) - 1))
        return float(abs(clipped - exact) * gmpy2.exp2(fraction_bits - exponent))
