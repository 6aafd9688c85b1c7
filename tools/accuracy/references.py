"""Two arithmetics with NumPy's names, in which a row's formula gives the expected value."""

from __future__ import annotations

import functools
import math
from collections.abc import Sequence
from statistics import NormalDist
from typing import Any

import gmpy2
import numpy as np

from fastmath._backends import selection
from fastmath._bench.errors import absolute_floor, float_format, formula, stored_defaults
from fastmath._table import OPERATIONS, Operation

PRECISION = 200


class _Mpfr:
    """One number at a time, in MPFR."""

    def __getattr__(self, name: str) -> Any:
        return getattr(gmpy2, name.replace("arc", "a"))

    abs = staticmethod(abs)
    power = staticmethod(pow)
    isnan = staticmethod(gmpy2.is_nan)
    isinf = staticmethod(gmpy2.is_infinite)
    copysign = staticmethod(gmpy2.copy_sign)
    # gmpy2's namesakes give integers, and so refuse NaN and the infinities.
    floor = staticmethod(gmpy2.rint_floor)
    ceil = staticmethod(gmpy2.rint_ceil)
    trunc = staticmethod(gmpy2.rint_trunc)

    def where(self, condition: bool, a: Any, b: Any) -> Any:
        return gmpy2.mpfr(a if condition else b)

    def maximum(self, a: Any, b: Any) -> Any:
        return self.where(a >= b or a != a, a, b)

    def minimum(self, a: Any, b: Any) -> Any:
        return self.where(a <= b or a != a, a, b)

    def gammaln(self, x: Any) -> Any:
        return x if gmpy2.is_infinite(x) else gmpy2.lgamma(x)[0]

    def erfcx(self, x: Any) -> Any:
        """Far out, exp(x**2) is beyond even MPFR's range, and the asymptotic series converges quickly."""
        if not x > 1000:
            return gmpy2.erfc(x) * gmpy2.exp(x * x)
        total, term, n = gmpy2.mpfr(0), gmpy2.mpfr(1), 1
        while total + term != total:
            total, term, n = total + term, term * -n / (2 * x * x), n + 2
        return total / (x * gmpy2.sqrt(gmpy2.const_pi()))

    def ndtr(self, x: Any) -> Any:
        return gmpy2.erfc(-x / gmpy2.sqrt(2)) / 2

    def log_ndtr(self, x: Any) -> Any:
        if x > 0:
            return gmpy2.log1p(-self.ndtr(-x))
        return gmpy2.log(self.erfcx(-x / gmpy2.sqrt(2)) / 2) - x * x / 2

    def erfinv(self, x: Any) -> Any:
        return gmpy2.copy_sign(self._inverse_of_erf(abs(x), 1 - abs(x)), x)

    def ndtri(self, p: Any) -> Any:
        return gmpy2.copy_sign(gmpy2.sqrt(2) * self._inverse_of_erf(abs(2 * p - 1), 2 * min(p, 1 - p)), p - 0.5)

    def _inverse_of_erf(self, x: Any, rest: Any) -> Any:
        """By Newton's method, on whichever of x and rest = 1 - x has the more digits."""
        if not (rest > 0 and x > 0):
            return x if x == 0 else gmpy2.inf() if rest == 0 else gmpy2.nan()
        factor, precision = gmpy2.sqrt(gmpy2.const_pi()) / 2, gmpy2.get_context().precision
        y = gmpy2.mpfr(NormalDist().inv_cdf(float(rest) / 2) / -math.sqrt(2) if 1e-300 < rest < 0.999 else 0)
        y = y or (x * factor if x < 0.5 else gmpy2.sqrt(-gmpy2.log(rest)))
        while True:
            if x < 0.5:
                step = (x - gmpy2.erf(y)) * factor * gmpy2.exp(y * y)
            else:
                tail = gmpy2.erfc(y)
                step = gmpy2.log(tail / rest) * tail * factor * gmpy2.exp(y * y)
            y += step
            if abs(step) <= y * gmpy2.exp2(-precision // 2 - 4):
                return y


class _Wide:
    """Arrays, in float64 or long double."""

    def __getattr__(self, name: str) -> Any:
        return functools.partial(self._call, name)

    def _call(self, name: str, *operands: Any) -> Any:
        x = operands[0]
        if len(operands) == 1 and getattr(x, "dtype", None) == np.float64 and (vml := _vml(name)):
            result = np.empty(x.shape)
            vml.run(result.reshape(-1), np.array(x).reshape(-1))
            return result
        return getattr(np, name)(*operands) if hasattr(np, name) else _from_mpfr(name, x)


@functools.cache
def _vml(name: str) -> Any:
    """MKL is several times faster than NumPy, which matters over 2^32 inputs."""
    if selection.mkl_obstacle():
        return None
    from fastmath._backends import mkl

    # Of the special functions, VML has other values than SciPy at the infinities.
    row = OPERATIONS.get(name)
    vml_name = row and (name == "erfc" or not row.scipy_loops) and row.mkl
    return vml_name and mkl.function(Operation(name, "", "", mkl=vml_name), "f64")


def _from_mpfr(name: str, x: np.ndarray) -> np.ndarray:
    """For what NumPy lacks. A long double travels as two float64 and an exponent."""
    high = x.astype(np.float64)
    low = np.where(np.isfinite(high), x - high, 0).astype(np.float64)
    parts = []
    with gmpy2.context(precision=80):
        for a, b in zip(high.ravel().tolist(), low.ravel().tolist(), strict=True):
            exponent, y = gmpy2.frexp(getattr(MPFR, name)(gmpy2.mpfr(a) + b if b else gmpy2.mpfr(a)))
            is_regular = gmpy2.is_regular(y)
            rest = float(y - float(y)) if is_regular else 0
            parts.append((float(y), rest or math.copysign(0, y), exponent if is_regular else 0))
    high, low, exponents = np.array(parts).T
    return np.ldexp(high.astype(x.dtype) + low, exponents.astype(int)).reshape(x.shape)


MPFR, WIDE = _Mpfr(), _Wide()


def exact_value(operation: Operation, point: Sequence[Any]) -> Any:
    with gmpy2.context(precision=PRECISION):
        return formula(operation, MPFR, [gmpy2.mpfr(float(x)) for x in point])


def nearest(operation: Operation, x: Any, dtype: np.dtype) -> tuple[float, float]:
    """The correctly rounded result, and the exact one's distance from the nearest midpoint, in ULP."""
    fraction_bits, lowest, highest = float_format(dtype)
    exact = exact_value(operation, [x])
    if not gmpy2.is_regular(exact):
        return float(exact), 0.5
    with gmpy2.context(precision=PRECISION):
        unit = gmpy2.exp2(max(lowest, gmpy2.get_exp(exact) - 1) - fraction_bits)
        units = gmpy2.rint(exact / unit)
        rounded = float(units * unit)
        overflows = abs(rounded) >= 2.0 ** (highest + 1)
        return math.copysign(math.inf, rounded) if overflows else rounded, float(0.5 - abs(exact / unit - units))


def is_pole(operation: Operation, point: Sequence[Any]) -> bool:
    with gmpy2.context(precision=PRECISION):
        value = formula(operation, MPFR, [gmpy2.mpfr(float(x)) for x in point])
        return gmpy2.is_infinite(value) and gmpy2.get_context().divzero


def exact_error(operation: Operation, point: Sequence[Any], result: np.generic) -> float:
    """The result's error in ULP, by MPFR. Infinite where NaN, an infinity or the sign of an exact zero is wrong."""
    fraction_bits, lowest, highest = float_format(result.dtype)
    exact, got = exact_value(operation, [*point, *stored_defaults(operation, result.dtype)]), float(result)
    if not gmpy2.is_regular(exact) or math.isnan(got):
        return 0.0 if repr(float(exact)) == repr(got) else math.inf
    with gmpy2.context(precision=PRECISION):
        top = gmpy2.exp2(highest + 1)  # overflow counts as rounding to this
        exact, clipped = (max(-top, min(top, value)) for value in (exact, gmpy2.mpfr(got)))
        floor = gmpy2.mpfr(float(absolute_floor(operation, float(point[0]))))
        exponent = max(lowest, min(highest, gmpy2.get_exp(max(abs(exact), floor)) - 1))
        return float(abs(clipped - exact) * gmpy2.exp2(fraction_bits - exponent))
