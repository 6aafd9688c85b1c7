"""Trigonometry and the inverse hyperbolic functions, where random samples would not look."""

import functools
import itertools
import math

import numpy as np
import pytest
from support import FLOATS, assert_same_bits, errors_raised, name_of

import fastmath as fm
from fastmath._bench.errors import ulp_errors, wide_reference
from fastmath._table import OPERATIONS

gmpy2 = pytest.importorskip("gmpy2")

from tools.accuracy.references import WIDE, exact_error  # noqa: E402

ODD = ["sin", "tan", "arcsin", "arctan", "arcsinh", "arctanh"]
floats = pytest.mark.parametrize("dtype", FLOATS, ids=name_of)
periodic = pytest.mark.parametrize("name", ["sin", "cos", "tan"])


def assert_within_one_ulp(engine, name, *inputs):
    """A wider float finds the worst results, and MPFR judges them."""
    row = OPERATIONS[name]
    result = engine.run(row, *inputs)
    for at in np.argsort(-ulp_errors(result, wide_reference(row, inputs, result.dtype, WIDE)))[:30]:
        point = [x[at] for x in inputs]
        assert exact_error(row, point, result[at]) <= 1, [float(x).hex() for x in point]


@functools.cache
def closest_to_right_angles(dtype):
    """For each e, the floats m 2^e whose m is a last denominator in the continued fraction of 2^e 2/pi."""
    info, found = np.finfo(dtype), []
    with gmpy2.context(precision=1400):
        top, bottom = (2 / gmpy2.const_pi()).as_integer_ratio()
    for exponent in range(-info.nmant, info.maxexp - info.nmant):
        a, b = (top << exponent, bottom) if exponent >= 0 else (top, bottom << -exponent)
        a, b, denominators = b, a % b, [0, 1]
        while (following := a // b * denominators[-1] + denominators[-2]) < 2 ** (info.nmant + 1):
            a, b, denominators = b, a % b, [*denominators, following]
        found += [math.ldexp(int(m), exponent) for m in denominators[-2:]]
    return np.array(found, dtype)


def test_the_search_finds_the_known_worst_angles():
    assert math.ldexp(16367173, 72) in closest_to_right_angles(np.dtype(np.float32))
    assert math.ldexp(6381956970095103, 797) in closest_to_right_angles(np.dtype(np.float64))


@periodic
@floats
def test_the_floats_closest_to_a_multiple_of_a_right_angle(engine, name, dtype):
    x = closest_to_right_angles(dtype)
    assert_within_one_ulp(engine, name, np.concatenate([x, -x]))


@periodic
@floats
def test_every_multiple_of_a_right_angle_up_to_140_000(engine, name, dtype):
    assert_within_one_ulp(engine, name, (np.arange(1, 90_000) * np.arccos(np.longdouble(0))).astype(dtype))


@periodic
@floats
def test_angles_halfway_between_quadrants_at_every_size(engine, name, dtype):
    """Where the rounded 2/pi may choose the farther quadrant."""
    eighths = 2 * np.rint(np.exp2(np.random.default_rng(0).uniform(0, np.finfo(dtype).nmant, 20_000))) + 1
    assert_within_one_ulp(engine, name, (eighths * (math.pi / 4)).astype(dtype))


def test_a_huge_angle_in_a_strided_array_is_the_right_one(engine):
    x = np.full(51, 0.25, np.float32)
    x[21] = 3e6
    expected = np.float32([math.cos(0.25)] * 7 + [0.47776064] + [math.cos(0.25)] * 9)
    np.testing.assert_array_max_ulp(engine.run(fm.cos, x[::3]), expected, 1)


@pytest.mark.parametrize("dtype", [np.dtype(np.float16), *FLOATS], ids=name_of)
@pytest.mark.parametrize(
    ("name", "x", "expected"),
    [
        *((name, [0.0, -0.0], [0.0, -0.0]) for name in ODD),
        ("sin", [math.pi / 2, -math.pi / 2], [1, -1]),
        ("cos", [0.0, -0.0, math.pi, 2 * math.pi], [1, 1, -1, 1]),
        ("arcsin", [1, -1], [math.pi / 2, -math.pi / 2]),
        ("arccos", [1, 0, -1], [0, math.pi / 2, math.pi]),
        ("arctan", [1, -1, math.inf, -math.inf], [math.pi / 4, -math.pi / 4, math.pi / 2, -math.pi / 2]),
        ("arcsinh", [math.inf, -math.inf], [math.inf, -math.inf]),
        ("arccosh", [1, math.inf], [0, math.inf]),
    ],
)
def test_familiar_points_are_correctly_rounded_and_do_not_warn(engine, name, x, expected, dtype):
    with np.errstate(all="raise"):
        assert_same_bits(engine.run(getattr(fm, name), np.array(x, dtype)), np.array(expected, dtype))


@pytest.mark.parametrize("name", ODD)
@floats
def test_an_odd_function_of_a_tiny_number_is_that_number(engine, name, dtype):
    info = np.finfo(dtype)
    exponents = np.arange(info.minexp - info.nmant, -info.nmant)
    x = np.ldexp(1.3 * (-1.0) ** exponents, exponents).astype(dtype)
    assert_same_bits(engine.run(getattr(fm, name), x), x)


@pytest.mark.parametrize("name", [*ODD, "cos", "arccos"])
@floats
def test_only_a_subnormal_result_underflows(engine, name, dtype):
    if engine.backend == "generic":
        pytest.skip("its errors are those of NumPy's loop for a wider float")
    run, smallest = functools.partial(engine.run, getattr(fm, name)), np.finfo(dtype).smallest_normal
    assert errors_raised(lambda: run(smallest / 4))[1] == ({"underflow"} if name in ODD else set())
    assert errors_raised(lambda: run(np.array([0, smallest, 1e-30], dtype)))[1] == set()


@pytest.mark.parametrize("name", [*ODD, "cos"])
@floats
def test_symmetry_is_exact(engine, name, dtype):
    function, x = getattr(fm, name), np.exp2(np.random.default_rng(0).uniform(-20, 50, 20_000)).astype(dtype)
    with np.errstate(invalid="ignore"):
        y = engine.run(function, x)
        assert_same_bits(engine.run(function, -x), -y if name in ODD else y)


@floats
def test_arctan2_on_the_axes_and_diagonals(engine, dtype):
    info = np.finfo(dtype)
    for size in (info.smallest_subnormal, 1, 3, info.max, math.inf):
        y, x = np.array(list(itertools.product([0.0, -0.0, size, -size], repeat=2)), dtype).T
        eighths = [0, 4, 0, 4, -0.0, -4, -0.0, -4, 2, 2, 1, 3, -2, -2, -1, -3]
        with np.errstate(all="raise"):
            assert_same_bits(engine.run(fm.arctan2, y, x), (np.array(eighths) * (math.pi / 4)).astype(dtype))


@floats
def test_arctan2_in_every_direction_at_every_scale(engine, dtype):
    random, info = np.random.default_rng(0), np.finfo(dtype)
    radius = np.exp2(random.uniform(info.minexp - info.nmant, info.maxexp - 0.01, 50_000))
    angle = random.uniform(-math.pi, math.pi, radius.size)
    y, x = (radius * np.sin(angle)).astype(dtype), (radius * np.cos(angle)).astype(dtype)
    assert_within_one_ulp(engine, "arctan2", y, x)


@floats
def test_arctan2_underflows_only_beside_the_positive_axis(engine, dtype):
    if engine.backend == "generic":
        pytest.skip("its errors are those of NumPy's loop for a wider float")
    tiny, huge = np.finfo(dtype).smallest_normal, np.finfo(dtype).max
    for y, x, expected, expected_errors in [
        (tiny, 4, tiny / 4, {"underflow"}),
        (-tiny, huge, -0.0, {"underflow"}),
        (tiny, 1, tiny, set()),
        (tiny, math.inf, 0, set()),
        (tiny, -huge, math.pi, set()),
        (huge, tiny, math.pi / 2, set()),
    ]:
        result, errors = errors_raised(functools.partial(engine.run, fm.arctan2, dtype.type(y), dtype.type(x)))
        assert_same_bits(result, dtype.type(expected))
        assert errors == expected_errors


@pytest.mark.parametrize("name", ["arcsin", "arccos", "arctanh", "arccosh"])
@floats
def test_the_floats_on_both_sides_of_the_domains_end(engine, name, dtype):
    steps = np.arange(1, 2000, dtype=dtype) * np.finfo(dtype).eps
    inside, outside = (1 + steps, 1 - steps / 2) if name == "arccosh" else (1 - steps / 2, 1 + steps)
    with np.errstate(all="raise"):
        assert_within_one_ulp(engine, name, inside)
    result, errors = errors_raised(lambda: engine.run(getattr(fm, name), outside))
    assert np.isnan(result).all()
    assert errors == {"invalid value"}


@pytest.mark.parametrize("name", ["sin", "cos", "tan", "tan2", "sinh", "cosh", "tanh"])
def test_short_aliases(name):
    assert getattr(fm, f"a{name}") is getattr(fm, f"arc{name}")
    assert fm.explain(getattr(fm, f"a{name}"), *[np.ones(9)] * (1 + name.endswith("2"))).backend != "numpy"
