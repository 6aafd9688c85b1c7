"""A reduction of overlapping windows has the bits of the same reduction of their copy."""

import contextlib
import itertools
import math
import warnings

import numpy as np
import pytest
from numpy.lib.stride_tricks import sliding_window_view
from support import assert_same_bits
from support.exact import hard_rows

import fastmath as fm
from fastmath._executor.fastmath_core import sliding_fold_count

NAMES = ("sum", "mean", "var", "std", "min", "max")


@contextlib.contextmanager
def sliding(is_expected=True):
    before = sliding_fold_count()
    yield
    assert is_expected is None or (sliding_fold_count() > before) == is_expected


def check(function, windows, slides=True, axis=-1):
    def outcome(x):
        with warnings.catch_warnings(record=True) as warned:
            warnings.simplefilter("always")
            return function(x, axis=axis), [str(each.message) for each in warned]

    with sliding(False):
        expected, expected_warnings = outcome(np.ascontiguousarray(windows))
    with sliding(slides):
        found, found_warnings = outcome(windows)
    assert_same_bits(np.asarray(found), np.asarray(expected))
    assert found_warnings == expected_warnings


def windows_of(count, window, dtype=float):
    return sliding_window_view(np.random.default_rng(count).normal(0, 50, count + window - 1).astype(dtype), window)


@pytest.mark.parametrize("name", NAMES)
@pytest.mark.parametrize(
    ("count", "window", "slides"),
    [
        *((2000, 31, False), (2000, 32, True), (1023, 32, False), (1024, 32, True), (15, 3000, False)),
        *((16, 3000, True), (6400, 100, True), (6401, 100, True), (50_001, 33, True), (777, 777, True)),
    ],
)
def test_each_side_of_the_limits(name, count, window, slides):
    for dtype in ("f4", "f8"):
        check(getattr(fm, name), windows_of(count, window, dtype), slides)


@pytest.mark.parametrize("window", [2047, 2048, 2049, 5000])
def test_long_windows_have_exact_sums(window):
    windows = windows_of(140_000, window)
    with sliding():
        found = fm.sum(windows, axis=-1)
    places = [0, 2047, 2048, 2049, 139_999, *np.random.default_rng(0).integers(140_000, size=40)]
    assert [found[i] for i in places] == [math.fsum(windows[i]) for i in places]


@pytest.mark.parametrize("name", [*NAMES, "nansum", "nanmean", "nanvar", "nanmax"])
@pytest.mark.parametrize("dtype", ["f4", "f8"])
def test_hard_data(name, dtype):
    series = np.concatenate([np.ravel(x) for x in hard_rows(np.dtype(dtype), 8, 50).values()])
    check(getattr(fm, name), sliding_window_view(series, 50))


@pytest.mark.parametrize("name", NAMES)
@pytest.mark.parametrize("odd", [1e150, -1e308, np.inf, np.nan])
def test_a_term_leaves_no_trace(name, odd):
    x, function = np.random.default_rng(0).normal(size=5000), getattr(fm, name)
    expected = function(sliding_window_view(x, 100).copy(), axis=-1)
    x[2500] = odd
    with sliding(), np.errstate(all="ignore"):
        found = function(sliding_window_view(x, 100), axis=-1)
    assert_same_bits(np.delete(found, range(2401, 2501)), np.delete(expected, range(2401, 2501)))
    check(function, sliding_window_view(x, 100))


@pytest.mark.parametrize("dtype", ["?", "i1", "u2", "i4", "i8", "f2", ">f8"])
@pytest.mark.parametrize("name", [*NAMES, "any", "all", "count_nonzero", "ptp", "minmax"])
def test_other_dtypes(name, dtype):
    windows = sliding_window_view(np.random.default_rng(0).integers(0, 90, 3000).astype(dtype), 40)
    if (name, dtype) != ("ptp", "?"):
        check(getattr(fm, name), windows, True if name in NAMES else None)


@pytest.mark.parametrize("name", NAMES)
def test_any_axis_and_layout(name):
    x = np.random.default_rng(0).normal(size=(70, 3, 140))
    for each, axis in itertools.product((x, x.T, x[::-1, :, ::2]), (0, 2)):
        windows = sliding_window_view(each, 35, axis)
        check(getattr(fm, name), windows)
        check(getattr(fm, name), np.moveaxis(windows, -1, 0), axis=0)


WEIGHTS = sliding_window_view(np.random.default_rng(1).random(3039), 40)


@pytest.mark.parametrize(
    "function",
    [
        lambda x, axis: fm.sum(x, axis, where=WEIGHTS < 0.7),
        lambda x, axis: fm.mean(x, axis, where=WEIGHTS < 0.7),
        lambda x, axis: fm.var(x, axis, where=WEIGHTS < 0.7, ddof=1),
        lambda x, axis: fm.max(x, axis, where=WEIGHTS < 0.7, initial=3),
        lambda x, axis: fm.sum(x, axis, initial=0.1),
        lambda x, axis: fm.std(x, axis, ddof=2, keepdims=True),
        lambda x, axis: fm.sum(x, axis, dtype="f4"),
        lambda x, axis: fm.logsumexp(x, axis, b=WEIGHTS),
        lambda x, axis: fm.sum(x + 0j, axis),
        fm.argmax,
        fm.cumsum,
        fm.softmax,
        fm.fuse(lambda x, axis: np.sum(x * WEIGHTS[0], axis)),
    ],
)
def test_other_calls_on_windows(function):
    check(function, windows_of(3000, 40), None)


def test_the_terms_may_be_a_formula():
    check(fm.fuse(lambda x, axis: np.mean(np.log(x) * WEIGHTS, axis)), windows_of(3000, 40))
