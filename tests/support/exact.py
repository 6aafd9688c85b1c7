"""Reductions in exact arithmetic, and terms that are hard for them."""

import math
import sys
from fractions import Fraction

import numpy as np


def info_of(dtype):
    return np.finfo(dtype) if dtype.kind == "f" else sys.modules["ml_dtypes"].finfo(dtype)


def ulp_of(value, dtype):
    info, size = info_of(dtype), abs(value)
    exponent = size.numerator.bit_length() - size.denominator.bit_length() if size else info.minexp
    exponent -= bool(size) and size < Fraction(2) ** exponent
    return Fraction(2) ** (max(exponent, info.minexp) - info.nmant)


def rounded(value, dtype):
    """A Fraction, to nearest and ties to even."""
    ulp = ulp_of(value, dtype)
    nearest = round(abs(value) / ulp) * ulp
    size = math.inf if nearest > Fraction(float(info_of(dtype).max)) else float(nearest)
    return dtype.type(-size if value < 0 else size)


def as_integers(row):
    """In units of the least float64."""
    return [a * ((1 << 1074) // b) for a, b in map(float.as_integer_ratio, row.astype(np.float64).tolist())]


def total(row):
    return Fraction(sum(as_integers(row)), 1 << 1074)


def variance(row, ddof=0):
    terms, count = as_integers(row), len(row)
    return Fraction(count * sum(x * x for x in terms) - sum(terms) ** 2, count << 2148) / (count - Fraction(ddof))


def root(value):
    """Far more closely than any float holds it."""
    return Fraction(math.isqrt(int(value * 4**1300)), 2**1300)


def hard_rows(dtype, count, length, seed=0):
    """By name, arrays of finite terms whose rows tie, cancel, overflow on the way or span the whole range."""
    random, info, shape = np.random.default_rng(seed), info_of(dtype), (count, length)
    least, digits = info.minexp - info.nmant, info.nmant + 1
    normal, signs = random.normal(size=shape), random.choice([-1.0, 1.0], shape)

    def spanning(low, high):
        return np.ldexp(random.uniform(1, 1.99, shape), random.integers(max(low, least), min(high, info.maxexp), shape))

    def cancelling(x):
        x[:, 1::2] = -x[:, : length // 2 * 2 : 2]
        x[:, -1] = spanning(least, 0)[:, 0]
        return random.permuted(x, axis=1)

    ties = np.zeros(shape)
    ties[:, :3] = np.stack([spanning(0, 1)[:, 0], np.full(count, 2.0**-digits), signs[:, 0] * 2.0**least], 1)[
        :, :length
    ]
    ties[::3, 2:] = 0
    rows = {
        "normal": normal,
        "centred": normal - normal.mean(1, keepdims=True),
        "whole": random.integers(-3, 4, shape),
        "offset": 2.0 ** (digits - 3) + random.integers(0, 4, shape),
        "constant": np.broadcast_to(normal[:, :1], shape),
        "positive": spanning(-70, 5),
        "wide": signs * spanning(-70, 70),
        "everything": signs * spanning(least, info.maxexp),
        "cancelling": cancelling(spanning(least, info.maxexp)),
        "huge": signs * spanning(info.maxexp - 2, info.maxexp),
        "tiny": signs * spanning(least, info.minexp + 3),
        "ties": random.permuted(ties, axis=1),
    }
    return {name: x.astype(dtype) for name, x in rows.items()}
