"""On a GPU, several folds and maps along the same rows are one kernel, which reads them once."""

import numpy as np
import pytest
from support import assert_same_bits, exact
from support.simulator import bytes_loaded

import fastmath as fm

many_kernels = pytest.mark.many_kernels


@fm.fuse
def layer_norm(x):
    return (x - x.mean(-1, keepdims=True)) / np.sqrt(x.var(-1, keepdims=True) + 1e-5)


@fm.fuse
def centred(x):
    return x - x.mean(-1, keepdims=True)


def softmax(x):
    return fm.softmax(x, -1)


def normal(shape, dtype="f4"):
    return np.random.default_rng(0).normal(size=shape).astype(dtype)


def launches_of(device, simulator, function, *arrays):
    """Their names, once the results have been compared with the CPU's."""
    with np.errstate(all="ignore"):
        expected = function(*arrays)
    given = device.put(arrays)
    simulator.log.clear()
    found = function(*given)
    names = [launch.name.removeprefix("fastmath_") for launch in simulator.launches]
    for ours, cpus in zip(found, expected, strict=True) if type(found) is tuple else [(found, expected)]:
        assert_same_bits(ours.get(), cpus)
    return names


@pytest.mark.parametrize(
    ("function", "dtype"),
    [
        (softmax, "f4"),
        (layer_norm, "f4"),
        *[pytest.param(f, dtype, marks=many_kernels) for f in (softmax, layer_norm) for dtype in ("f2", "f8")],
        pytest.param(lambda x: fm.log_softmax(x, -1), "f4", marks=many_kernels),
        pytest.param(lambda x: fm.logsumexp(x, -1), "f8", marks=many_kernels),
    ],
)
def test_rows_that_fit_on_the_chip_are_read_once(device, simulator, function, dtype):
    for shape in [(300, 2), (70, 8), (33, 37), (3, 11, 128), (9, 1000), (2, 4099), (2, 25_000), (1024,)]:
        x = normal(shape, dtype)
        given = device.put(x)
        for _ in range(2):
            assert_same_bits(function(given).get(), function(x))
        assert bytes_loaded(given) == 2 * x.nbytes
        assert launches_of(device, simulator, function, x) == ["rows"]


def test_the_longest_row_that_fits_and_the_next(device, simulator):
    longest = ((227 << 10) - 256 * 32) // 4
    assert launches_of(device, simulator, centred, normal((2, longest))) == ["rows"]
    assert "rows" not in launches_of(device, simulator, centred, normal((2, longest + 4)))


@pytest.mark.parametrize(
    ("function", "dtype"),
    [(centred, "f4"), *[pytest.param(layer_norm, dtype, marks=many_kernels) for dtype in ("f2", "f4", "f8")]],
)
def test_an_unsure_row_is_made_exactly_on_the_chip(device, simulator, function, dtype):
    for shape in ((5, 3), (3, 40), (2, 700), (1, 9000)):
        x = np.concatenate(list(exact.hard_rows(np.dtype(dtype), *shape).values()))
        x[0, 0], x[1, -1] = np.nan, np.inf
        assert launches_of(device, simulator, function, x) == ["rows"]
        # Only exact code is out of line. float16 has too small a range to need it.
        assert dtype == "f2" or any(name.startswith("call") for name in simulator.launches[0].opcodes)


def test_rows_that_lie_across_memory_run_step_by_step(device, simulator):
    assert "rows" not in launches_of(device, simulator, centred, normal((40, 50)).T)


def test_out_may_be_the_input_or_overlap_it(device, simulator):
    x = normal((41, 64))
    for source, target in [(slice(1, None),) * 2, (slice(1, None), slice(-1)), (slice(-1), slice(1, None))] * 2:
        given, expected = device.put(x), x.copy()
        simulator.log.clear()
        out = given[target]
        assert centred(given[source], out=out) is out
        assert simulator.launches[-1].name == "fastmath_rows"
        expected[target] = centred(x[source])
        assert_same_bits(given.get(), expected)


def with_weights(x, weight, scale):
    return (x - x.mean(-1, keepdims=True)) * np.exp(weight)[None, :] * scale + 3


def with_statistics(x, weight, scale):
    low, total = x.min(-1, keepdims=True), (x * weight).sum(-1)
    return total, x - low, low * scale, x.argmax(-1)


def with_ranges(x, weight, scale):
    return x / np.ptp(x, -1, keepdims=True)


def of_two_axes(x, weight, scale):
    y = x.reshape(4, 10, 48)
    return y - y.max((1, 2), keepdims=True)


def of_columns_too(x, weight, scale):
    return x - x.max(0) - x.max(1, keepdims=True)


def of_columns_after(x, weight, scale):
    return (x - x.max(1, keepdims=True)).max(0)


def of_a_dropped_axis(x, weight, scale):
    return x[:, :40] - x[:, :40].max(1)


@pytest.mark.parametrize(
    ("body", "has_rows"),
    [
        (with_weights, True),
        (with_statistics, True),
        (of_a_dropped_axis, False),
        pytest.param(with_ranges, True, marks=many_kernels),
        pytest.param(of_two_axes, True, marks=many_kernels),
        pytest.param(of_columns_too, True, marks=many_kernels),
        pytest.param(of_columns_after, False, marks=many_kernels),
    ],
)
def test_other_steps_run_in_the_kernel_or_before_it(device, simulator, body, has_rows):
    arrays = normal((40, 48)), normal(48), normal((40, 1))
    for function in [fm.fuse(body)] * 2:
        assert (launches_of(device, simulator, function, *arrays)[-1] == "rows") == has_rows


def test_an_out_that_is_too_small_is_refused(device):
    x = device.put(normal((40, 48)))
    with pytest.raises(ValueError, match="non-broadcastable"):
        centred(x, out=device.xp.empty((40, 1), "f4"))


def test_a_pullback_finds_the_results_of_the_folds(device, simulator):
    x, seed = normal((5, 48)), normal((5, 48))[::-1].copy()
    function = fm.fuse(softmax)
    y, pullback = fm.vjp(function, device.put(x))
    assert simulator.launches[-1].name == "fastmath_rows"
    expected, cpus_pullback = fm.vjp(function, x)
    assert_same_bits(y.get(), expected)
    assert_same_bits(pullback(device.put(seed))[0].get(), cpus_pullback(seed)[0])
