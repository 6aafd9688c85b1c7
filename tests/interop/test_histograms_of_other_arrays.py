"""The histograms and `minmax` on other libraries' arrays. Other tests check the results on NumPy's."""

import math

import numpy as np
import pytest
from support import assert_same_bits
from support.histograms import REAL_DTYPES, random_values

import fastmath as fm

X = np.random.default_rng(0).normal(size=(30, 40)).astype(np.float32)

CALLS = {
    "minmax": fm.minmax,
    "histogram": lambda x: fm.histogram(x, 7),
    "range": lambda x: fm.histogram(x, 7, (0, 1)),
    "own range": lambda x: fm.histogram(x, 7, fm.minmax(x)),
    "edges": lambda x: fm.histogram(x, [-1, 0, 0.5, 100], density=True),
    "weights": lambda x: fm.histogram(x, 7, weights=x),
    "self-binning": lambda x: fm.self_binning_histogram(x, abs(x), num_bins=9),
    "logarithmic": lambda x: fm.self_binning_histogram(x, num_bins=9, bin_spacing="logarithmic", abs=True),
}
every_call = pytest.mark.parametrize("call", CALLS.values(), ids=CALLS)


@pytest.fixture
def da():
    module = pytest.importorskip("dask.array")
    with pytest.importorskip("dask").config.set(scheduler="synchronous"):
        yield module


def assert_same(results, expected):
    for result, wanted in zip(results, expected, strict=True):
        assert_same_bits(result, wanted)


def assert_computes_to(lazy, expected):
    assert [(x.shape, x.dtype) for x in lazy] == [(x.shape, x.dtype) for x in expected]
    assert_same(pytest.importorskip("dask").compute(*lazy), expected)


@every_call
def test_chunks_give_the_result_in_memory(da, call):
    x = da.from_array(X, ((7, 0, 1, 22), 8))  # more chunks than one task merges, and empty ones
    assert_computes_to(call(x), call(X))
    assert_computes_to(call(x[x > -1]), call(X[X > -1]))  # of unknown sizes


@pytest.mark.filterwarnings("ignore:Converting input from bool")
@pytest.mark.parametrize("dtype", REAL_DTYPES, ids=str)
def test_chunks_of_each_dtype(da, dtype):
    values = random_values(dtype, 200)
    for name in ("minmax", "histogram", "self-binning", "logarithmic"):
        assert_computes_to(CALLS[name](da.from_array(values, 70)), CALLS[name](values))


def test_each_chunk_is_read_once_for_a_range_and_once_when_computed(da):
    reads = []
    x = da.from_array(X, (10, 40)).map_blocks(lambda chunk: reads.append(1) or chunk, meta=X[:0, :0])
    lazy = [*fm.minmax(x), fm.histogram(x, 5, (0, 1))[0], fm.histogram(x, [0, 1, 3])[0]]
    assert fm.explain(fm.histogram, x).backend == fm.explain(fm.histogram, X).backend != "numpy"
    assert not reads
    da.compute(*lazy)
    assert len(reads) == 3
    for name in ("histogram", "own range", "logarithmic"):
        reads.clear()
        lazy = CALLS[name](x)
        assert len(reads) == 3
        da.compute(*lazy)
        assert len(reads) == 6


def test_results_have_the_types_of_dasks_own(da):
    x = da.from_array(X, 20)
    for arguments in [(5, (0, 1)), (5, (x.min(), x.max())), ([0, 1, 2],), (da.arange(3),)]:
        assert list(map(type, fm.histogram(x, *arguments))) == list(map(type, np.histogram(x, *arguments)))


def test_weights_that_cancel_across_chunks(da):
    weights = np.array([1e20, 1, -1e20, 1, 0.25, 3])
    for w in (weights, da.from_array(weights, 3)):
        assert fm.histogram(da.zeros(6, chunks=2), 1, weights=w)[0].compute() == math.fsum(weights)
    for w in (weights * (1 + 2j), np.arange(6) - 2**62):
        x = np.arange(6) % 2
        assert_computes_to(fm.histogram(x, 2, weights=da.from_array(w, 2)), fm.histogram(x, 2, weights=w))


def test_chunks_with_no_values_equal_values_or_nan(da):
    x = da.from_array(np.array([2.0, 2, np.nan, 2]), 1)
    for lazy, values in [(x[:0], np.ones(0)), (x[x > 5], np.ones(0)), (x[x == 2], np.full(3, 2.0))]:
        for call in (CALLS["histogram"], CALLS["logarithmic"]):
            assert_computes_to(call(lazy), call(values))
    assert np.isnan(da.compute(*fm.minmax(x))).all()
    assert fm.self_binning_histogram(x, num_bins=2, nonfinite="omit").counts.compute().tolist() == [3, 0, 0]
    for call, message in [
        (lambda: fm.self_binning_histogram(np.ones(2), x, num_bins=2), "input 1 holds NaN"),
        (lambda: fm.histogram(x), "not finite"),
        (lambda: fm.minmax(x[:0]), "empty"),
        (lambda: fm.minmax(x[x > 5])[0].compute(), "empty"),
        (lambda: fm.histogram(x, "auto"), "needs all the values at once"),
        (lambda: fm.histogram(x, [3, 1]), "increase monotonically"),
        (lambda: fm.histogram(x, weights=x[1:]), "same shape"),
    ]:
        with pytest.raises(ValueError, match=message):
            call()


@pytest.mark.parametrize("name", ["minmax", "histogram", "self-binning"])
def test_masked_chunks(da, name):
    x = np.ma.masked_greater(X, 1)
    assert_computes_to(CALLS[name](da.from_array(x, 20)), CALLS[name](x))


@every_call
def test_pandas(call):
    pd = pytest.importorskip("pandas")
    assert_same(call(pd.DataFrame(X)), call(X))
    for dtype in ("float32", "Float32"):
        assert_same(call(pd.Series(X[0], dtype=dtype)), call(X[0]))


def test_a_missing_value_in_pandas_is_a_nan():
    x = pytest.importorskip("pandas").Series([1, None, 3], dtype="Int64")
    assert np.isnan(fm.minmax(x)).all()
    assert fm.self_binning_histogram(x, num_bins=2, nonfinite="omit").counts.tolist() == [1, 1, 0]


@every_call
def test_xarray(call, da):
    x = pytest.importorskip("xarray").DataArray(X)
    assert_same(call(x), call(X))
    lazy = call(x.chunk(20))
    assert isinstance(lazy[0], da.Array)
    assert_computes_to(lazy, call(X))


@every_call
@pytest.mark.parametrize("requires_grad", [False, True])
def test_tensors(call, requires_grad):
    results = call(pytest.importorskip("torch").tensor(X, requires_grad=requires_grad))
    assert type(results) is type(call(X))
    assert [x.requires_grad for x in results] == [requires_grad and x.is_floating_point() for x in results]
    assert_same([x.detach().numpy() for x in results], call(X))


def test_minmax_has_a_gradient_and_a_histogram_refuses_one():
    x = pytest.importorskip("torch").tensor([3.0, -1, 2], requires_grad=True)
    low, high = fm.minmax(x)
    (2 * high - low).backward()
    assert x.grad.tolist() == [2, -1, 0]
    with pytest.raises(RuntimeError, match="a histogram has no gradient"):
        fm.histogram(x.detach(), weights=x)[0].sum().backward()


def test_minmax_along_an_axis_has_a_gradient():
    x = pytest.importorskip("torch").tensor([[3.0, -1], [2, 5]], requires_grad=True)
    low, high = fm.minmax(x, axis=0)
    (2 * high - low).sum().backward()
    assert (low.tolist(), high.tolist(), x.grad.tolist()) == ([2, -1], [3, 5], [[2, -1], [-1, 2]])


@pytest.mark.parametrize("library", ["pint", "astropy.units"])
def test_quantities_keep_their_units(library):
    module = pytest.importorskip(library)
    quantity = module.UnitRegistry().Quantity if library == "pint" else module.Quantity
    metres, kilometres = quantity(np.array([0.0, 100]), "m"), quantity(np.array([2.0]), "km")
    edges, counts = fm.self_binning_histogram(metres, kilometres, num_bins=2)
    assert (edges == quantity(fm.self_binning_histogram([0.0, 100, 2000], num_bins=2).edges, "m")).all()
    assert counts.tolist() == [2, 1, 0]
    assert fm.minmax(metres) == (metres[0], metres[1])
    with pytest.raises(TypeError, match="all the arrays must have units"):
        fm.self_binning_histogram(metres, np.ones(2), num_bins=2)


def test_minmax_of_a_sparse_array_counts_its_zeros():
    assert fm.minmax(pytest.importorskip("scipy.sparse").csr_array([[0, 3], [2, 0]])) == (0, 3)
