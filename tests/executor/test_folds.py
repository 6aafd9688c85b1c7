"""The driver of folds, on shapes and layouts on both sides of each of its limits."""

import itertools
import random
import tracemalloc

import numpy as np
import pytest
from support import assert_same_bits, name_of

import fastmath as fm
from fastmath._backends import simd
from fastmath._executor import batches

#: Around the widths of vectors, a run, and the sides and sizes of boxes.
LENGTHS = [1, 2, 3, 4, 5, 7, 8, 9, 15, 16, 17, 31, 33, 63, 64, 65, 127, 129, 256, 511, 513, 1024, 1025, 2048, 2049]
LENGTHS += [8191, 8193, 65_537]
FUNCTIONS = ["sum", "min", "max", "argmin", "argmax", "cumsum", "maximum.accumulate", "nanmax", "nansum", "any"]


def _view(choose, x):
    kind = choose.choice(["plain", "plain", "transposed", "reversed", "strided", "sliced", "misaligned", "repeated"])
    if kind == "transposed":
        axes = choose.sample(range(x.ndim), x.ndim)
        return x.transpose(axes).copy().transpose(np.argsort(axes))
    if kind == "reversed":
        return np.flip(x, choose.randrange(x.ndim))
    if kind == "strided":
        return np.repeat(x, 2, -1)[..., ::2]
    if kind == "sliced":
        return np.concatenate([x, x], -1)[..., : x.shape[-1]]
    if kind == "misaligned":
        return np.frombuffer(b"\0" + x.tobytes(), x.dtype, offset=1).reshape(x.shape)
    return np.broadcast_to(x.take([0], choose.randrange(x.ndim)), x.shape) if kind == "repeated" else x


def _case(seed, dtype):
    choose, shape = random.Random(seed), []
    for _ in range(choose.choice([1, 2, 2, 2, 3, 3, 4, 5])):
        shape.append(choose.choice([n for n in LENGTHS if n * np.prod(shape) <= 150_000]))
    choose.shuffle(shape)
    x = np.random.default_rng(seed).integers(0, 100, shape).astype(dtype)  # whose sums are exact in any order
    name = choose.choice(FUNCTIONS)
    axis = choose.randrange(x.ndim)
    if "cum" not in name:
        axes = tuple(choose.sample(range(x.ndim), choose.randint(0, x.ndim)))
        axis = choose.choice([None, axis, axis if "arg" in name else axes])
    return name, _view(choose, x), axis


def _function(module, path):
    first, _, second = path.partition(".")
    return getattr(getattr(module, first), second) if second else getattr(module, first)


@pytest.mark.parametrize("isa", simd.available())
@pytest.mark.parametrize("dtype", [*map(np.dtype, ["f4", "f8", "u1", "i2", "i8"])], ids=name_of)
def test_any_axes_of_any_layout(request, isa, dtype):
    for seed in range(6000 if request.config.getoption("--long") else 250):
        name, x, axis = _case(seed, dtype)
        ours, expected = _function(fm, name), _function(np, name)(x, axis)
        fused = fm.fuse(lambda x, ours=ours, axis=axis: ours(fm.positive(x), axis))
        with fm.options(backend="simd", isa=isa, threads=1 + seed % 3):
            found = (fused if seed % 4 == 0 else lambda x, ours=ours, axis=axis: ours(x, axis))(x)
        assert np.array_equal(found, expected), (seed, name, x.shape, x.strides, axis)
        assert found.dtype == expected.dtype


@pytest.mark.parametrize("isa", simd.available())
@pytest.mark.parametrize("dtype", ["f4", "f8", "i4"])
def test_long_rows_with_every_remainder(isa, dtype):
    """What whole strips leave of each row is read as columns. Extremes tie, and may lie on either side of that cut."""
    for length in range(60, 200):
        whole = np.random.default_rng(length).integers(0, 40, (19, length + 3)).astype(dtype)
        for x in (whole[:, :length].copy(), whole[::-1, 3:]):
            with fm.options(backend="simd", isa=isa):
                for name in ("sum", "nansum", "argmax", "argmin", "ptp"):
                    assert_same_bits(getattr(fm, name)(x, 1), getattr(np, name)(x, 1))
                assert (fm.sum(x), fm.argmax(x)) == (x.sum(), x.argmax())
                assert_same_bits(fm.var(x, 1), np.array([fm.var(row) for row in x]))


def test_just_the_unsure_results_are_made_again_in_any_layout():
    for seed in range(150):
        choose, (_, whole, axis) = random.Random(seed), _case(seed, np.float64)
        axis = axis if isinstance(axis, int) else 0
        small = np.moveaxis(whole, axis, 0) * 2.0**-300
        large = np.random.default_rng(seed).choice([0, 0, 2.0**300], small.shape[1:])
        x = np.concatenate([[large, large * 2.0**-300], small, [-large, -large * 2.0**-300]])
        x = _view(choose, np.moveaxis(x, 0, axis).copy())
        if 0 not in x.strides:
            expected = np.where((abs(x) < 1), x, 0).sum(axis)
            with fm.options(threads=1 + seed % 3):
                assert_same_bits(fm.sum(x, axis), expected)
                assert x.size > 20_000 or np.array_equal(fm.cumsum(x, axis).take(-1, axis), expected)


@pytest.mark.parametrize("name", ["sum", "mean", "std", "max", "argmax", "nanvar", "ptp", "count_nonzero", "logsumexp"])
@pytest.mark.parametrize("axis", [None, 0, 1])
def test_there_is_no_temporary_the_size_of_the_input(name, axis):
    x = np.ones((1000, 1500), "i4")[:, ::2]
    getattr(fm, name)(x, axis)
    tracemalloc.start()
    getattr(fm, name)(x, axis)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 1 << 16


def layer_norm(x, gain, scale):
    return (x - x.mean(-1, keepdims=True)) / np.sqrt(x.var(-1, keepdims=True) + 1e-5) * gain * scale


BODIES = {
    "layer norm": layer_norm,
    "softmax": lambda x, gain, scale: fm.softmax(x * gain, -1),
    "logsumexp": lambda x, gain, scale: fm.logsumexp(x * scale, -1),
    "scan": lambda x, gain, scale: x.cumsum(-1) / (x.max(-1, keepdims=True) + 1),
    "other axes": lambda x, gain, scale: x - x.mean(-1, keepdims=True) - x.mean(0) * x.max((-2, -1), keepdims=True),
    "two results": lambda x, gain, scale: (x - x.min(-1, keepdims=True), x.argmax(-1)),
}


@pytest.mark.parametrize("name", BODIES)
@pytest.mark.parametrize("shape", [(700, 401), (3, 5, 20_000), (2, 300, 441), (90_000, 3), (2, 150_000), (511, 513)])
def test_passes_that_run_together_give_what_they_give_apart(monkeypatch, name, shape):
    x, gain = np.random.default_rng(0).normal(size=shape).astype("f4"), np.linspace(1, 2, shape[-1], dtype="f4")
    with monkeypatch.context() as patch:
        patch.setattr(batches, "LEAST_SIZE", 1 << 60)
        apart = fm.fuse(BODIES[name])(x, gain, 0.5)
    for threads, layout in itertools.product((1, 3), (x, np.asfortranarray(x), x[..., ::-1].copy()[..., ::-1])):
        with fm.options(threads=threads):
            assert_same_bits(fm.fuse(BODIES[name])(layout, gain, 0.5), apart)
    if isinstance(apart, np.ndarray) and apart.shape == shape:
        assert_same_bits(fm.fuse(BODIES[name])(x, gain, 0.5, out=x), apart)


def test_a_result_that_has_lost_its_axis_is_not_read_as_if_it_lined_up_with_the_rows():
    x = np.random.default_rng(0).integers(0, 9, (600, 600)).astype(float)
    assert_same_bits(fm.fuse(lambda x: x - x.sum(1))(x), x - x.sum(1))


def test_passes_that_run_together_report_their_errors_in_order():
    x = np.ones((600, 600))
    x[77], x[300, 5] = np.nan, 0
    with pytest.warns(RuntimeWarning) as seen:
        fm.fuse(lambda x: np.sqrt(-x) + np.nanmax(np.log(x), 1, keepdims=True))(x)
    assert [str(each.message).split()[-1] for each in seen] == ["log", "encountered", "sqrt"]
