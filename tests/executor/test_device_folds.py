"""A GPU's reductions and scans: the CPU's bits however the work is shared out, and what the kernels cost."""

import itertools
from unittest import mock

import numpy as np
import pytest
from support import FLOATS, assert_same_bits, exact, name_of

import fastmath as fm
from fastmath._executor import gpu_fold_plans, gpu_fold_shapes, planning
from fastmath._functions import reductions

many_kernels = pytest.mark.many_kernels
H100_THREADS = 132 * 1024
#: Around a pack, a warp, a run, a tile, the longest result that one thread makes exactly, and a part.
LENGTHS = [1, 2, 3, 5, 16, 17, 33, 64, 129, 300, 512, 513, 1030, 4096, 4100, 9000, 20_001]


@pytest.fixture(params=[1, 132], ids="{}-multiprocessors".format)
def any_gpu(request, device):
    """A small GPU gives small arrays the teams and tiles that large ones get."""
    with mock.patch.object(gpu_fold_plans, "Job", lambda work, _: gpu_fold_shapes.Job(work, request.param)):
        yield device
    for function in reductions.REDUCTIONS.values():
        function._computations.clear()
    planning.PLANS.clear()


def assert_as_on_the_cpu(device, function, x, *arguments, view=lambda x: x, **keywords):
    with np.errstate(all="ignore"):
        expected = function(view(x), *arguments, **keywords)
    assert_same_bits(device.get(device.call(function, view(device.put(x)), *arguments, **keywords)), expected)


def normal(shape, dtype="f4"):
    return (np.random.default_rng(0).normal(size=shape) * 30).astype(dtype)


def steps_of(simulator):
    return [launch.name.split("_", 2)[2] for launch in simulator.launches]


@pytest.mark.parametrize(
    ("function", "dtype"),
    [
        (fm.sum, "f4"),
        (fm.cumsum, "f4"),
        *[
            pytest.param(function, dtype, marks=many_kernels)
            for function, dtype in [
                (fm.argmax, "f8"),
                (fm.var, "f8"),
                (fm.nanstd, "f4"),
                (fm.mean, "f2"),
                (fm.nancumsum, "f8"),
                (fm.cumsum, "i2"),
                (fm.argmin, "i1"),
                (fm.max, "u1"),
                (fm.ptp, "f4"),
                (fm.minimum.accumulate, "i1"),
            ]
        ],
    ],
    ids=lambda x: getattr(x, "__qualname__", x),
)
def test_every_way_to_share_out_rows_and_columns(any_gpu, function, dtype):
    for length, results in itertools.product(LENGTHS, (1, 3, 37, 1100)):
        if length * results < 70_000:
            x = normal((results, length), dtype)
            assert_as_on_the_cpu(any_gpu, function, x, 1)
            assert_as_on_the_cpu(any_gpu, function, x.T.copy(), 0)


VIEWS = {
    "transposed": lambda x: x.transpose(2, 0, 1),
    "reversed": lambda x: x[::-1, :, ::-1],
    "unaligned": lambda x: x[:, :, 1:],
    "cropped": lambda x: x[:, :-1, :-4],
    "ragged": lambda x: x[:, :, :-3],
    "stepped": lambda x: x[::2, ::3, ::2],
}


@pytest.mark.parametrize("view", [pytest.param(x, marks=many_kernels if x != "cropped" else ()) for x in VIEWS])
def test_any_axes_of_any_layout(device, view):
    x = normal((6, 35, 72)).round()
    for axis in (None, 0, 1, 2):
        assert_as_on_the_cpu(device, fm.argmax, x, axis, view=VIEWS[view])
        assert_as_on_the_cpu(device, fm.cumsum, x.astype("i8"), axis, view=VIEWS[view])
    for axes in ((0, 1), (0, 2), (1, 2), ()):
        assert_as_on_the_cpu(device, fm.min, x, axes, view=VIEWS[view])


def test_a_scan_is_laid_out_as_numpys_is(device):
    x = normal((5, 7, 9), "i8").transpose(2, 0, 1)
    assert fm.cumsum(device.put(x), 1).strides == np.cumsum(x, 1).strides


LAID_OUT = {
    "scan": lambda x: fm.cumsum(x, 1),
    "reduction": lambda x: fm.min(x, 1),
    "kept axes": lambda x: fm.min(x, 0, keepdims=True),
    "index": lambda x: fm.argmax(x, 2),
    "softmax": lambda x: fm.softmax(x, -1),
    "fused": fm.fuse(lambda x: x.T.min(1) + x.T[:, 0] * x.T[0, 0]),
}


@pytest.mark.parametrize("function", LAID_OUT.values(), ids=LAID_OUT)
def test_results_are_laid_out_as_on_the_cpu(device, function):
    for axes in itertools.permutations(range(3)):
        x = normal((5, 7, 9)).transpose(axes)
        with fm.options(backend="simd"):
            expected = function(x)
        for actual in (function(device.put(x)) for _ in range(2)):
            assert_same_bits(device.get(actual), expected)
            assert [(n > 1) * step for n, step in zip(actual.shape, actual.strides, strict=True)] == [
                (n > 1) * step for n, step in zip(expected.shape, expected.strides, strict=True)
            ]


def test_a_repeated_call_notices_a_new_alignment(device):
    x = normal(5004)
    for start in (0, 1, 4, 0):
        assert_as_on_the_cpu(device, fm.sum, x, view=lambda x, start=start: x[start : start + 5000])


@pytest.mark.parametrize(
    ("name", "dtype"),
    [
        pytest.param(name, dtype, marks=() if (name, dtype) in (("sum", "f4"), ("cumsum", "f4")) else many_kernels)
        for name in ("sum", "nanmean", "var", "nanstd", "cumsum", "nancumsum")
        for dtype in ("f4", "f8", "f2")
    ],
)
def test_hard_data_in_several_parts(device, name, dtype):
    function = getattr(fm, name)
    for x in exact.hard_rows(np.dtype(dtype), 2, 4500 if "cum" in name else 17_000).values():
        if name.startswith("nan"):
            x = np.insert(x, [0, 1000, 1000], np.nan, axis=1)
        assert_as_on_the_cpu(device, function, x, 1)
        assert_as_on_the_cpu(device, function, x.T.copy(), 0)


@pytest.mark.parametrize("dtype", [FLOATS[0], pytest.param(FLOATS[1], marks=many_kernels)], ids=name_of)
@pytest.mark.parametrize("function", [fm.sum, fm.cumsum], ids=["sum", "cumsum"])
def test_special_terms_in_an_earlier_part(device, function, dtype):
    largest = np.finfo(dtype).max
    for terms in ([np.inf], [np.inf, -np.inf], [np.nan], [largest, largest, -largest], [largest, 1, -largest], []):
        x = np.full(17_000, -0.0, dtype)
        x[np.arange(len(terms)) * 3000 + 5] = terms
        assert_as_on_the_cpu(device, function, x)


@pytest.mark.parametrize("scale", [-130, -110, 0, 127])
def test_a_float32_scan_at_any_distance_from_a_tie(any_gpu, scale):
    """Each row's total begins a little off 1, and then moves by half an ULP at a time, through zero and back."""
    offsets = np.outer([1, -1], [0, *np.ldexp(1.0, -np.arange(25, 120))]).ravel()
    x = np.full((offsets.size, 160), 2.0**-24)
    x[:, :32] = 0
    x[:, 0], x[:, 16], x[:, 64], x[:, 100], x[:, 130] = 1, offsets, -1, 1, 1 - 2.0**-17
    assert_as_on_the_cpu(any_gpu, fm.cumsum, np.ldexp(x, scale).astype("f4"), 1)


def spiked(size, dtype, places):
    """Between the two places the running sum spans more digits than a quick one keeps."""
    x = np.random.default_rng(0).uniform(1, 2, size).astype(dtype)
    (start, end), big = places, np.finfo(dtype).max / 4
    x[start : start + 2], x[end : end + 2] = [big, np.sqrt(big)], [-big, -np.sqrt(big)]
    return x


@pytest.mark.parametrize("order", ["forward", "backward", "shuffled"])
def test_no_order_of_blocks_and_threads_changes_an_exact_result(device, simulator, order):
    x = spiked(40_000, FLOATS[0], (10, 30_000))
    with simulator.scheduled(order=order, seed=1, resident_blocks=8):
        assert_as_on_the_cpu(device, fm.sum, x)
        assert simulator.launches[-1].grid[0] > 1
        assert simulator.launches[-1].loads.bytes >= x.nbytes
        assert_as_on_the_cpu(device, fm.cumsum, x)


@pytest.mark.parametrize("dtype", FLOATS, ids=name_of)
@pytest.mark.parametrize("name", ["sum", "var"])
def test_a_full_sum_takes_three_launches_with_small_stacks_and_no_wait(device, simulator, name, dtype):
    x = device.put(normal(1 << 18, dtype))
    simulator.log.clear()
    getattr(fm, name)(x)
    first, _, last = simulator.launches
    assert steps_of(simulator) == ["fold_parts", "merge_parts", "reduce_exactly"]
    assert simulator.waits == simulator.copies == []
    assert all(launch.kernel.resources.stack_bytes <= 256 for launch in simulator.launches)
    assert first.loads.by_width == {16: x.nbytes}
    assert first.loads.coalescing == 1
    assert last.loads.bytes < x.nbytes / 100


@pytest.mark.parametrize(
    ("shape", "axis"),
    [((1 << 26,), 0), ((8192, 8192), 1), ((8192, 8192), 0), ((1 << 20, 16), 1), ((1024, 1024), 1), ((1 << 22, 3), 0)],
)
def test_a_large_scan_fills_the_gpu(device, simulator, shape, axis):
    with simulator.skipping():
        fm.cumsum(device.xp.empty(shape, "f4"), axis)
    quick = [launch for launch in simulator.launches if not launch.name.endswith(("states", "exactly"))]
    assert quick
    assert all(launch.threads >= H100_THREADS for launch in quick)
    assert all(launch.kernel.resources.registers <= 64 for launch in quick if "scan" in launch.name)


@pytest.mark.parametrize(
    ("shape", "axis"),
    [((1 << 16,), 0), ((64, 1024), 1), ((4096, 8), 1), ((512, 64), 1), ((512, 128), 0), ((8192, 4), 0)],
)
def test_neighbouring_threads_of_a_scan_move_neighbouring_elements(any_gpu, simulator, shape, axis):
    x = any_gpu.put(normal(shape))
    fm.cumsum(x, axis)
    (scan,) = [launch for launch in simulator.launches if launch.name.endswith(("scan_parts", "scan_short_rows"))]
    # Each thread of a part of a column also reads the earlier parts' states, a sector at a time.
    of_states = scan.loads.by_width.get(8, 0) // 8 if axis < len(shape) - 1 else 0
    assert scan.loads.sectors - of_states < x.nbytes / 32 / 0.8
    assert scan.stores.coalescing > 0.8


@pytest.mark.parametrize("dtype", [FLOATS[0], pytest.param(FLOATS[1], marks=many_kernels)], ids=name_of)
def test_an_unsure_prefix_repeats_only_its_own_part(device, simulator, dtype):
    x = spiked(1 << 17, dtype, (-900, -800))
    assert_as_on_the_cpu(device, fm.cumsum, x)
    assert steps_of(simulator) == ["fold_parts", "scan_states", "scan_parts", "sum_parts_exactly", "scan_exactly"]
    *_, scan, sums, again = simulator.launches
    part_bytes = x.nbytes / scan.grid[0]
    assert part_bytes <= x.nbytes / 32
    assert not sums.stores.bytes
    assert 0 < again.stores.bytes <= part_bytes
    assert again.loads.bytes < x.nbytes / 4
