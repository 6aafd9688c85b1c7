"""The histograms of CuPy's arrays give the CPU's results."""

import math

import numpy as np
import pytest
from support import FLOATS, HALVES, INTEGERS, assert_same_bits, name_of
from support.histograms import SPACINGS, beside, random_values

import fastmath as fm
from fastmath._core.dtypes import BOOL, FLOAT32, FLOAT64

DTYPES = [BOOL, *INTEGERS, *HALVES, *FLOATS]


def assert_same_as_cpu(device, function, *arguments, view=lambda x: x, **keywords):
    """Each array is viewed where it lies, so that the kernels meet the strides."""

    def call(run, put):
        def move(x):
            return view(put(x)) if isinstance(x, np.ndarray) else x

        return run(function, *map(move, arguments), **{name: move(value) for name, value in keywords.items()})

    expected = call(lambda function, *arguments, **keywords: function(*arguments, **keywords), lambda x: x)
    for result, wanted in zip(call(device.call, device.put), expected, strict=True):
        assert_same_bits(device.get(result), wanted)


def assert_dtype_is_right(device, dtype, count):
    x = random_values(dtype, count)
    assert_same_as_cpu(device, fm.minmax, x)
    assert_same_as_cpu(device, fm.histogram, x, 9, (-1, 2.0**62 if dtype.itemsize == 8 else 2))
    for spacing in SPACINGS:
        for magnitudes in (False, True):
            assert_same_as_cpu(device, fm.self_binning_histogram, x, num_bins=37, bin_spacing=spacing, abs=magnitudes)


@pytest.mark.filterwarnings("ignore:Converting input from bool")
@pytest.mark.parametrize("dtype", DTYPES, ids=name_of)
@pytest.mark.many_kernels
def test_every_dtype(device, dtype):
    assert_dtype_is_right(device, dtype, 5_000_001)


@pytest.mark.filterwarnings("ignore:Converting input from bool")
@pytest.mark.parametrize("dtype", [BOOL, np.dtype(np.int8), np.dtype(np.int64), HALVES[-1], *FLOATS], ids=name_of)
def test_a_few_dtypes(device, dtype):
    assert_dtype_is_right(device, dtype, 40_001)


@pytest.mark.parametrize("dtype", FLOATS, ids=name_of)
@pytest.mark.parametrize("bins", [1, 100, 4093, 4094, 30_000])
def test_values_on_and_beside_every_edge(device, dtype, bins):
    tiny = float(np.finfo(dtype).smallest_subnormal)
    for edges in (
        np.linspace(-3, 7, bins + 1),
        np.geomspace(1e-9, 5, bins + 1),
        np.arange(bins + 1) * 3 * tiny,
        np.sort(random_values(FLOAT64, bins + 1)),
    ):
        x = np.concatenate([beside(edges, dtype), np.array([np.nan, np.inf, -np.inf], dtype)])
        assert_same_as_cpu(device, fm.histogram, x, edges)


@pytest.mark.parametrize("dtype", FLOATS, ids=name_of)
def test_special_values(device, dtype):
    tiny = np.finfo(dtype).smallest_subnormal
    for x in ([0.0, -0.0], [-0.0], [-tiny, 0, tiny], [1, np.nan, -np.inf], [-np.nan, 1], [np.inf, 1], [-3, -2]):
        x = np.array(x, dtype)
        assert_same_as_cpu(device, fm.minmax, x)
        assert_same_as_cpu(device, fm.self_binning_histogram, x, x[:0], num_bins=3, nonfinite="omit")
    with pytest.raises(ValueError, match="input 1 holds NaN"):
        fm.self_binning_histogram(device.put(x), device.put(x * np.nan), num_bins=3)


def test_any_layout(device):
    x = random_values(FLOAT32, 60_000).reshape(20, 30, 100)
    for view in (lambda x: x.T, lambda x: x[::-1, :, ::-2], lambda x: x[::2, 1:, :7], lambda x: x[1:2, 2:3, 3:4]):
        assert_same_as_cpu(device, fm.self_binning_histogram, x, x[:9] * 2, num_bins=50, view=view)
    assert_same_as_cpu(device, fm.self_binning_histogram, x, num_bins=50, view=lambda x: x[:0])


def test_numpys_arguments(device):
    x = random_values(FLOAT32, 3000)
    assert_same_as_cpu(device, fm.histogram, x, "auto", density=True)
    assert_same_as_cpu(device, fm.histogram, x, [-1, 0, 0.25, 9])
    assert_same_as_cpu(device, fm.histogram, x, 5, np.float32([-1, 1]))
    assert_same_as_cpu(device, fm.histogram, x[:0], weights=x[:0])


@pytest.mark.parametrize("dtype", [np.dtype(code) for code in "hfF"], ids=name_of)
def test_weights(device, dtype):
    x = random_values(FLOAT32, 6000).reshape(60, 100)
    weights = (np.arange(6000) % 7 - 4).astype(dtype).reshape(100, 60).T * (1 - 2j if dtype.kind == "c" else 1)
    assert_same_as_cpu(device, fm.histogram, x, 20, (-2, 2), weights=weights)


def test_weighted_sums_lose_nothing_to_their_order(device):
    random = np.random.default_rng(2)
    x, weights = random.integers(0, 4, 100_001), random.standard_normal(100_001) * 10 ** random.uniform(-4, 4, 100_001)
    weights[np.argmax(x == 3)] = np.inf
    hist, _ = device.call(fm.histogram, device.put(x.astype(np.float32)), 4, weights=device.put(weights))
    assert device.get(hist).tolist() == [math.fsum(weights[x == value]) for value in range(4)]


def test_host_and_device_arrays_do_not_mix(device):
    host, x = np.ones(3), device.put(np.ones(3))
    for call in (lambda: fm.self_binning_histogram(host, x, num_bins=2), lambda: fm.histogram(x, weights=host)):
        with pytest.raises(TypeError, match="both host and GPU arrays"):
            call()


def test_work_and_results_are_on_the_arrays_device(device, simulator):
    with device.xp.cuda.Device(1):
        x = device.put(np.arange(9.0))
    assert [part.data.device_id for part in fm.self_binning_histogram(x, num_bins=2)] == [1, 1]
    ours = [(launch.name, launch.device) for launch in simulator.launches if launch.name.startswith("fastmath")]
    assert ours == [("fastmath_minmax_fold_parts", 1), ("fastmath_count", 1)]
