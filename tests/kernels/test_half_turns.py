"""sinpi and cospi, where C23 says exactly what they give."""

from fractions import Fraction

import numpy as np
import pytest
from support import FLOATS, HALVES, assert_same_bits, errors_raised, name_of

import fastmath as fm
from fastmath._table import OPERATIONS

gmpy2 = pytest.importorskip("gmpy2")

from tools.accuracy.references import exact_error, exact_value  # noqa: E402
from tools.accuracy.samples import aimed_inputs  # noqa: E402

floats = pytest.mark.parametrize("dtype", FLOATS, ids=name_of)
both = pytest.mark.parametrize("name", ["sinpi", "cospi"])


def multiples_of_a_half(dtype):
    """The first few, and those on each side of every power of two."""
    info = np.finfo(dtype if dtype.kind == "f" else np.float32)
    powers = np.ldexp(1.0, np.arange(info.maxexp))[:, None]
    x = powers + np.maximum(0.5, powers * float(info.eps) / 2) * np.arange(-2, 9)
    return np.append(np.arange(64) / 2, x).astype(dtype)


@pytest.mark.parametrize("dtype", HALVES + FLOATS, ids=name_of)
def test_multiples_of_a_half_are_exact_and_raise_nothing(engine, dtype):
    x = multiples_of_a_half(dtype)
    quadrants = [int(2 * Fraction(float(each))) % 4 for each in x]
    sines, cosines = np.array([[0, 1, 0, -1], [1, 0, -1, 0]]).astype(dtype)[:, quadrants]
    with np.errstate(all="raise"):
        assert_same_bits(engine.run(fm.sinpi, x), sines)
        assert_same_bits(engine.run(fm.sinpi, -x), -sines)
        assert_same_bits(engine.run(fm.cospi, x), cosines)
        assert_same_bits(engine.run(fm.cospi, -x), cosines)


@both
@floats
def test_the_floats_beside_a_multiple_of_a_half(engine, name, dtype):
    x = multiples_of_a_half(dtype)
    x = x[x < 2.0**54]
    x = np.concatenate([np.nextafter(x, dtype.type(toward)) for toward in (-np.inf, np.inf)])
    results = engine.run(OPERATIONS[name], x)
    assert max(exact_error(OPERATIONS[name], [a], y) for a, y in zip(x, results, strict=True)) <= 1


@floats
def test_symmetry(engine, dtype):
    (x,) = aimed_inputs(OPERATIONS["sinpi"], dtype, 6000)
    assert_same_bits(engine.run(fm.sinpi, -x), -engine.run(fm.sinpi, x))
    assert_same_bits(engine.run(fm.cospi, -x), engine.run(fm.cospi, x))


@floats
def test_only_a_subnormal_result_underflows(engine, dtype):
    normal = np.finfo(dtype).smallest_normal
    assert errors_raised(lambda: engine.run(fm.sinpi, normal / 4))[1] == {"underflow"}
    assert errors_raised(lambda: engine.run(fm.sinpi, normal / 2))[1] == set()
    assert errors_raised(lambda: engine.run(fm.cospi, normal / 4)) == (1, set())


@both
def test_the_reference_is_the_definition(name):
    for x in (1e-300, 0.1, -0.3, 0.499999, 1.25, -2.75, 1e15 + 0.125):
        with gmpy2.context(precision=400):
            plain = getattr(gmpy2, name[:3])(gmpy2.const_pi() * x)
            assert abs(exact_value(OPERATIONS[name], [x]) / plain - 1) < 1e-50
