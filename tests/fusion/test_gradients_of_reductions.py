"""Each reduction's gradient, against NumPy's differences in long double."""

import numpy as np
import pytest
from support import assert_same_bits

import fastmath as fm

MASK = np.arange(5) != 1


def _logsumexp(x, axis, **keywords):
    return np.log(np.exp(x).sum(axis, **keywords))


REFERENCES = {
    fm.softmax: lambda x, axis: np.exp(x - _logsumexp(x, axis, keepdims=True)),
    fm.log_softmax: lambda x, axis: x - _logsumexp(x, axis, keepdims=True),
    fm.logsumexp: lambda x, axis, b=1: _logsumexp(x + np.log(np.longdouble(b)), axis),
    fm.minmax: lambda x, axis: (x.min(axis), x.max(axis)),
}
CASES = [
    *[(getattr(np, nan + name), {}) for nan in ("", "nan") for name in ("sum", "mean", "var", "std", "min", "max")],
    *[(function, {}) for function in (np.ptp, np.cumsum, np.nancumsum, np.linalg.norm, *REFERENCES)],
    *[(ufunc.accumulate, {}) for ufunc in (np.add, np.minimum, np.maximum)],
    *[(np.linalg.norm, {"ord": order}) for order in (1, np.inf)],
    (np.sum, {"where": MASK, "initial": 2}),
    (np.max, {"where": MASK, "initial": 0.5}),
    (np.mean, {"where": MASK}),
    (np.std, {"ddof": 1, "where": MASK}),
    (np.var, {"mean": 0.25}),
    (fm.logsumexp, {"b": np.arange(1.0, 6)}),
]


@pytest.mark.parametrize(("function", "keywords"), CASES, ids=lambda x: getattr(x, "__name__", None) or ",".join(x))
def test_the_gradient_is_the_slope(function, keywords):
    random, name = np.random.default_rng(0), function.__name__
    x = random.normal(size=(4, 5))
    x[(1, 2), (2, 0)] = np.nan if name.startswith("nan") else x[(1, 2), (2, 0)]
    axes = [1] if "where" in keywords else [0, 1] if name == "accumulate" or "ord" in keywords else [0, 1, None]
    for axis in axes:

        def body(x, function=function, axis=axis):
            y = function(x, axis=axis, **keywords)
            return y[1] - 2 * y[0] if name == "minmax" else y

        y, pullback = fm.vjp(body, x)
        dy, step, slopes = random.normal(size=np.shape(y)), np.longdouble(1e-6), np.zeros(x.shape)
        for at in np.ndindex(x.shape):
            nudge = np.zeros(x.shape, np.longdouble)
            nudge[at] = step
            above, below = (body(x + each, REFERENCES.get(function, function)) for each in (nudge, -nudge))
            slopes[at] = ((above - below) * dy).sum() / (2 * step)
        np.testing.assert_allclose(pullback(dy)[0], slopes, 1e-7, 1e-8)


def test_a_deviation_of_zero_has_a_gradient_of_zero():
    for function in (fm.std, lambda x: np.linalg.norm(x)):
        assert_same_bits(fm.vjp(function, np.zeros(3))[1](1.0)[0], np.zeros(3))


def test_the_gradient_of_a_variance_keeps_its_digits_beside_a_large_mean():
    x = np.array([0, 0, 1], "f4") + 2**23
    np.testing.assert_allclose(fm.vjp(fm.var, x)[1](1.0)[0], np.array([-2, -2, 4]) / 9, 1e-6)


def test_a_row_of_nan_alone_has_a_gradient_of_zero_and_warns_once():
    with pytest.warns(RuntimeWarning, match="Degrees of freedom"):
        _, pullback = fm.vjp(lambda x: np.nanvar(x, 1), np.array([[np.nan, np.nan], [0, 2]]))
    assert_same_bits(pullback(np.ones(2))[0], [[0.0, 0], [-1, 1]])


def test_a_masked_term_of_a_softmax_has_a_gradient_of_zero():
    assert fm.vjp(fm.logsumexp, np.array([-np.inf, 1, 1]))[1](1.0)[0].tolist() == [0, 0.5, 0.5]


def test_the_gradient_of_a_running_sum_on_the_gpu(device):
    x = np.arange(600.0).reshape(2, 300)
    _, pullback = fm.vjp(lambda x: x.cumsum(1), device.put(x))
    assert_same_bits(device.get(pullback(device.put(x)))[0], x[:, ::-1].cumsum(1)[:, ::-1])


@pytest.mark.parametrize("dy", [1.5, np.float32(1e-40)])
@pytest.mark.parametrize("loss", [lambda x, s: (x * x * s).sum(), lambda x, s: (x[1:] * s).max(0)])
def test_a_pullback_on_the_gpu_takes_a_number(device, loss, dy):
    x = np.linspace(1, 2, 12, dtype=np.float32).reshape(3, 4)
    _, pullback = fm.vjp(loss, device.put(x), 2.0)
    assert_same_bits(device.get(pullback(dy)), fm.vjp(loss, x, 2.0)[1](dy))


@pytest.mark.parametrize(("ufunc", "sign"), [(np.maximum, 1), (np.minimum, -1)])
@pytest.mark.parametrize("first", [1e8, np.inf])
def test_a_large_term_swallows_no_later_gradient_of_a_running_extreme(place, ufunc, sign, first):
    x, dy = sign * np.float32([[1, 2, 3], [2, 1, 3]]), np.float32([[first, 1, 1e-40], [1, 2, 4]])
    _, pullback = fm.vjp(lambda x: ufunc.accumulate(x, 1), place.put(x))
    assert_same_bits(place.get(pullback(place.put(dy)))[0], np.float32([[first, 1, 1e-40], [3, 0, 4]]))
