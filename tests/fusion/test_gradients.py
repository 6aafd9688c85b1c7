import math

import numpy as np
import pytest
from support import FLOATS, HALVES, assert_same_bits, name_of

import fastmath as fm
from fastmath._bench.timing import typical_inputs
from fastmath._core.dtypes import kernel_name
from fastmath._functions.ufunc import UFUNCS
from fastmath._table import OPERATIONS
from fastmath._table.operation import flat
from tools.accuracy.samples import special_inputs

OF_FLOATS = [row for row in OPERATIONS.values() if "f64" in row.dtypes and row.result_codes[0] == "T"]
A, B = np.random.default_rng(0).uniform(0.5, 4, (2, 4, 6))


@pytest.mark.parametrize("row", [row for row in OF_FLOATS if row.gradient is not flat], ids=name_of)
@pytest.mark.parametrize("dtype", FLOATS, ids=name_of)
def test_every_row_keeps_its_bound_over_its_whole_domain(row, dtype, request):
    pytest.importorskip("gmpy2")
    from tools.accuracy.gradients import errors, hard_inputs

    if kernel_name(dtype) not in row.dtypes:
        pytest.skip("it computes in float64")
    count = 4000 if request.config.getoption("--long") else 100
    inputs = map(np.concatenate, zip(hard_inputs(row, dtype, count), special_inputs(row, dtype), strict=True))
    found = list(errors(row, [x[: 2 * count + 150] for x in inputs]))
    assert len(found) > count / 2
    assert max(found).ulp <= row.gradient_ulp


@pytest.mark.parametrize("exponent", [-4, -1, -0.5, 0.5, 1, 1.5, 2, 3, 4, 4.125, 0.375, 0.1, 0])
@pytest.mark.parametrize("dtype", FLOATS, ids=name_of)
def test_a_constant_exponent_keeps_the_bound(exponent, dtype):
    pytest.importorskip("gmpy2")
    from tools.accuracy.gradients import errors, hard_inputs

    stored = float(dtype.type(exponent))
    row = OPERATIONS["cbrt"]._replace(reference=lambda m, x: x**stored)
    assert max(errors(row, hard_inputs(row, dtype, 60), lambda x: x**exponent)).ulp <= row.gradient_ulp
    assert_same_bits(fm.vjp(lambda x: x**2, np.arange(5, dtype=dtype))[1](1)[0], 2 * np.arange(5, dtype=dtype))


inf, nan = math.inf, math.nan
#: The slopes at -inf, 0 and inf. None is outside the domain, or where there is no limit.
LIMITS = {
    **dict.fromkeys(("log", "log2", "log10", "sqrt"), (None, inf, 0)),
    **dict.fromkeys(("tanh", "arctan", "arcsinh", "softsign"), (0, 1, 0)),
    **dict.fromkeys(("softplus", "silu", "gelu", "gelu_tanh"), (0, 0.5, 1)),
    **dict.fromkeys(("exp", "expm1"), (0, 1, inf)),
    **dict.fromkeys(("sin", "tan", "arcsin", "arctanh"), (None, 1, None)),
    **dict.fromkeys(("cos", "cospi"), (None, 0, None)),
    **dict.fromkeys(("positive", "conjugate"), (1, 1, 1)),
    "negative": (-1, -1, -1),
    **dict.fromkeys(("absolute", "fabs"), (-1, 0, 1)),
    **dict.fromkeys(("deg2rad", "radians"), (math.pi / 180,) * 3),
    **dict.fromkeys(("rad2deg", "degrees"), (180 / math.pi,) * 3),
    "square": (-inf, 0, inf),
    "reciprocal": (0, -inf, 0),
    "cbrt": (0, inf, 0),
    "rsqrt": (None, -inf, 0),
    "log1p": (None, 1, 0),
    "exp2": (0, math.log(2), inf),
    "sinh": (inf, 1, inf),
    "cosh": (-inf, 0, inf),
    "arccosh": (None, None, 0),
    "arccos": (None, -1, None),
    "sinpi": (None, math.pi, None),
    **dict.fromkeys(("erf", "special_erf"), (0, 2 / math.sqrt(math.pi), 0)),
    **dict.fromkeys(("sigmoid", "expit"), (0, 0.25, 0)),
    **dict.fromkeys(("logsigmoid", "log_expit"), (1, 0.5, 0)),
    "erfc": (0, -2 / math.sqrt(math.pi), 0),
    "erfcx": (-inf, -2 / math.sqrt(math.pi), 0),
    "erfinv": (None, math.sqrt(math.pi) / 2, None),
    "ndtr": (0, 1 / math.sqrt(2 * math.pi), 0),
    "log_ndtr": (inf, math.sqrt(2 / math.pi), 0),
    **dict.fromkeys(("ndtri", "logit"), (None, inf, None)),
    "gammaln": (None, -inf, inf),
    "digamma": (None, inf, 0),
    "entr": (None, inf, -inf),
    "elu": (0, 1, 1),
    "relu": (0, 0, 1),
    "relu6": (0, 0, 0),
    "leaky_relu": (0.01, 0.01, 1),
}


@pytest.mark.parametrize("row", [r for r in OF_FLOATS if r.gradient is not flat and r.signature == "T->T"], ids=name_of)
@pytest.mark.parametrize("dtype", FLOATS, ids=name_of)
def test_the_limits_at_zero_and_the_infinities(row, dtype):
    points = [(x, slope) for x, slope in zip((-inf, 0, inf), LIMITS[row.name], strict=True) if slope is not None]
    x, expected = np.array([*points, (nan, nan)][: None if row.is_approximate else -1], dtype).T
    gradients = quiet_gradients(UFUNCS[row.name], x, *row.defaults)
    np.testing.assert_allclose(gradients[0], expected, rtol=4 * np.finfo(dtype).eps)


@pytest.mark.parametrize(
    ("function", "point", "expected"),
    [
        (fm.divide, (1, inf), (0, 0)),
        (fm.divide, (inf, 2), (0.5, -inf)),
        (fm.divide, (0, 1e-44), (None, 0)),
        (fm.remainder, (3, inf), (1, 0)),
        (fm.hypot, (-inf, 1), (-1, 0)),
        (fm.hypot, (inf, inf), (0.5**0.5,) * 2),
        (fm.hypot, (0, 0), (0, 0)),
        (fm.arctan2, (inf, 1), (0, 0)),
        (fm.arctan2, (1, -inf), (0, 0)),
        (fm.arctan2, (0, 0), (0, 0)),
        (fm.logaddexp, (inf, 1), (1, 0)),
        (fm.logaddexp2, (-inf, inf), (0, 1)),
        (fm.logaddexp2, (-inf, -inf), (0.5, 0.5)),
        (fm.fmod, (3, inf), (1, 0)),
        (fm.fmin, (nan, 1), (0, 1)),
        (fm.fmax, (1, nan), (1, 0)),
        (fm.fmax, (1, 1), (1, 0)),
        (fm.heaviside, (0, 0.5), (0, 1)),
        (fm.logaddexp, (-inf, inf), (0, 1)),
        (fm.logaddexp, (-inf, -inf), (0.5, 0.5)),
        (fm.logaddexp, (inf, inf), (0.5, 0.5)),
        (fm.power, (inf, -1), (0, 0)),
        (fm.power, (inf, 0.5), (0, inf)),
        (fm.power, (inf, 1), (1, inf)),
        (fm.power, (-inf, 2), (-inf, nan)),
        (fm.power, (0.5, inf), (0, 0)),
        (fm.power, (2, -inf), (0, 0)),
        (fm.power, (2, inf), (inf, inf)),
        (fm.power, (-2, 0.5), (nan, nan)),
        (fm.power, (0, -1), (-inf, -inf)),
        (fm.softplus, (inf, 1), (1, 0)),
        (fm.softplus, (-inf, 1), (0, 0)),
    ],
    ids=lambda x: name_of(x) or str(x),
)
@pytest.mark.parametrize("dtype", FLOATS, ids=name_of)
def test_the_limits_of_two_arguments(function, point, expected, dtype):
    for gradient, slope in zip(quiet_gradients(function, *map(dtype.type, point)), expected, strict=True):
        if slope is not None:
            np.testing.assert_allclose(gradient, slope, rtol=4 * np.finfo(dtype).eps)


def quiet_gradients(function, *inputs):
    """Only the function may warn."""
    with np.errstate(all="ignore"):
        _, pullback = fm.vjp(function, *inputs)
    with np.errstate(all="raise"):
        return pullback(1.0)


#: Each takes `x` and a branch, of which it chooses only the second element.
CHOICES = {
    "where": lambda x, branch: fm.where(x > 1, branch, 0.0),
    "where not": lambda x, branch: np.where(x < 1, 0.0, branch),
    "maximum": lambda x, branch: fm.maximum(branch, 0.1),
    "minimum": lambda x, branch: -fm.minimum(-0.1, -branch),
    "clip": lambda x, branch: fm.clip(branch, 0.1, 100.0),
    "bound": lambda x, branch: fm.clip(0.1 + 0 * (x > 0), branch, 100.0),
    "relu": lambda x, branch: fm.relu(branch - 0.1),
    "max": lambda x, branch: branch.max(),
    "min": lambda x, branch: -(-branch).min(axis=0),
}
#: At 0 each is at most 0, and has a slope that is infinite or NaN. Its slope at 4 follows.
BRANCHES = {
    "log": (fm.log, 0.25),
    "sqrt": (fm.sqrt, 0.25),
    "chain": (lambda x: fm.sqrt(fm.sqrt(x * 4)).astype(float) * 2 + fm.log(x), 0.5),
    "product": (lambda x: x**0.5 * fm.sqrt(x), 1),
    "sum": (lambda x: (fm.sqrt(x) * np.ones((2, 1))).sum(axis=0), 0.5),
}


@pytest.mark.parametrize("choice", CHOICES)
@pytest.mark.parametrize("branch", BRANCHES)
def test_a_branch_that_is_not_chosen_adds_exactly_zero(choice, branch):
    (function, slope), choose = BRANCHES[branch], CHOICES[choice]
    (gradient,) = quiet_gradients(lambda x: choose(x, function(x)), np.array([0.0, 4]))
    assert gradient.tolist() == [0, slope]


def test_a_branch_that_is_not_chosen_adds_nothing_to_a_shared_input(place):
    x = place.put(np.array([-1.0, 0, 4, nan]))
    gradients = quiet_gradients(lambda x, w: fm.where(x > 0, w * fm.sqrt(x), w), x, 3.0)
    assert [place.get(each).tolist() for each in gradients] == [[0, 0, 0.75, 0], 5]


def test_a_chosen_branch_keeps_its_infinity_and_its_nan():
    (gradient,) = quiet_gradients(lambda x: fm.where(x < 1, fm.sqrt(x), 0.0), np.array([0.0, -1, 4]))
    assert_same_bits(gradient, [inf, nan, 0])


@pytest.mark.parametrize("count", [1, 15, 16, 17, 31, 32, 33, 65, 130])
def test_any_number_of_inputs_and_one_out_for_all_their_gradients(count):
    inputs, total = np.arange(3.0 * count).reshape(count, 3), np.zeros(3)
    _, pullback = fm.vjp(lambda *a: (sum(x * x for x in a),), *inputs)
    assert_same_bits(pullback((1.0,)), 2 * inputs)
    pullback((1.0,), out=(total,) * count, req="add")
    assert_same_bits(total, 2 * inputs.sum(0))


def test_a_body_that_fuse_would_not_trace_still_has_a_gradient():
    noise, x = np.random.default_rng(0), np.array([1.0, 2])
    y, pullback = fm.vjp(lambda x: x * noise.random(2), x)
    assert_same_bits(pullback(1.0)[0], y / x)
    for body in (lambda x, on: x * 2 if on is True else x, lambda x, on: x * 2 if type(on) is bool else x):
        assert fm.vjp(body, x, True)[1](1.0)[0].tolist() == [2, 2]
    with pytest.raises(TypeError, match="tell a tracer"):
        fm.vjp(lambda x, s: x * s if type(s) is float else x, x, 2.0)


@pytest.mark.parametrize("row", [row for row in OF_FLOATS if row.gradient is flat], ids=name_of)
def test_steps_have_a_gradient_of_zeros(row):
    inputs = typical_inputs(row, "f4", 5)
    for gradient in fm.vjp(UFUNCS[row.name], *inputs, *row.defaults)[1](np.inf)[: row.input_count]:
        assert_same_bits(gradient, np.zeros(5, "f4"))


KINKS = {
    "absolute": [(0,)],
    "relu": [(0,), (np.nan,)],
    "relu6": [(0,), (6,)],
    "leaky_relu": [(0,)],
    "elu": [(0,)],
    "softsign": [(0,)],
    "sqrt": [(0,)],
    "minimum": [(1, 1), (np.nan, 1)],
    "maximum": [(1, 1), (1, np.nan)],
    "clip": [(0, 0, 1), (1, 0, 1), (0, 2, 1)],
    "copysign": [(0, -1), (2, -0.0)],
    "remainder": [(4, 2), (-1, 2)],
    "power": [(0, 0), (0, 1), (0, 2), (2, 0), (0, 0.5)],
    "arctan2": [(0, 1), (0, -1)],
    "logaddexp": [(1, 1), (-np.inf, 0)],
}


@pytest.mark.parametrize("name", KINKS)
def test_the_conventions_at_kinks_are_pytorchs(name):
    torch = pytest.importorskip("torch")
    theirs = getattr(torch, name.replace("power", "pow"), None) or getattr(torch.nn.functional, name)
    inputs = np.array(KINKS[name], float).T.copy()
    tensors = [torch.tensor(x, requires_grad=True) for x in inputs]
    theirs(*tensors).sum().backward()
    with np.errstate(all="ignore"):
        gradients = fm.vjp(getattr(fm, name), *inputs)[1](1.0)
    np.testing.assert_allclose(gradients, [x.grad.numpy() for x in tensors], rtol=1e-15)


def test_the_logarithms_and_round(place):
    x, dy = place.put(A), place.put(B)
    y, pullback = fm.vjp(fm.log, x)
    assert_same_bits(place.get(y), place.get(fm.log(x)))
    assert_same_bits(place.get(place.call(pullback, dy)[0]), B / A)
    assert_same_bits(place.get(fm.vjp(fm.log2, x)[1](dy)[0]), B / (A * math.log(2)))
    gradient, of_decimals = fm.vjp(fm.round, x, 1)[1](dy)
    assert_same_bits(place.get(gradient), np.zeros_like(A))
    assert of_decimals is None


def test_broadcast_inputs_get_their_own_shapes_and_dtypes(place):
    row, column, counts = np.float32([1, 2, 3]), np.array([[4.0], [5]]), np.array([1, 1, 2])
    _, pullback = fm.vjp(lambda a, b, s, n, unused: a * b * s * n + a, *map(place.put, (row, column, 2.0, counts, A)))
    gradients = pullback(place.put(np.ones((2, 3))))
    assert gradients[3] is None
    expected = [np.float32([20, 20, 38]), np.array([[18.0], [18]]), np.float64(81), np.zeros_like(A)]
    for gradient, each in zip(gradients[:3] + gradients[4:], expected, strict=True):
        assert_same_bits(place.get(gradient), each)


def test_gradients_accumulate_into_out():
    totals = np.ones_like(A), None, np.ones(6)
    _, pullback = fm.vjp(lambda a, n, b: a * b * n, A, 2, np.full(6, 3.0))
    for _ in range(2):
        results = pullback(1.0, out=totals, req="add")
    assert all(result is total for result, total in zip(results, totals, strict=True))
    assert_same_bits(totals[0], np.full_like(A, 13))
    np.testing.assert_allclose(totals[2], 1 + 4 * A.sum(0), rtol=1e-15)


def test_reductions_several_results_and_scalar_arithmetic_against_pytorch():
    torch = pytest.importorskip("torch")

    def body(m, x, w, s):
        logits = x * w / (2 * s**2)
        top = logits.max(axis=1, keepdims=True) if m is fm else logits.amax(1, keepdims=True)
        return m.log(m.exp(logits - top).sum(1)).mean() + w.min(), m.where(x > 2, x, s * x) + top, w * w

    inputs = (np.round(A), np.array([1.0, 1, 2, 2, 3, 3]), 0.7)
    seeds = (2.0, B, B[0])
    tensors = [torch.tensor(x, dtype=torch.float64, requires_grad=True) for x in inputs]
    expected = torch.autograd.grad(
        body(torch, *tensors), tensors, [torch.tensor(x, dtype=torch.float64) for x in seeds]
    )
    gradients = fm.vjp(fm.fuse(lambda *x: body(fm, *x)), *inputs)[1](seeds)
    for gradient, each in zip(gradients, expected, strict=True):
        assert np.shape(gradient) == each.shape
        np.testing.assert_allclose(gradient, each.numpy(), rtol=1e-12)


@pytest.mark.parametrize("dtype", HALVES, ids=name_of)
def test_a_halfs_gradient_is_computed_in_float32(dtype):
    x = A.astype(dtype)
    assert_same_bits(fm.vjp(fm.log1p, x)[1](3)[0], (3 / (1 + x.astype("f4"))).astype(dtype))


def test_the_pullback_keeps_what_the_function_read_and_does_not_warn_again():
    scale = 2.0
    with pytest.warns(RuntimeWarning, match="log"):
        _, pullback = fm.vjp(lambda x: fm.log(x) * fm.log(x) * 0 + x * scale, np.array([-1.0, 1]))
    scale = 3.0
    with np.errstate(all="raise"):
        assert pullback(1.0)[0][1] == 2


@pytest.mark.parametrize(
    ("call", "error", "message"),
    [
        (lambda: fm.vjp(3, A), TypeError, "takes a function"),
        (lambda: fm.vjp(fm.log, A + 1j), TypeError, "complex"),
        (lambda: fm.vjp(fm.log, np.ma.array(A)), TypeError, "MaskedArray"),
        (lambda: fm.vjp(lambda x, s: x * math.log(s), A, 2.0)[1](1.0), TypeError, "foreign call"),
        (lambda: fm.vjp(fm.log, A)[1](np.ones(5)), ValueError, "dy has shape"),
        (lambda: fm.vjp(fm.log, A[0])[1](A), ValueError, "dy has shape"),
        (lambda: fm.vjp(fm.log, A)[1]("one"), TypeError, "dy must be real"),
        (lambda: fm.vjp(lambda x: (x, x), A)[1](A), ValueError, "dy must be a tuple"),
        (lambda: fm.vjp(fm.add, A, B)[1](A, out=(A.copy(),)), ValueError, "one entry for each"),
        (lambda: fm.vjp(fm.log, A)[1](A, req="add"), ValueError, "needs an `out`"),
    ],
)
def test_bad_input(call, error, message):
    with pytest.raises(error, match=message):
        call()
