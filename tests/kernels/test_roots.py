import numpy as np
import pytest
from support import FLOATS, assert_same_bits, errors_raised, name_of

import fastmath as fm

floats = pytest.mark.parametrize("dtype", [np.dtype(np.float16), *FLOATS], ids=name_of)


def exponents_of(dtype):
    info = np.finfo(dtype)
    return np.arange(info.minexp - info.nmant, info.maxexp)


@floats
def test_cbrt_of_every_perfect_cube_is_exact(engine, dtype):
    digits, exponents = np.finfo(dtype).nmant + 1, exponents_of(dtype)
    roots = np.arange(1, int(2 ** (digits / 3)))
    for shift in (0, -1, -(-exponents[0] // 3), exponents[0] // 4, (exponents[-1] - digits) // 3):
        for sign in (1, -1):
            cubes = np.ldexp(sign * roots**3, 3 * shift).astype(dtype)
            assert_same_bits(engine.run(fm.cbrt, cubes), np.ldexp(sign * roots, shift).astype(dtype))
    thirds = exponents[exponents % 3 == 0] // 3
    assert_same_bits(engine.run(fm.cbrt, (8.0**thirds).astype(dtype)), (2.0**thirds).astype(dtype))


@floats
def test_rsqrt_of_every_power_of_four_is_exact(engine, dtype):
    halves = exponents_of(dtype)[exponents_of(dtype) % 2 == 0] // 2
    assert_same_bits(engine.run(fm.rsqrt, (4.0**halves).astype(dtype)), (2.0**-halves).astype(dtype))


@floats
def test_hypot_of_a_pythagorean_triple_is_exact_at_any_scale(engine, dtype):
    digits, exponents = np.finfo(dtype).nmant + 1, exponents_of(dtype)
    m, n = np.random.default_rng(0).integers(1, int(2 ** ((digits - 1) / 2)), (2, 20_000))
    for shift in (0, -digits, exponents[0], exponents[0] // 2 - 3, exponents[-1] + 1 - digits):
        x, y, expected = (np.ldexp(side, shift).astype(dtype) for side in (m * m - n * n, 2 * m * n, m * m + n * n))
        with np.errstate(over="raise", under="ignore"):
            assert_same_bits(engine.run(fm.hypot, x, y), expected)


@pytest.mark.parametrize("dtype", FLOATS, ids=name_of)
def test_hypot_reports_only_a_result_that_leaves_the_range(engine, dtype):
    info = np.finfo(dtype)
    tiny, small, large = info.smallest_subnormal, info.smallest_normal, info.max
    for x, y, expected in (
        (small, small, set()),
        (large / 2, large / 2, set()),
        (large, tiny, set()),
        (tiny, 0, set()),
        (np.nan, np.inf, set()),
        (large, large / 2, {"overflow"}),
        (tiny * 5, tiny * 7, {"underflow"}),
    ):
        operands = np.full(2, x, dtype), np.full(2, y, dtype)
        assert errors_raised(lambda: engine.run(fm.hypot, *operands))[1] == expected, (x, y)  # noqa: B023


@pytest.mark.parametrize("function", [fm.cbrt, fm.rsqrt], ids=name_of)
@pytest.mark.parametrize("dtype", FLOATS, ids=name_of)
def test_a_root_never_underflows(engine, function, dtype):
    x = np.ldexp(1.5, exponents_of(dtype)[:-1]).astype(dtype)
    assert not errors_raised(lambda: engine.run(function, x))[1]
