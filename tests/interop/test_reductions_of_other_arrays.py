"""The reductions on other libraries' arrays."""

import itertools

import numpy as np
import pytest
from support import FLOATS, assert_same_bits, exact, name_of

import fastmath as fm

X = np.array([[1e100, 1, -1e100, 3], [1, np.nan, 4, 8], [2, 5, 7, 1]])
NAMES = ["sum", "mean", "var", "std", "min", "max", "argmax", "any", "cumsum", "nansum", "nanmean"]


def _others():
    pd, xarray = pytest.importorskip("pandas"), pytest.importorskip("xarray")
    return pd.Series(X[1]), pd.DataFrame(X), xarray.DataArray(X), np.ma.masked_invalid(X)


@pytest.mark.parametrize("name", NAMES)
def test_pandas_xarray_and_masked_arrays_keep_their_own_meaning(name):
    for x in _others():
        if name == "argmax" and type(x).__name__ in ("DataFrame", "DataArray"):
            continue
        found, expected = getattr(fm, name)(x, axis=0), getattr(np, name)(x, axis=0)
        assert type(found) is type(expected)
        assert repr(found) == repr(expected)
        assert fm.explain(getattr(fm, name), x, axis=0).backend == "numpy"


def test_pandas_aggregates_with_ours_as_with_numpys():
    frame = _others()[1]
    assert frame.agg(fm.max).equals(frame.agg(np.max))
    assert frame.groupby(0).transform(fm.sum).equals(frame.groupby(0).transform(np.sum))


def test_a_softmax_drops_labels_as_scipys_does():
    assert_same_bits(fm.softmax(_others()[1], 1), fm.softmax(X, 1))


@pytest.mark.parametrize("name", [*NAMES, "softmax", "logsumexp"])
def test_a_tensor_gives_a_tensor_of_the_same_values(name):
    torch, function = pytest.importorskip("torch"), getattr(fm, name)
    for axis in (None, 1):
        found = function(torch.from_numpy(X), axis)
        assert isinstance(found, torch.Tensor)
        assert_same_bits(found.numpy(), function(X, axis))


@pytest.mark.parametrize("name", ["sum", "mean", "std", "amax", "cumsum", "softmax", "log_softmax", "logsumexp"])
def test_a_tensors_gradient_is_pytorchs(name):
    torch = pytest.importorskip("torch")
    x = torch.from_numpy(np.random.default_rng(0).normal(size=(3, 4))).requires_grad_()
    keywords = {"correction": 1} if name == "std" else {}
    ours, theirs = (torch.autograd.grad((getattr(m, name)(x, 1, **keywords) ** 2).sum(), x) for m in (fm, torch))
    torch.testing.assert_close(ours, theirs)


@pytest.fixture
def da():
    with pytest.importorskip("dask").config.set(scheduler="synchronous"):
        yield pytest.importorskip("dask.array")


@pytest.mark.parametrize("name", ["sum", "nanmean", "var", "nanstd", "softmax", "log_softmax", "logsumexp"])
@pytest.mark.parametrize("dtype", [*FLOATS, np.dtype("f2")], ids=name_of)
def test_dasks_chunks_change_no_bit(da, name, dtype):
    function, x = getattr(fm, name), np.concatenate(list(exact.hard_rows(dtype, 1, 700).values()))
    with np.errstate(all="ignore"):
        for axis, chunks in itertools.product((None, 0, 1), ((5, 300), (12, 350))):
            lazy = function(da.from_array(x, chunks), axis)
            assert isinstance(lazy, da.Array)
            assert_same_bits(lazy.compute(), function(x, axis))
            assert (lazy.dtype, lazy.shape) == (dtype, np.shape(function(x, axis)))


def test_the_keywords_on_dask(da):
    x, mask = np.arange(1200.0).reshape(2, 600) ** 0.5, np.arange(600) % 3 > 0
    calls = [
        lambda x, mask: fm.sum(x, 1, "f4", keepdims=True, initial=2, where=mask),
        lambda x, mask: fm.std(x, where=mask, ddof=1),
        lambda x, mask: fm.mean(x.astype(int)[:, mask], 1),
        lambda x, mask: fm.add.reduce(x, 1),
        lambda x, mask: fm.logsumexp(x, 1, b=mask),
    ]
    for call in calls:
        assert_same_bits(call(da.from_array(x, (1, 280)), da.from_array(mask, 280)).compute(), call(x, mask))


def test_nothing_is_computed_at_the_call(da):
    def fail(chunk):
        raise AssertionError("computed")

    x = da.ones(1000, chunks=300).map_blocks(fail, meta=np.ones(0))
    for name in (*NAMES, "ptp", "count_nonzero", "nanmax", "softmax", "logsumexp"):
        assert isinstance(getattr(fm, name)(x), da.Array)


def test_a_running_sum_on_dask_is_carried_in_float64(da):
    x = np.full(60_000, 0.1, "f4")
    assert_same_bits(fm.cumsum(da.from_array(x, 7000)).compute(), fm.cumsum(x))
    assert_same_bits(fm.cumsum(da.from_array(X, (1, 4)), 1).compute(), fm.cumsum(X, 1))


@pytest.mark.parametrize("name", ["min", "max", "argmin", "argmax", "nanmin", "nanmax", "nanargmin", "nanargmax"])
def test_dasks_chunks_settle_no_tie(da, name):
    function, random = getattr(fm, name), np.random.default_rng(0)
    for values, axis, chunks in itertools.product(
        ([0.0, -0.0], [-np.inf, np.nan, np.inf], [1, 2]), (None, 0, -1), (1, 4)
    ):
        x = random.choice(values, (5, 6))
        x[4], x[:, 5] = values[0], values[0]
        for keepdims in (False, True):
            found, expected = (function(each, axis, keepdims=keepdims) for each in (da.from_array(x, chunks), x))
            assert (found.shape, found.dtype, type(found.compute())) == (expected.shape, expected.dtype, type(expected))
            assert_same_bits(found.compute(), expected)


def test_dask_reports_a_slice_that_is_all_nan_in_every_chunk(da):
    x = da.from_array(np.array([[np.nan, np.nan], [np.nan, 1]]), 1)
    with pytest.warns(RuntimeWarning, match="All-NaN"):
        assert_same_bits(fm.nanmax(x, 1).compute(), [np.nan, 1])
    with pytest.raises(ValueError, match="All-NaN"):
        fm.nanargmax(x, 1).compute()


@pytest.mark.parametrize("chunks", [300, 600])
def test_a_whole_dask_sum_is_a_scalar(da, chunks):
    assert type(fm.sum(da.ones(600, chunks=chunks)).compute()) is np.float64
