"""What a call means. It is the same on the CPU and on the GPU."""

import numpy as np
import pytest
from support import HALVES, assert_same_bits, name_of

import fastmath as fm

X = np.random.default_rng(0).uniform(1, 9, (4, 5, 6))
LAYOUTS = {
    "contiguous": lambda x: x,
    "transposed": lambda x: x.T,
    "permuted": lambda x: x.transpose(1, 2, 0),
    "stepped": lambda x: x[::2, :, ::3],
    "reversed": lambda x: x[::-1, :, ::-1],
    "offset": lambda x: x.reshape(-1)[1:],
    "odd length": lambda x: x.reshape(-1)[:37],
    "one": lambda x: x[:1, :1, :1],
    "empty": lambda x: x[:, :0],
}


def memory_order(x):
    return [axis for axis in np.argsort([-abs(stride) for stride in x.strides], kind="stable") if x.shape[axis] > 1]


@pytest.mark.parametrize("layout", LAYOUTS.values(), ids=LAYOUTS)
@pytest.mark.parametrize("order", "KCFA")
def test_any_layout_gives_numpys_values_and_layout(place, layout, order):
    result, expected = place.call(fm.sqrt, layout(place.put(X)), order=order), np.sqrt(layout(X), order=order)
    assert_same_bits(place.get(result), expected)
    assert not expected.size or memory_order(result) == memory_order(expected)


@pytest.mark.parametrize("layout", LAYOUTS.values(), ids=LAYOUTS)
def test_out_of_any_layout_is_written_and_nothing_beside_it(place, layout):
    whole, expected = place.put(np.zeros_like(X)), np.zeros_like(X)
    out = layout(whole)
    assert place.call(fm.sqrt, place.put(layout(X).copy()), out=out) is out
    np.sqrt(layout(X), out=layout(expected))
    assert_same_bits(place.get(whole), expected)


@pytest.mark.parametrize(
    "other", [X[0], X[:, :1], X[:1, :, :1].T, X[0, 0, 0, ...], 2.5, np.float32(2.5), 3], ids=np.shape
)
def test_broadcasting(place, other):
    assert_same_bits(place.run(fm.subtract, X, other), X - other)
    assert_same_bits(place.run(fm.subtract, other, X), other - X)


def test_out_may_be_larger_than_the_inputs(place):
    assert_same_bits(place.run(fm.sqrt, X[0], out=np.zeros_like(X)), np.sqrt(X[0]) + 0 * X)
    assert_same_bits(place.run(fm.sqrt, 4.0, out=np.zeros(5)), np.full(5, 2.0))


@pytest.mark.parametrize("where", [X > 5, X[0, 0] > 5, True, False, np.False_], ids=np.shape)
@pytest.mark.parametrize("req", ["write", "add", "null"])
def test_where_and_req(place, where, req):
    expected = {"write": np.sqrt(X), "add": -X + np.sqrt(X), "null": -X}[req]
    assert_same_bits(place.run(fm.sqrt, X, out=-X, where=where, req=req), np.where(where, expected, -X))


def test_req_add_rounds_the_result_before_it_adds(place):
    x, out = X.astype(np.float32), X / 3
    assert_same_bits(place.run(fm.sqrt, x, out=out, req="add"), out + np.sqrt(x))
    counts = np.arange(5, dtype=np.int16)
    assert_same_bits(place.run(fm.less, counts, 3, out=counts, req="add"), counts + (counts < 3))


def test_dtype_and_casting(place):
    assert_same_bits(place.run(fm.sqrt, X, dtype=np.float32), np.sqrt(X, dtype=np.float32))
    assert_same_bits(place.run(fm.sqrt, X, signature="f->f"), np.sqrt(X, dtype=np.float32))
    assert_same_bits(place.run(fm.sqrt, X, out=np.zeros(X.shape, "i2"), casting="unsafe"), np.sqrt(X).astype("i2"))
    assert_same_bits(place.run(fm.sqrt, np.arange(40, dtype="i2")), np.sqrt(np.arange(40, dtype="i2")))


def test_float64_is_rounded_to_float16_once(place):
    x = np.array([1 + 2.0**-11 + 2.0**-40, -(1 + 3 * 2.0**-11 - 2.0**-40), 2.0**-25 + 2.0**-70, 1e300, np.nan, 0.1])
    with np.errstate(all="ignore"):
        assert_same_bits(place.run(fm.positive, x, out=np.zeros(6, np.float16)), x.astype(np.float16))


@pytest.mark.parametrize("dtype", HALVES, ids=name_of)
def test_halves(place, dtype):
    x = X.astype(dtype).reshape(-1)[:-1]
    assert_same_bits(place.run(fm.multiply, x, 0.1), x * 0.1)
    assert_same_bits(place.get(place.call(fm.multiply, place.put(x)[::-1], 0.1)), x[::-1] * 0.1)


def test_bools(place):
    a, b = np.array([False, False, True, True]), np.array([False, True, False, True])
    for name in ("add", "multiply", "less"):
        assert_same_bits(place.run(getattr(fm, name), a, b), getattr(np, name)(a, b))
    assert_same_bits(place.run(fm.where, np.array([0.0, np.nan, -0.0, 2]), a, b), [False, False, False, True])


def test_overlap(place):
    a = place.put(np.arange(9e4).reshape(300, 300))
    place.call(fm.add, a, a.T, out=a)
    assert_same_bits(place.get(a), 301.0 * np.add.outer(np.arange(300), np.arange(300)))
    for source, target in (
        (np.s_[1:], np.s_[:-1]),
        (np.s_[:-1], np.s_[1:]),
        (np.s_[::-1], np.s_[:]),
        (np.s_[:1], np.s_[:]),
    ):
        x, expected = place.put(np.arange(1.0, 5000)), np.arange(1.0, 5000)
        place.call(fm.add, x[source], x[target], out=x[target])
        np.add(expected[source], expected[target], out=expected[target])
        assert_same_bits(place.get(x), expected)


def test_a_mask_that_overlaps_out(place):
    x, expected = place.put(np.arange(5000) % 3 == 0), np.arange(5000) % 3 == 0
    place.call(fm.add, x[1:], True, out=x[1:], where=x[:-1])
    expected[1:] |= expected[:-1].copy()
    assert_same_bits(place.get(x), expected)


@pytest.mark.parametrize(
    ("call", "error", "message"),
    [
        (lambda x, out: fm.add(x, x[:, :2], out), ValueError, "broadcast"),
        (lambda x, out: fm.log(x, out[0]), ValueError, "non-broadcastable output"),
        (lambda x, out: fm.log(x, out, where=x[:, :2] > 0), ValueError, "broadcast"),
        (lambda x, out: fm.log(x, out, where=x), TypeError, "Cannot cast"),
        (lambda x, out: fm.log(x, out.view(np.int64)), TypeError, "Cannot cast"),
        (lambda x, out: fm.log(x, out, dtype=np.float32, casting="safe"), TypeError, "Cannot cast"),
        (lambda x, out: fm.log(x, out, dtype=np.int32), TypeError, "No loop matching|did not contain a loop"),
        (lambda x, out: fm.log(x, out, casting="loose"), ValueError, "casting must be"),
        (lambda x, out: fm.log(x, out, order="Z"), ValueError, "order must be"),
        (lambda x, out: fm.log(x, out, req="append"), ValueError, "req must be"),
        (lambda x, out: fm.log(x, req="add"), ValueError, "needs an `out`"),
        (lambda x, out: fm.log(x, req="null"), ValueError, "needs an `out`"),
        (lambda x, out: fm.log(x, out, out=out), TypeError, "both a positional and keyword"),
        (lambda x, out: fm.log(x, out=(out, out)), ValueError, "exactly one entry"),
        (lambda x, out: fm.log(x, out, axis=0), TypeError, "unexpected keyword argument 'axis'"),
        (lambda x, out: fm.log(x, out, x), TypeError, "positional arguments"),
        (lambda x, out: fm.subtract(x > 0, True, out), TypeError, "boolean subtract"),
        (lambda x, out: fm.leaky_relu(x, "steep", out=out), TypeError, "negative_slope must be a real number"),
    ],
)
def test_bad_input_is_named_and_leaves_out_alone(place, call, error, message):
    x, out = place.put(X), place.put(np.zeros_like(X))
    with pytest.raises(error, match=message):
        call(x, out)
    assert not place.get(out).any()
