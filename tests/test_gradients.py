import math

import numpy as np
import pytest
from support import FLOATS, HALVES, assert_same_bits, name_of

import fastmath as fm
from fastmath._bench.timing import typical_inputs
from fastmath._functions.rows import UFUNCS
from fastmath._table import OPERATIONS
from fastmath._table.operation import flat

OF_FLOATS = [row for row in OPERATIONS.values() if "f64" in row.dtypes and row.codes[-1] == "T"]
A, B = np.random.default_rng(0).uniform(0.5, 4, (2, 4, 6))

#: For the rows whose accuracy tests need no formula.
FORMULAS = {
    "add": lambda m, a, b: a + b,
    "subtract": lambda m, a, b: a - b,
    "multiply": lambda m, a, b: a * b,
    "divide": lambda m, a, b: a / b,
    "remainder": lambda m, a, b: a - b * m.floor(a / b),
    "positive": lambda m, x: x,
    "negative": lambda m, x: -x,
    "absolute": lambda m, x: abs(x),
    "reciprocal": lambda m, x: 1 / x,
    "where": lambda m, chosen, a, b: a if chosen else b,
    "clip": lambda m, x, low, high: min(max(x, low), high),
}


def difference_quotient(row, point, position):
    gmpy2 = pytest.importorskip("gmpy2")
    from references import MPFR, formula

    row = row._replace(reference=FORMULAS.get(row.name, row.reference))
    with gmpy2.context(precision=2500):
        point, sides = [gmpy2.mpfr(float(x)) for x in point], []
        step = (abs(point[position]) or 1) * gmpy2.exp2(-100)
        for change in (step, -step):
            sides.append(formula(row, MPFR, [x + change * (i == position) for i, x in enumerate(point)]))
        return float((sides[0] - sides[1]) / (2 * step))


@pytest.mark.parametrize("row", [row for row in OF_FLOATS if row.gradient is not flat], ids=name_of)
@pytest.mark.parametrize("dtype", FLOATS, ids=name_of)
def test_every_row_against_mpfr_differences(row, dtype):
    # The tails and the edges of the domain are where a careless formula cancels or overflows.
    inputs = typical_inputs(row, dtype, 24)
    ends = [30, -30, 1e-6, -1e-6, 1 - 2**-20, 1 + 2**-20, -1 + 2**-20]
    inputs[0] = np.append(inputs[0], [x for x in ends if row.domain[0] < x < row.domain[1]]).astype(inputs[0].dtype)
    inputs = [np.resize(x, inputs[0].size) for x in inputs]
    if row.name == "power":
        inputs[0] = np.abs(inputs[0])
    inputs += [np.full(inputs[0].size, default * 0.75, dtype) for default in row.defaults]
    with np.errstate(all="raise", under="ignore"):
        _, pullback = fm.vjp(UFUNCS[row.name], *inputs)
        gradients = pullback(2.0)
    for position, gradient in enumerate(gradients):
        if inputs[position].dtype == bool or np.isinf(inputs[position]).any():
            assert gradient is None or not gradient.any()
            continue
        expected = [2 * difference_quotient(row, point, position) for point in zip(*inputs, strict=True)]
        info = np.finfo(dtype)
        assert gradient.dtype == dtype
        # A derivative is as sensitive to the rounding of what it is made of as an exponential is: by its argument.
        tolerance = info.eps * (64 + 4 * np.abs(np.log(np.abs(expected) + info.tiny)))
        assert (np.abs(gradient - expected) <= tolerance * np.abs(expected) + 1e4 * info.tiny).all(), (
            gradient,
            expected,
        )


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
