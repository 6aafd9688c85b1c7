"""Reductions in exact arithmetic, and terms that are hard for them."""

import itertools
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


def is_nearly_rounded(result, value, dtype):
    """Whether it is within the bound of a variance."""
    if result == rounded(value, dtype):
        return True
    if not np.isfinite(result):
        return result == rounded(value * (1 + Fraction(1, 50 << info_of(dtype).nmant)), dtype)
    is_subnormal = value < Fraction(float(info_of(dtype).smallest_normal))
    bound = ulp_of(value, dtype) * Fraction(78 if is_subnormal else 52, 100)
    return value != 0 and abs(Fraction(float(result)) - value) <= bound


def as_integers(row):
    """In units of the least float64."""
    return [a * ((1 << 1074) // b) for a, b in map(float.as_integer_ratio, row.astype(np.float64).tolist())]


def sum_of_powers(row, power):
    """In units of that power of the least float64. Terms with one exponent are added up in pieces that cannot round."""
    if len(row) < 1000:
        return sum(x**power for x in as_integers(row))
    fractions, exponents = np.frexp(row.astype(np.float64))
    pieces = []
    for _ in range(4):
        fractions, whole = np.modf(fractions * 2**14)
        pieces.append(whole)
    found = 0
    for chosen in itertools.combinations_with_replacement(range(4), power):
        sums = np.bincount(exponents + 1074, math.prod(pieces[i] for i in chosen))
        shifted = sum(int(sums[at]) << power * at for at in np.flatnonzero(sums).tolist())
        found += len(set(chosen)) * shifted << 14 * (3 * power - sum(chosen))
    return found >> 56 * power


def total(row):
    return Fraction(sum_of_powers(row, 1), 1 << 1074)


def variance(row, ddof=0):
    count = len(row)
    return Fraction(count * sum_of_powers(row, 2) - sum_of_powers(row, 1) ** 2, count << 2148) / (
        count - Fraction(ddof)
    )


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

    def returning(x):
        x[:, length - length // 2 :] = -x[:, : length // 2][:, ::-1]
        return x

    def alternating(x):
        """Each large term is taken away by the next."""
        x[:, 1::3] = spanning(0, info.maxexp)[:, 1::3]
        x[:, 2::3] = -x[:, 1:-1:3]
        return x

    def padded(*columns):
        return random.permuted(
            np.pad(np.stack(columns, 1)[:, :length], [(0, 0), (0, max(0, length - len(columns)))]), axis=1
        )

    def tied_means():
        scale = np.ldexp(signs[:, 0], random.choice([0, info.minexp - 2, info.minexp - 1, info.minexp], count))
        half_ulps = np.maximum(abs(scale) * 2.0 ** (1 - digits), 2.0**least) * length * random.choice([0.5, 1.5], count)
        large = spanning(0, info.maxexp)[:, 0]
        return padded(scale * length * 1.5, half_ulps, random.integers(-1, 2, count) * 2.0**least, large, -large)

    def doubtful_variances():
        """Made a hundredth of an ULP larger, as ours are before they are rounded, they are all but ties."""
        nudge = Fraction(float.fromhex("0x1.3c6ef372")) / 2 ** (digits + 7)
        left, columns = length * (1 + Fraction(1, 2**digits)) / (1 + nudge) / 2, []
        for _ in range(3):
            term = float(dtype.type(math.sqrt(left) * (1 - 2.0 ** (2 - digits))))
            left, columns = left - Fraction(term) ** 2, [*columns, np.full(count, term), np.full(count, -term)]
        return padded(*columns)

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
        "returning": returning(signs * spanning(least, info.maxexp * 3 // 4)),
        "alternating": alternating(signs * spanning(least, 0)),
        "sine": returning(np.sin(np.linspace(-20, 20, length) * np.pi) * normal[:, :1]),
        "likelihoods": spanning(info.minexp // 2, info.minexp // 3),
        "outlier": np.where(np.arange(length) == 0, 2.0 ** (info.maxexp // 3), normal),
        "zeros": np.zeros(shape),
        "largest": signs[:, :1] * np.full(shape, float(info.max)),
        "tied means": tied_means(),
        "doubtful variances": doubtful_variances(),
    }
    return {name: x.astype(dtype) for name, x in rows.items()}


def special_rows(dtype, count, length, seed=0):
    """By name, arrays with terms that have no digits."""
    random, shape = np.random.default_rng(seed), (count, length)
    normal, is_chosen = random.normal(size=shape), random.random(shape) < 0.3
    wide = np.ldexp(normal, random.integers(info_of(dtype).minexp, info_of(dtype).maxexp - 4, shape))
    rows = {
        "some -inf": np.where(is_chosen, -np.inf, normal),
        "both infinities": np.copysign(np.inf, normal),
        "wide with infinities": np.where(is_chosen, np.copysign(np.inf, normal), wide),
        "wide with NaN": np.where(is_chosen, np.nan, wide),
        "all NaN": np.full(shape, np.nan),
        "negative zeros": np.full(shape, -0.0),
    }
    return {name: x.astype(dtype) for name, x in rows.items()}
