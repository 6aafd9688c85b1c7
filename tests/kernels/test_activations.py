import math

import numpy as np
import pytest
from support import FLOATS, assert_same_bits, errors_raised, name_of
from support.oracles import assert_within_bound

import fastmath as fm
from fastmath._table import OPERATIONS

floats = pytest.mark.parametrize("dtype", FLOATS, ids=name_of)
inf, nan = math.inf, math.nan


def with_parameters(name, **values):
    row = OPERATIONS[name]
    return row._replace(parameters=tuple((key, values.get(key, default)) for key, default in row.parameters))


def parameter_values(dtype):
    info = np.finfo(dtype)
    extremes = [3 * info.smallest_subnormal, info.smallest_normal / 3, 1.7 * info.smallest_normal, info.max]
    return [float(dtype.type(x)) for x in (0.1, 1.6732632, -1.99, 3, 2**16, 1e-5, -1e5, 1e-30, 1e30, *extremes)]


@floats
@pytest.mark.parametrize(
    ("name", "expected"),
    [
        ("sigmoid", [0.5, 0.5, 1, 0, nan]),
        ("logsigmoid", [-math.log(2), -math.log(2), -0.0, -inf, nan]),
        ("softplus", [math.log(2), math.log(2), inf, 0, nan]),
        ("silu", [0, -0.0, inf, -0.0, nan]),
        ("elu", [0, -0.0, inf, -1, nan]),
    ],
)
def test_zeros_and_limits_are_exact_and_do_not_warn(engine, dtype, name, expected):
    result, errors = errors_raised(lambda: engine.run(getattr(fm, name), np.array([0, -0.0, inf, -inf, nan], dtype)))
    assert_same_bits(result, np.array(expected, dtype))
    assert not errors


@floats
@pytest.mark.parametrize("name", ["sigmoid", "logsigmoid", "softplus", "silu", "elu"])
def test_both_tails_are_accurate(engine, dtype, name):
    reach = 200 if dtype == np.float32 else 800
    assert_within_bound(engine, OPERATIONS[name], np.linspace(-reach, reach, 20_001, dtype=dtype))


@floats
@pytest.mark.parametrize(("name", "sign"), [("sigmoid", -1), ("logsigmoid", 1), ("softplus", -1), ("silu", -1)])
def test_only_the_vanishing_tail_underflows(engine, dtype, name, sign):
    function, x = getattr(fm, name), sign * np.array([1, 1000, np.finfo(dtype).max], dtype)
    assert errors_raised(lambda: engine.run(function, x))[1] == {"underflow"}
    assert not errors_raised(lambda: engine.run(function, -x))[1]


@floats
def test_sigmoid_never_passes_one(engine, dtype):
    result = engine.run(fm.sigmoid, np.linspace(14, 42, 20_000, dtype=dtype))
    assert result.max() == result[-1] == 1


@floats
def test_softplus_keeps_its_bound_for_any_beta(engine, dtype):
    random, reach = np.random.default_rng(0), 220 if dtype == np.float32 else 1600
    products = np.concatenate([random.uniform(-scale, scale, 1500) for scale in (1e-20, 1, 20, reach)])
    for beta in parameter_values(dtype):
        with np.errstate(all="ignore"):
            x = np.concatenate([products / beta, products]).astype(dtype)
        assert_within_bound(engine, with_parameters("softplus", beta=beta), x)


@floats
def test_elu_keeps_its_bound_for_any_alpha(engine, dtype):
    random = np.random.default_rng(0)
    x = np.concatenate([random.uniform(-scale, scale / 8, 1500) for scale in (1e-37, 1e-9, 0.5, 3, 60)]).astype(dtype)
    for alpha in (*parameter_values(dtype), 0.0, inf, nan):
        assert_within_bound(engine, with_parameters("elu", alpha=alpha), x)


@floats
def test_softplus_has_a_threshold_only_if_given_one(engine, dtype):
    x = np.array([-1000, 1, 1.5, 21], dtype)
    plain = engine.run(fm.softplus, x, beta=2)
    assert plain[2] > 1.5
    assert_same_bits(engine.run(fm.softplus, x, beta=2, threshold=2), np.where(x > 1, x, plain))
    assert engine.run(fm.softplus, np.float64(21)) == pytest.approx(21 + math.exp(-21), abs=1e-14)
    result, errors = errors_raised(lambda: engine.run(fm.softplus, x, threshold=-inf))
    assert_same_bits(result, x)
    assert not errors


@floats
def test_softplus_with_a_degenerate_beta(engine, dtype):
    tiny = float(np.finfo(dtype).smallest_subnormal)
    for x, beta, expected, error in [
        (1, 0.0, inf, {"divide by zero"}),
        (1, -0.0, -inf, {"divide by zero"}),
        (1, tiny, inf, {"overflow"}),
        (inf, 0.0, nan, {"invalid value"}),
        (0, inf, nan, {"invalid value"}),
        (2, inf, 2, set()),
        (-2, inf, 0, set()),
        (1, nan, nan, set()),
    ]:
        result, errors = errors_raised(lambda x=x, beta=beta: engine.run(fm.softplus, np.array([x], dtype), beta))
        assert_same_bits(result, np.array([expected], dtype))
        assert errors == error, (x, beta)


def test_swish_is_silu_and_integers_promote_as_for_exp():
    assert fm.swish is fm.silu
    for dtype in (np.int8, np.int16, np.int64):
        x = np.array([-2, 0, 3], dtype)
        for function in (fm.sigmoid, fm.logsigmoid, fm.softplus, fm.silu, fm.elu):
            assert_same_bits(function(x), function(x.astype(np.exp(x).dtype)))
