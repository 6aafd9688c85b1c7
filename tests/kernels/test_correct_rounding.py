"""Some roots and quotients are computed without the divider. Each case here is as close to a tie as can be."""

import random
from functools import partial

import numpy as np
import pytest
from support import assert_same_bits, errors_raised, name_of

import fastmath as fm

floats = pytest.mark.parametrize("dtype", [np.dtype("f4"), np.dtype("f8")], ids=name_of)


def in_every_vector(*arrays):
    """Which vectors use the divider depends on their place in a block, so each element gets every place."""
    return [np.repeat(x, 80) for x in arrays]


def odd_roots_modulo(remainder, bits):
    """Every m below 2^bits whose square leaves this remainder, which is 1 modulo 8."""
    root = 1
    for bit in range(3, bits):
        root += ((root * root - remainder) >> bit & 1) << (bit - 1)
    return {(sign * root + half) % 2**bits for sign in (1, -1) for half in (0, 2 ** (bits - 1))}


def hard_radicands(digits):
    """A midpoint is an odd number of one more digit than a float has."""
    for remainder in range(1 - 8 * 300, 8 * 300, 8):
        for dropped in (digits + 1, digits + 2):
            for midpoint in odd_roots_modulo(remainder, dropped):
                if midpoint.bit_length() == digits + 1:
                    yield float(midpoint**2 - remainder)


def hard_dividends(divisor, digits, count):
    """Those that the midpoints, times this odd divisor, miss by least."""
    for dropped in (divisor.bit_length(), divisor.bit_length() + 1):
        for miss in range(1 - 2 * count, 2 * count, 2):
            midpoint = miss * pow(divisor, -1, 2**dropped) % 2**dropped
            midpoint += (2**digits + abs(miss) * 12345 * 2**dropped % 2**digits) >> dropped << dropped
            if midpoint.bit_length() == digits + 1:
                yield float(midpoint * divisor - miss)


def test_every_float32_root_and_reciprocal(engine):
    x = np.arange(0x3F800000, 0x40800000, dtype=np.uint32).view(np.float32)
    for shifted in (x, x[32:]) if engine.isa == "avx512" else (x[::101],):
        assert_same_bits(engine.run(fm.sqrt, shifted), np.sqrt(shifted))
        assert_same_bits(engine.run(fm.reciprocal, shifted), 1 / shifted)


@floats
def test_roots_beside_a_midpoint(engine, dtype):
    digits = np.finfo(dtype).nmant + 1
    hard = np.ldexp([*hard_radicands(digits)], -2 * digits).astype(dtype)
    assert hard.size > 500
    edges = np.nextafter(*np.meshgrid(np.array([1, 2, 4, 9], dtype), np.array([0, 4, 9], dtype))).ravel()
    (x,) = in_every_vector(np.concatenate([hard, edges]))
    for power in (0, -38, 36, np.finfo(dtype).minexp + 2):
        assert_same_bits(engine.run(fm.sqrt, np.ldexp(x, power)), np.sqrt(np.ldexp(x, power)))


@floats
def test_quotients_beside_a_midpoint(engine, dtype):
    digits, draw = np.finfo(dtype).nmant + 1, random.Random(0)
    divisors = [2**digits - 1, 2 ** (digits - 1) + 1, *(draw.getrandbits(digits) | 1 for _ in range(600))]
    pairs = [(a / 4.0**digits, b / 2.0**digits) for b in divisors for a in hard_dividends(b, digits, 2)]
    assert len(pairs) > 1000
    a, b = in_every_vector(*(np.array(pairs) * np.random.default_rng(0).choice([-1, 1], (len(pairs), 2))).T)
    a, b = a.astype(dtype), b.astype(dtype)
    for dividend in (a, a * 2.0**-30, b, b * 3, np.ones_like(b)):
        assert_same_bits(engine.run(fm.divide, dividend, b), dividend / b)
    assert_same_bits(engine.run(fm.reciprocal, b), 1 / b)


@floats
def test_one_extreme_lane_raises_what_the_divider_does(engine, dtype):
    info = np.finfo(dtype)
    for value in (0, -0.0, -1, np.inf, np.nan, info.max, info.smallest_normal, info.smallest_subnormal):
        for position in range(64, 128, 7):
            x, threes = np.full(256, 1.1, dtype), np.full(256, 3, dtype)
            x[position] = value
            for name, *inputs in (("sqrt", x), ("reciprocal", x), ("divide", x, threes), ("divide", threes, x)):
                expected, expected_errors = errors_raised(partial(getattr(np, name), *inputs))
                result, errors = errors_raised(partial(engine.run, getattr(fm, name), *inputs))
                assert_same_bits(result, expected)
                assert errors == expected_errors


@floats
def test_round_divides_by_its_scale_as_numpy_does(engine, dtype):
    digits = np.finfo(dtype).nmant + 1
    for places in range(1, 11 if dtype == np.float32 else 23):
        scale = dtype.type(10.0**places)
        hard = np.frexp([*hard_dividends(5**places, digits, 100)])[0]
        whole = np.ldexp(hard, digits).astype(dtype)
        fractions = np.concatenate([whole / scale, -whole / scale, np.array([0.0, -0.0, -0.1 / scale], dtype)])
        tens = np.ldexp(hard, digits - 1 + (10**places).bit_length() - 1).astype(dtype)
        for x, decimals in ((fractions, places), (tens, -places), (fractions, -places)):
            # Where the scaled value is too large to have that digit, NumPy damages it.
            x = x[np.abs(x * 10.0**decimals) < 0.99 * 2**digits]
            assert x.size > 50
            assert_same_bits(engine.run(fm.round, x, decimals), np.round(x, decimals))
