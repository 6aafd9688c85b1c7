"""`minmax`."""

import inspect
import operator

import numpy as np
import pytest
from support import FLOATS, HALVES, INTEGERS, assert_same_bits, name_of
from support.histograms import REAL_DTYPES, random_values

import fastmath as fm

EVERY_FLOAT = [*HALVES, *FLOATS, np.dtype(np.longdouble)]
LENGTHS = [1, 2, 7, 33, 150, 8300]


def positions(length):
    return range(length) if length < 200 else [0, 1023, 1024, 2048, 8192, length - 1]


@pytest.mark.parametrize("dtype", REAL_DTYPES, ids=str)
def test_every_real_dtype(engine, dtype):
    for length in LENGTHS:
        x = random_values(dtype, length, seed=length)
        low, high = engine.run(fm.minmax, x)
        assert (type(low), type(high)) == (dtype.type, dtype.type)
        assert (low, high) == (x.min(), x.max())


@pytest.mark.parametrize("dtype", [*INTEGERS, *FLOATS], ids=name_of)
def test_an_extreme_is_found_wherever_it_is(engine, dtype):
    info = np.iinfo(dtype) if dtype.kind in "iu" else None
    least, greatest = (info.min, info.max) if info else (-np.inf, np.inf)
    for length in LENGTHS[1:]:
        for position in positions(length):
            x = np.ones(length, dtype)
            x[position], x[position - 1] = least, greatest
            assert engine.run(fm.minmax, x) == (least, greatest)


@pytest.mark.parametrize("dtype", EVERY_FLOAT, ids=name_of)
def test_nan_propagates_and_zeros_are_ordered(engine, dtype):
    for length in LENGTHS[1:]:
        for position in positions(length):
            for rest, odd, expected in [(1, np.nan, [np.nan] * 2), (0.0, -0.0, [-0.0, 0.0]), (-0.0, 0.0, [-0.0, 0.0])]:
                x = np.full(length, rest, dtype)
                x[position] = odd
                assert_same_bits(np.array(engine.run(fm.minmax, x)), np.array(expected, dtype))


@pytest.mark.parametrize("x", [[0.0, 2.0], [-0.0, 2.0], [-2.0, 0.0], [-2.0, -0.0], [-5e-324, 5e-324], [np.inf] * 2])
def test_a_lone_zero_keeps_its_sign(engine, x):
    assert_same_bits(engine.run(fm.minmax, np.tile(x, 40)), x)


@pytest.mark.parametrize("threads", [1, 2, 5])
def test_any_number_of_threads(threads):
    x = np.zeros(1 << 21)
    with fm.options(threads=threads):
        assert fm.explain(fm.minmax, x).threads == threads
        for position in (0, x.size // 2, -1):
            for odd, expected in [(-0.0, [-0.0, 0.0]), (np.nan, [np.nan] * 2), (3.0, [0.0, 3.0])]:
                x[position] = odd
                assert_same_bits(fm.minmax(x), expected)
            x[position] = 0


def test_any_layout():
    x = random_values(np.dtype(np.float32), 60_000).reshape(200, 300)
    for view in (x.T, x[::-3, 1::2], x[5, 5], np.broadcast_to(x[:, :1], (4, 200, 900)), x[:3].tolist()):
        assert fm.minmax(view) == (np.min(view), np.max(view))


def test_an_empty_array_is_an_error():
    with pytest.raises(ValueError, match="empty"):
        fm.minmax(np.ones((3, 0)))


@pytest.mark.parametrize(
    "x", [np.array([5, 2, 9], "M8[D]"), np.array([2 + 1j, 1 + 5j]), np.ma.masked_equal([1, 2, 99], 99), [2**70, 3]]
)
def test_what_has_no_loop_goes_to_numpy(x):
    assert fm.explain(fm.minmax, x).backend == "numpy"
    assert fm.minmax(x) == (np.min(x), np.max(x))


@pytest.mark.parametrize("axis", [None, 0, -1, (0, 2), ()])
@pytest.mark.parametrize("keepdims", [False, True])
@pytest.mark.parametrize("dtype", ["f2", "f4", "f8", "i1", "u8", ">f8", "g"])
def test_it_takes_numpys_arguments(axis, keepdims, dtype):
    x = np.random.default_rng(0).integers(1, 99, (3, 4, 5)).astype(dtype)
    for extra in ({}, {"initial": 50}, {"initial": 50, "where": x[0] > 20}):
        expected = [function(x, axis, keepdims=keepdims, **extra) for function in (np.min, np.max)]
        outs = tuple(np.empty(np.shape(each)) for each in expected)
        for result, each in zip(fm.minmax(x, axis, None, keepdims, **extra), expected, strict=True):
            assert type(result) is type(each)
            assert_same_bits(result, each)
        assert all(map(operator.is_, fm.minmax(a=x, axis=axis, out=outs, keepdims=keepdims, **extra), outs))
        assert np.array_equal(outs, expected)


def test_its_older_name_a_pair_of_initials_and_bad_input():
    assert fm.minmax(x=[3, 1]) == (1, 3)
    assert fm.minmax(np.empty(0), initial=(7, -7)) == (7, -7)
    x = np.array([[1.0, 4], [3, 2]])
    assert np.array_equal(fm.minmax(x, 0, (x[1], x[0])), [[1, 2], [3, 4]])
    for call, error in [
        (lambda: fm.minmax(), TypeError),
        (lambda: fm.minmax(x, x=x), TypeError),
        (lambda: fm.minmax(x, 0, x[0]), TypeError),
        (lambda: fm.minmax(x, 0, (x[0],)), ValueError),
        (lambda: fm.minmax(x, 2), np.exceptions.AxisError),
        (lambda: fm.minmax(x, where=x > 1), ValueError),
    ]:
        with pytest.raises(error):
            call()
    if hasattr(np, "minmax"):
        assert [*inspect.signature(fm.minmax).parameters][:-1] == [*inspect.signature(np.minmax).parameters]
