"""``**`` is the ufunc that NumPy's operator calls: in its dtype, and in the words of its warnings."""

import operator
import warnings

import numpy as np
import pytest
from support import assert_same_bits
from support.bodies import outcome

import fastmath as fm

EXPONENTS = [2, 2.0, 0.5, -1, -1.0, 1, 0, True, np.float64(0.5), np.float32(2), np.int8(2), np.int64(-1)]


def values(dtype):
    """Each power of these is exact, or is an error."""
    if np.dtype(dtype).kind in "biu":
        return np.array([0, 1, 4]).astype(dtype)
    if np.dtype(dtype).kind == "c":
        return np.array([1, 4, 2.0 ** (np.finfo(dtype).maxexp - 2)], dtype)
    large = np.ldexp(np.dtype(dtype).type(1), np.finfo(dtype).maxexp - 2)
    return np.array([0, -0.0, 1, 4, -4, large, np.inf, -np.inf, np.nan], dtype)


def forms(operate, exponent):
    yield lambda x: fm.fuse(lambda x: operate(x.copy(), exponent))(x)
    yield lambda x: fm.fuse(lambda x, n: operate(x.copy(), n))(x, exponent)
    yield lambda x: fm.fuse(lambda x, n: hash(0) or operate(x.copy(), n))(x, exponent)
    yield lambda x: operate(fm.Array(x.copy()), exponent)


@pytest.mark.parametrize("operate", [operator.pow, operator.ipow])
@pytest.mark.parametrize("dtype", ["f2", "f4", "f8", ">f8", "g", "c16", "i4", "?"])
def test_fused_unfused_and_on_an_array(dtype, operate):
    x = values(dtype)
    for exponent in EXPONENTS:
        expected, should_warn = outcome(lambda: operate(x.copy(), exponent))  # noqa: B023
        is_short_cut = not any("power" in message for message in should_warn or ())
        for form in forms(operate, exponent):
            result, warned = outcome(lambda: form(x))  # noqa: B023
            if should_warn is None:
                assert type(result) is type(expected), exponent
            elif is_short_cut and type(exponent) is (float if exponent == 0.5 else int):
                assert warned == should_warn, exponent
                assert_same_bits(result, expected)
            else:
                assert result.dtype == expected.dtype, exponent
                assert {each.split()[-1] for each in warned} <= {each.split()[-1] for each in should_warn} | {"power"}


def test_only_the_short_cuts_have_traces_of_their_own(traces):
    fused, x = fm.fuse(lambda x, n: x**n + 1), np.array([-4.0])
    with warnings.catch_warnings(record=True) as seen:
        warnings.simplefilter("always")
        for exponent in (0.3, 0.7, 1.5, 0.5, 0.5, 2.5):
            fused(x, exponent)
    assert [str(each.message).split()[-1] for each in seen] == [*["power"] * 3, "sqrt", "sqrt", "power"]
    assert len(traces) == 2


def test_the_function_keeps_its_own_name():
    assert outcome(lambda: fm.fuse(lambda x: np.power(x, 0.5))(-np.ones(2)))[1] == [
        "invalid value encountered in power"
    ]


def test_an_exponent_of_a_half_still_has_a_gradient():
    _, pullback = fm.vjp(operator.pow, np.array([4.0]), 0.5)
    np.testing.assert_allclose(np.hstack(pullback(1.0)), [0.25, 2 * np.log(4)], rtol=1e-15)


def test_pandas_operator_stays_quiet_beside_a_function_that_warns():
    series = pytest.importorskip("pandas").Series([-1.0, 4.0])
    for body in (lambda x: x**0.5, lambda x: x**0.5 + np.sqrt(x)):
        assert outcome(lambda body=body: fm.fuse(body)(series))[1] == outcome(lambda body=body: body(series))[1]
        assert fm.explain(fm.fuse(body), series).backend != "numpy"
