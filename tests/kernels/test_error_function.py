import math

import numpy as np
import pytest
from support import FLOATS, assert_same_bits, errors_raised, name_of

import fastmath as fm
from fastmath._functions.gelu import gelu
from fastmath._table import OPERATIONS

gmpy2 = pytest.importorskip("gmpy2")

from tools.accuracy.references import exact_error, exact_value  # noqa: E402

ERF, GELU, GELU_TANH = (OPERATIONS[name] for name in ("erf", "gelu", "gelu_tanh"))
floats = pytest.mark.parametrize("dtype", FLOATS, ids=name_of)
gelus = pytest.mark.parametrize("row", [GELU, GELU_TANH], ids=name_of)


@floats
def test_erf_is_odd_and_rises_to_exactly_one(engine, dtype):
    x = np.append(np.linspace(0, 7, 200_000), [1e30, np.inf]).astype(dtype)
    y = engine.run(fm.erf, x)
    assert_same_bits(engine.run(fm.erf, -x), -y)
    assert y.max() == 1
    assert (y[x > 6] == 1).all()


def test_erf_on_both_sides_of_each_change_of_polynomial(engine):
    edges = (np.arange(511) + 0.5) * 3 / 256
    x = np.concatenate([edges, np.nextafter(edges, 0), np.nextafter(edges, 7)])
    assert max(exact_error(ERF, [a], y) for a, y in zip(x, engine.run(fm.erf, x), strict=True)) <= 1


@floats
@gelus
def test_gelu_keeps_its_digits_down_the_negative_tail(engine, row, dtype):
    """By MPFR alone, because here a wider float is itself most of an ULP off."""
    end = {(GELU, "f"): 14.6, (GELU, "d"): 38.8, (GELU_TANH, "f"): 11.1, (GELU_TANH, "d"): 21.8}[row, dtype.char]
    x = -np.append(np.linspace(0, end, 500), np.linspace(0.9 * end, end, 300)).astype(dtype)
    with np.errstate(under="ignore"):
        y = engine.run(row, x)
    assert max(exact_error(row, [a], b) for a, b in zip(x, y, strict=True)) <= 2
    assert y[-1] == 0
    assert np.signbit(y).all()


@floats
@gelus
def test_gelu_of_a_large_number_is_that_number(engine, row, dtype):
    x = np.array([9, 13, 40, 1e10, np.finfo(dtype).max, np.inf], dtype)
    result, errors = errors_raised(lambda: engine.run(row, x))
    assert_same_bits(result, x)
    assert not errors


@floats
@pytest.mark.parametrize("row", [ERF, GELU, GELU_TANH], ids=name_of)
def test_underflow_is_reported_for_a_result_below_the_normal_range(engine, row, dtype):
    small = float(np.finfo(dtype).smallest_normal)
    for x in (0, small / 7, -small / 7, small * 1.3, small * 2.1, 1e-30, -9, -10.5, -13.1, -14, -21.4, -38, -1000):
        expected = {"underflow"} if 0 < abs(exact_value(row, [x])) < small or (x < -40 and row != ERF) else set()
        assert errors_raised(lambda: engine.run(row, np.full(2, x, dtype)))[1] == expected, x  # noqa: B023


def test_the_references_are_pytorchs_formulas():
    with gmpy2.context(precision=200):
        x = gmpy2.mpfr(-3)
        inner = gmpy2.sqrt(2 / gmpy2.const_pi()) * (x + gmpy2.mpfr("0.044715") * x**3)
        assert abs(exact_value(GELU, [x]) / (x * (1 + gmpy2.erf(x / gmpy2.sqrt(2))) / 2) - 1) < 1e-29
        assert abs(exact_value(GELU_TANH, [x]) / (x * (1 + gmpy2.tanh(inner)) / 2) - 1) < 1e-29


def test_approximate_chooses_the_formula():
    out = np.ones(1)
    assert gelu(1) == pytest.approx((1 + math.erf(math.sqrt(0.5))) / 2, rel=1e-15)
    assert gelu([1], "tanh", out=out, req="add") is out
    assert out[0] == pytest.approx(1 + (1 + math.tanh(math.sqrt(2 / math.pi) * 1.044715)) / 2, rel=1e-15)


@pytest.mark.parametrize("approximate", ["sigmoid", True, None, np.zeros(2)])
def test_an_unknown_approximation_is_an_error(approximate):
    with pytest.raises(ValueError, match="approximate must be 'none' or 'tanh'"):
        gelu(np.zeros(2), approximate)
