"""Find the worst error of each function's gradient, against difference quotients in MPFR."""

from __future__ import annotations

import argparse
import math
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

import gmpy2
import numpy as np

import fastmath as fm
from fastmath._bench.errors import float_format, formula, stored_defaults
from fastmath._functions.ufunc import UFUNCS
from fastmath._table import OPERATIONS, Operation
from fastmath._table.operation import flat

from .references import MPFR
from .samples import aimed_inputs, as_typed

ROWS = [row for row in OPERATIONS.values() if set(row.gradients) - {None, flat}]

#: For the rows whose accuracy tests need no formula.
_FORMULAS = {
    "add": lambda m, a, b: a + b,
    "subtract": lambda m, a, b: a - b,
    "multiply": lambda m, a, b: a * b,
    "divide": lambda m, a, b: a / b,
    "remainder": lambda m, a, b: a - b * m.floor(a / b),
    "divmod": lambda m, a, b: (m.floor(a / b), a - b * m.floor(a / b)),
    "fmod": lambda m, a, b: a - b * m.trunc(a / b),
    "modf": lambda m, x: (x - m.trunc(x), m.trunc(x)),
    "frexp": lambda m, x: m.frexp(x)[::-1],
    "ldexp": lambda m, x, n: x * m.exp2(n),
    "nextafter": lambda m, a, b: a,
    "fabs": lambda m, x: abs(x),
    "fmin": lambda m, a, b: min(a, b),
    "fmax": lambda m, a, b: max(a, b),
    "heaviside": lambda m, x, at_zero: at_zero if x == 0 else gmpy2.mpfr(x > 0),
    "positive": lambda m, x: x,
    "conjugate": lambda m, x: x,
    "negative": lambda m, x: -x,
    "absolute": lambda m, x: abs(x),
    "reciprocal": lambda m, x: 1 / x,
    "where": lambda m, chosen, a, b: a if chosen else b,
    "clip": lambda m, x, low, high: min(max(x, low), high),
}
#: In bits: how much smaller than any feature of a function a step is, and how many of a difference must be right.
_STEP, _DIGITS = 100, 90


def derivative(row: Operation, point: Sequence[float], position: int, least: int, result: int = 0) -> Any:
    """None at a kink, a jump, or where there is no real value. Anything below ``2**least`` may come out as 0."""
    if len(set(point[: row.input_count])) == 1 and (row.input_count > 1 or not point[0]):
        return None  # the origin and a tie are matters of convention
    if row.name == "heaviside" and position == 0 == point[0]:
        return None  # a jump, though its two halves may be equal
    row = row._replace(reference=_FORMULAS.get(row.name, row.reference))
    exponents = [math.frexp(x)[1] for x in point if x and math.isfinite(x)]
    # A function changes on the scale of an input, of 1, or of one input over another.
    smallest, largest = min([0, *exponents]), max([0, *exponents])
    step = smallest - (largest - smallest) * (len(point) > 1) - _STEP
    step += 0 if point[position] else least  # a slope of exactly 0 must not come out as a small one
    precision = largest - step + 2 * _DIGITS
    while True:
        with gmpy2.context(precision=precision):
            results = [
                formula(
                    row, MPFR, [gmpy2.mpfr(x) + gmpy2.exp2(step) * k * (i == position) for i, x in enumerate(point)]
                )
                for k in (-1, 0, 1)
            ]
            values = [y[result] if type(y) is tuple else y for y in results]
            if not all(isinstance(y, gmpy2.mpfr) and gmpy2.is_finite(y) for y in values):
                return None
            left, right = values[1] - values[0], values[2] - values[1]
            noise = max(abs(y) for y in values) * gmpy2.exp2(_DIGITS - precision)
            if abs(right) > noise or noise < gmpy2.exp2(least + step) or precision > 20_000:
                is_smooth = abs(left - right) <= max(abs(right) * 2.0**-70, gmpy2.exp2(least + step))
                return (left + right) * gmpy2.exp2(-step - 1) if is_smooth else None
        precision *= 2


class Error(NamedTuple):
    ulp: float
    position: int
    point: tuple[float, ...]


def errors(row: Operation, inputs: Sequence[np.ndarray], function: Any = None) -> Iterator[Error]:
    """At each finite point that has a derivative, of each result, in each input and parameter."""
    for result, gradient in enumerate(row.gradients):
        if gradient is not flat:
            yield from _errors_of(row, inputs, function, result)


def _errors_of(row: Operation, inputs: Sequence[np.ndarray], function: Any, result: int) -> Iterator[Error]:
    dtype = inputs[-1].dtype
    fraction_bits, lowest, highest = float_format(dtype)
    inputs = as_typed(row, inputs)
    is_finite = np.isfinite(inputs).all(axis=0)
    inputs = [x[is_finite] for x in inputs] + [np.full(is_finite.sum(), x, dtype) for x in stored_defaults(row, dtype)]
    with np.errstate(all="ignore"):
        seeds = tuple(1.0 if each == result else None for each in range(row.result_count))
        gradients = fm.vjp(function or UFUNCS[row.name], *inputs)[1](seeds if len(seeds) > 1 else 1.0)
    low, high = row.gradient_absolute_within or (0, 0)
    for position, gradient in enumerate(gradients):
        if gradient is None or np.isinf(inputs[position]).any():
            continue
        for got, *point in zip(gradient.tolist(), *(x.astype(float).tolist() for x in inputs), strict=True):
            exact = derivative(row, point, position, lowest - fraction_bits - 10, result)
            if exact is not None:
                with gmpy2.context(precision=200):
                    top = gmpy2.exp2(highest + 1)  # overflow counts as rounding to this
                    exact, clipped = (max(-top, min(top, x)) for x in (exact, gmpy2.mpfr(got)))
                    size = max(abs(exact), gmpy2.mpfr(0.5 * (low < point[0] < high)), gmpy2.exp2(lowest))
                    ulp = abs(clipped - exact) * gmpy2.exp2(fraction_bits - min(highest, gmpy2.get_exp(size) - 1))
                yield Error(math.inf if math.isnan(got) else float(ulp), position, tuple(point))


def hard_inputs(row: Operation, dtype: Any, count: int, seed: int = 0) -> list[np.ndarray]:
    """The aimed inputs, and as many again whose exponents, results or slopes are near the ends of the range."""
    random, info = np.random.default_rng(seed), np.finfo(dtype)
    aimed = aimed_inputs(row, dtype, count, seed)
    with np.errstate(all="ignore"):
        reach = random.choice([info.minexp - info.nmant / 2, info.maxexp], count) + random.uniform(-16, 16, count)
        natural, signs = abs(reach) * math.log(2), random.choice([-1, 1], count)
        forms = [np.exp2(reach), np.exp2(reach / 2), natural, natural / 2, np.sqrt(natural), np.sqrt(2 * natural)]
        first = np.choose(random.integers(0, len(forms), count), forms) * signs
        first = np.where(random.random(count) < 0.5, first, aimed[0]).astype(dtype)
        logarithm = np.log2(abs(first.astype(float)))
        forms = [
            reach / logarithm,
            first + natural * signs,
            first * np.exp2(-reach),
            first * random.uniform(0, 2, count),
        ]
        later = [np.choose(random.integers(0, len(forms), count), forms).astype(dtype) for _ in aimed[1:]]
    return [np.concatenate(pair) for pair in zip(aimed, [first, *later], strict=True)]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("functions", nargs="*", help="default: all")
    parser.add_argument("--samples", type=int, default=20_000, help="for each dtype (default: %(default)s)")
    options = parser.parse_args()
    for row in [OPERATIONS[name] for name in options.functions] or ROWS:
        for dtype in (np.float32, np.float64)["f32" not in row.dtypes :]:
            worst = max(errors(row, hard_inputs(row, dtype, options.samples // 2)))
            verdict = "" if worst.ulp <= row.gradient_ulp else f"   OVER THE BOUND OF {row.gradient_ulp:g}"
            print(f"{row.name:12}{dtype.__name__} {worst.ulp:8.3g} in input {worst.position} at {worst.point}{verdict}")


if __name__ == "__main__":
    main()
