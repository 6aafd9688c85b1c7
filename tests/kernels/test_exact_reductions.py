"""Sums, means and variances against exact arithmetic."""

import functools
import itertools
from fractions import Fraction

import numpy as np
import pytest
from support import ENGINES, FLOATS, HALVES, assert_same_bits, errors_raised, exact, name_of

import fastmath as fm

OURS = [engine for engine in ENGINES if engine.backend == "simd"]
#: Around a vector, a run, the longest row that is transposed, and the row that takes several vectors at once.
SHAPES = [(35, 1), (35, 2), (35, 3), (19, 4), (19, 9), (35, 16), (17, 64), (33, 65), (3, 511), (2, 2200)]

each_float = pytest.mark.parametrize("dtype", [*FLOATS, *HALVES], ids=name_of)


def on_every_path(function, x, **keywords):
    """Along the rows, on each instruction set, with the rows laid out both ways. All must give the same bits."""
    results = []
    with np.errstate(over="ignore"):
        for engine, layout in itertools.product(OURS, (x, np.asfortranarray(x))):
            with fm.options(backend="simd", isa=engine.isa):
                results.append(engine.run(function, layout, 1, **keywords))
    for other in results[1:]:
        assert_same_bits(other, results[0])
    return results[0]


def each_array(dtype):
    return (x for shape in SHAPES for x in exact.hard_rows(dtype, *shape).values())


def all_rounded(values, dtype):
    return np.array([exact.rounded(value, dtype) for value in values], dtype)


def with_gaps(x):
    """The same rows with NaN among their terms, the first included."""
    return np.insert(x, [0, x.shape[1] // 2, x.shape[1] // 2, x.shape[1]], np.nan, axis=1)


@each_float
def test_a_sum_and_a_mean_are_the_exact_ones_rounded_once(dtype):
    for x in each_array(dtype):
        totals = [exact.total(row) for row in x]
        sums, means = all_rounded(totals, dtype), all_rounded([total / x.shape[1] for total in totals], dtype)
        assert_same_bits(on_every_path(fm.sum, x), sums)
        assert_same_bits(on_every_path(fm.nansum, with_gaps(x)), sums)
        assert_same_bits(on_every_path(fm.mean, x), means)
        assert_same_bits(on_every_path(fm.nanmean, with_gaps(x)), means)
        assert_same_bits(on_every_path(fm.sum, x, initial=-1), all_rounded([total - 1 for total in totals], dtype))


@each_float
def test_each_running_sum_is_the_exact_one_rounded_once(dtype):
    for x in (x for shape in [(35, 3), (9, 70), (1, 530)] for x in exact.hard_rows(dtype, *shape).values()):
        totals = [Fraction(total, 1 << 1074) for row in x for total in itertools.accumulate(exact.as_integers(row))]
        expected = all_rounded(totals, dtype).reshape(x.shape)
        assert_same_bits(on_every_path(fm.cumsum, x) + dtype.type(0), expected)
        assert_same_bits(on_every_path(fm.nancumsum, np.insert(x, 0, np.nan, axis=1))[:, 1:], expected)


def assert_nearly_rounded(results, values, dtype):
    for result, value in zip(results, values, strict=True):
        assert exact.is_nearly_rounded(result, value, dtype)


@each_float
@pytest.mark.parametrize("ddof", [0, 1])
def test_a_variance_and_a_deviation_are_all_but_rounded_once(dtype, ddof):
    for x in each_array(dtype):
        if x.shape[1] > ddof:
            variances = [exact.variance(row, ddof) for row in x]
            for name, values in (("var", variances), ("std", map(exact.root, variances))):
                found = on_every_path(getattr(fm, name), x, ddof=ddof)
                assert_nearly_rounded(found, values, dtype)
                assert_same_bits(on_every_path(getattr(fm, f"nan{name}"), with_gaps(x), ddof=ddof), found)


@each_float
def test_a_fused_norm_does_not_overflow_on_the_way(dtype):
    norm = fm.fuse(lambda x, axis: np.linalg.norm(x, axis=axis))
    for x in exact.hard_rows(dtype, 9, 70).values():
        squares = [Fraction(sum(term**2 for term in exact.as_integers(row)), 1 << 2148) for row in x]
        found = on_every_path(norm, x)
        assert_nearly_rounded(found, map(exact.root, squares), found.dtype)


@pytest.mark.parametrize("dtype", FLOATS, ids=name_of)
@pytest.mark.parametrize("kind", ["normal", "centred", "offset", "positive", "wide", "cancelling"])
def test_neither_threads_nor_order_change_a_bit(dtype, kind):
    (x,) = exact.hard_rows(dtype, 1, 150_000)[kind]
    total, spread = exact.total(x), exact.variance(x)
    for threads, terms in itertools.product((1, 2, 5), (x, x[::-1], x.reshape(300, 500).T)):
        with fm.options(threads=threads), np.errstate(over="ignore"):
            assert fm.sum(terms) == exact.rounded(total, dtype)
            assert fm.mean(terms) == exact.rounded(total / x.size, dtype)
            assert_nearly_rounded([fm.std(terms)], [exact.root(spread)], dtype)
            assert fm.std(terms) == fm.std(x)
    with np.errstate(over="ignore"):
        with fm.options(threads=1):
            alone = fm.cumsum(x[:70_000])
        with fm.options(threads=3):
            assert_same_bits(fm.cumsum(x[:70_000]), alone)
    assert alone[-1] == exact.rounded(exact.total(x[:70_000]), dtype)


@each_float
@pytest.mark.parametrize("length", [1, 8, 255, 256, 257, 8192, 8193])
def test_a_short_array_gives_what_a_row_of_a_larger_one_does(dtype, length):
    for x, name in itertools.product(exact.hard_rows(dtype, 2, length).values(), ("sum", "mean", "std", "cumsum")):
        with np.errstate(over="ignore"):
            assert_same_bits(np.array([getattr(fm, name)(row) for row in x]), getattr(fm, name)(x, 1))


@pytest.mark.parametrize("name", ["sum", "nanmean", "std", "cumsum"])
@pytest.mark.parametrize("dtype", FLOATS, ids=name_of)
def test_the_gpu_gives_the_cpus_bits(device, name, dtype):
    function = getattr(fm, name)
    for shape in ((5, 3), (2, 700), (1, 35)):
        x = np.concatenate(list(exact.hard_rows(dtype, *shape).values()))
        for terms, axis in ((x, 1), (x.T.copy(), 0)):
            with np.errstate(all="ignore"):
                assert_same_bits(device.run(function, terms, axis), function(terms, axis))


@pytest.mark.parametrize(
    ("call", "expected"),
    [
        (lambda: fm.mean(np.full((500, 1000, 2), 291.7, "f4"), (0, 1)), np.full(2, 291.7, "f4")),
        (lambda: fm.std(np.full((500, 1000, 2), 291.7, "f4"), (0, 1)), np.zeros(2, "f4")),
        (lambda: fm.cumsum(np.full(6000, 0.5, "f2"))[-1], np.float16(3000)),
        (lambda: fm.sum(np.full((6000, 2), 0.5, "f2"), 0), np.full(2, 3000, "f2")),
        (lambda: fm.std(np.array([-300, 300], "f2")), np.float16(300)),
        (lambda: fm.std([-1e200, 1e200]), 1e200),
        (lambda: fm.sum([1e308, 1e308, -1e308]), 1e308),
        (lambda: fm.mean([1e308, 1e308]), 1e308),
        (lambda: fm.sum([1e100, 1, -1e100]), 1.0),
        (lambda: fm.var(1e9 + np.arange(4.0)), 1.25),
        (lambda: fm.sum([1, 2**-53, 2**-200]), 1 + 2**-52),
        (lambda: fm.sum([2**-53, 2**-200], initial=1), 1 + 2**-52),
        (lambda: fm.sum([1 + 2**-30, -1], dtype="f4"), np.float32(0)),
        (lambda: fm.nanargmax([np.nan, -np.inf]), 1),
    ],
)
def test_what_other_libraries_get_wrong(call, expected):
    assert_same_bits(call(), expected)


@pytest.mark.parametrize("name", ["sum", "mean", "var", "std", "cumsum", "nansum", "nanmean", "nanvar", "nancumsum"])
@pytest.mark.parametrize("dtype", FLOATS, ids=name_of)
def test_special_values_and_their_errors_are_numpys(name, dtype):
    cases = [[np.inf], [-np.inf, -np.inf], [np.nan], [np.inf, -np.inf], [np.nan, np.inf]]
    cases += [[np.finfo(dtype).max] * 2] * ("sum" in name)
    for specials, length, axis in itertools.product(cases, (4, 700), (0, 1)):
        x = np.ones((length, length), dtype)
        np.moveaxis(x, axis, 0)[1 : 1 + len(specials), 2] = specials
        ours, numpys = (errors_raised(functools.partial(getattr(m, name), x, axis)) for m in (fm, np))
        assert_same_bits(ours[0], numpys[0])
        assert ours[1] == numpys[1]


@pytest.mark.parametrize("dtype", FLOATS, ids=name_of)
@pytest.mark.parametrize("length", [1, 3, 1000])
def test_the_sign_of_a_zero_is_numpys(dtype, length):
    x = np.full(length, -0.0, dtype)
    for name, keywords in (("sum", {}), ("sum", {"initial": -0.0}), ("mean", {}), ("cumsum", {}), ("nancumsum", {})):
        assert_same_bits(getattr(fm, name)(x, **keywords), getattr(np, name)(x, **keywords))
    unsure_later = np.append(x, np.array([2.0**120, 1, 2.0**-120, -(2.0**120), -1], dtype))
    assert_same_bits(fm.cumsum(unsure_later)[[0, length - 1, -1]], np.array([-0.0, -0.0, 2.0**-120], dtype))


def test_running_sums_that_rise_through_the_subnormals():
    x = np.exp(-(np.linspace(-28, -24, 3000) ** 2))
    totals = [Fraction(total, 1 << 1074) for total in itertools.accumulate(exact.as_integers(x))]
    assert_same_bits(fm.cumsum(x), all_rounded(totals, x.dtype))
