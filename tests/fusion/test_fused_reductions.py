import itertools
import math
import tracemalloc

import numpy as np
import pytest
from support import FLOATS, HALVES, assert_same_bits, errors_raised, name_of

import fastmath as fm

NAMES = ["sum", "mean", "min", "max"]


def reducing(name, axis=None, keepdims=False):
    return fm.fuse(lambda x, y: getattr(np, name)(x * y, axis=axis, keepdims=keepdims))


def whole_numbers(shape, dtype):
    """Their sums are exact in any order."""
    return np.random.default_rng(0).integers(0, 10, shape).astype(dtype)


@pytest.mark.parametrize("name", NAMES)
@pytest.mark.parametrize(
    "shape", [(), (1,), (100_003,), (3, 20_001), (20_001, 3), (600, 700), (5, 1, 37, 300), (9000, 2, 2)]
)
def test_any_axes_of_any_layout(name, shape):
    x = whole_numbers(shape, "f8")
    subsets = [axes for n in range(len(shape) + 1) for axes in itertools.combinations(range(len(shape)), n)]
    for view, axis in itertools.product((x, x.T, np.flip(x)), [None, *subsets, *[-1][: len(shape)]]):
        y = whole_numbers(view.shape[-1:], "i4") - 4
        for keepdims in (False, True):
            result, expected = (
                reducing(name, axis, keepdims)(view, y),
                getattr(np, name)(view * y, axis, keepdims=keepdims),
            )
            assert isinstance(result, np.generic) == (np.ndim(expected) == 0)
            assert_same_bits(result + 0.0, expected + 0.0)


@pytest.mark.parametrize("name", NAMES)
@pytest.mark.parametrize("dtype", [*map(np.dtype, "?bBiQ"), *HALVES, *FLOATS], ids=name_of)
def test_each_dtype_gives_numpys(engine, name, dtype):
    x = whole_numbers((2, 8), dtype)
    if dtype.kind != "b":
        assert_same_bits(engine.run(reducing(name, 1), x, 1), getattr(np, name)(x, 1))
    assert_same_bits(fm.fuse(lambda x: getattr(x, name)())(x), getattr(x, name)())


@pytest.mark.parametrize(
    ("name", "dtype"), [("sum", "f4"), ("mean", "f8"), ("min", "i4"), ("max", "f4"), ("sum", "u1")]
)
def test_on_the_gpu(device, name, dtype):
    x, y = whole_numbers((3, 40, 50), dtype), whole_numbers(50, dtype)
    for axis in (None, 0, 1, (0, 2), -1):
        assert_same_bits(device.run(reducing(name, axis), x, y), getattr(np, name)(x * y, axis))
    with pytest.raises(TypeError, match="both host and GPU"):
        reducing(name)(device.put(x), y)


@pytest.mark.parametrize("dtype", FLOATS, ids=name_of)
@pytest.mark.parametrize("axis", [None, 0, 1])
def test_sums_are_all_but_exact_and_ignore_the_threads_and_the_instruction_set(engine, dtype, axis):
    random = np.random.default_rng(0)
    x = (random.normal(size=(9, 60_000)) * np.exp2(random.uniform(-12, 12, (9, 60_000)))).astype(dtype)
    x = x.T if axis == 0 else x
    rows = x.reshape(1, -1) if axis is None else np.moveaxis(x, axis, -1)
    exact = np.array([math.fsum(row) for row in rows.tolist()]).astype(dtype)
    results = []
    for threads in (1, 2, 5):
        with fm.options(threads=threads):
            results.append(engine.run(reducing("sum", axis), x, 1))
    with fm.options(backend="simd", isa="scalar"):
        assert_same_bits(results, [reducing("sum", axis)(x, 1)] * 3)
    assert (np.abs(results[0] - exact) <= np.abs(np.spacing(exact))).all()


@pytest.mark.parametrize("name", NAMES)
@pytest.mark.parametrize("dtype", FLOATS, ids=name_of)
@pytest.mark.parametrize("axis", [0, 1])
def test_special_values_and_their_warnings_are_numpys(name, dtype, axis):
    largest = np.finfo(dtype).max
    for specials in (
        [np.inf],
        [np.nan],
        [np.inf, -np.inf],
        [np.nan, -np.inf],
        *[[largest, largest]] * (name != "mean"),
    ):
        x = np.ones((200, 200), dtype)
        np.moveaxis(x, axis, 0)[70 : 70 + len(specials), 5] = specials
        result, errors = errors_raised(lambda x=x: reducing(name, axis)(x, 1))
        expected, expected_errors = errors_raised(lambda x=x: getattr(np, name)(x, axis))
        assert_same_bits(result, expected)
        assert errors == expected_errors


def test_a_step_before_the_sum_warns_under_its_own_name():
    with pytest.warns(RuntimeWarning, match="divide by zero encountered in log"):
        assert fm.fuse(lambda x: fm.log(x).sum())(np.arange(10_000.0)) == -np.inf


def test_no_elements_and_no_such_axis():
    assert_same_bits(reducing("sum", 0)(np.ones((0, 3)), 2), np.zeros(3))
    assert reducing("max", 1)(np.ones((0, 3)), 2).shape == (0,)
    with pytest.raises(ValueError, match="zero-size"):
        reducing("min")(np.ones(0), 2)
    with pytest.raises(np.exceptions.AxisError):
        reducing("sum", 2)(np.ones(3), 2)


def test_steps_may_follow_a_reduction_and_it_takes_out_and_req():
    def centred(x):
        return x - x.mean(1, keepdims=True), -fm.sqrt((x * x).sum()) / 2, np.maximum.reduce(x)

    x = whole_numbers((4, 8), "f8")
    for result, expected in zip(fm.fuse(centred)(x), centred(x), strict=True):
        assert_same_bits(result, expected)
    assert_same_bits(reducing("sum", 0)(x, 2, out=np.ones(8, "f4"), req="add"), (1 + 2 * x.sum(0)).astype("f4"))


@pytest.mark.parametrize("axis", [None, 0, 1])
def test_there_is_no_array_of_the_terms(axis):
    x, fused = np.ones((1500, 1500)), reducing("sum", axis)
    fused(x, x)
    tracemalloc.start()
    fused(x, x)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 1 << 16
