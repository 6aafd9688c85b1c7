import os

import numpy as np
import pytest
from support import assert_same_bits
from support.interop import X, Y, apply, both, centred, every_function, expected, kl

import fastmath as fm

da = pytest.importorskip("dask.array")
dask = pytest.importorskip("dask")


def forbid_computing():
    def scheduler(*arguments, **keywords):
        raise AssertionError("something was computed")

    return dask.config.set(scheduler=scheduler)


def assert_computes_to(lazy, wanted):
    assert isinstance(lazy, da.Array)
    assert lazy.dtype == np.asarray(wanted).dtype
    assert_same_bits(lazy.compute(), wanted)


@every_function
def test_a_call_is_lazy_and_gives_our_bits(name):
    with forbid_computing():
        result = apply(name, da.from_array(X, 250), da.from_array(Y, 100))
    assert_computes_to(result, expected(name))


def test_broadcasting_scalars_and_unknown_lengths():
    x = da.from_array(X.reshape(20, 30), (7, 8))
    assert_computes_to(fm.multiply(x, Y[:30]), X.reshape(20, 30) * Y[:30])
    assert_computes_to(fm.subtract([[1]] * 20, x), np.ones((20, 1), int) - X.reshape(20, 30))
    assert_computes_to(fm.divide(x, x.max()), X.reshape(20, 30) / X.max())
    assert_computes_to(fm.sqrt(x.max()), np.sqrt(X.max()))
    assert_computes_to(fm.sqrt(x[x > 2]), np.sqrt(x[x > 2].compute()))
    assert_computes_to(fm.where(x > 2, x, 0), np.where(X > 2, X, 0).reshape(20, 30))
    assert_computes_to(fm.sqrt(x, dtype=np.float64), np.sqrt(X.reshape(20, 30), dtype=np.float64))


def test_a_bad_call_fails_at_once():
    x = da.ones(4, dtype=np.uint8)
    with pytest.raises(OverflowError):
        fm.add(x, 300)
    with pytest.raises(ValueError, match="broadcast"):
        fm.add(x, np.ones(3))
    with pytest.raises(TypeError, match="out must be a Dask array"):
        fm.log(x, out=np.ones(4))
    with pytest.raises(ValueError, match="out has shape"):
        fm.log(x, out=da.ones(1))


def test_out_where_and_req():
    source = np.full(4, 10.0)
    x, out = da.from_array(np.array([1.0, -1, 4, 9]), 2), da.from_array(source, 3)
    before = out.copy()
    with forbid_computing():
        assert fm.sqrt(x, out=out, where=x > 0, req="add") is out
        assert fm.log(x, out=out, req="null") is out
    assert_computes_to(out, [11.0, 10, 12, 13])
    assert_computes_to(before, source)
    assert_computes_to(kl(abs(x), abs(x), out=out, req="add"), [11.0, 10, 12, 13])


def test_masked_chunks_keep_their_masks():
    x = da.from_array(np.ma.array([1.0, 4, 9], mask=[0, 1, 0]), 2)
    assert fm.sqrt(x).compute().tolist() == [1, None, 3]
    assert kl(x, x).compute().tolist() == [0, None, 0]


def test_fused_functions_that_cannot_be_cut_into_chunks():
    values, row = np.arange(6.0).reshape(3, 2), np.array([10.0, 100])
    x = da.from_array(values, 1)
    with forbid_computing():
        results = [centred(x), fm.fuse(lambda x: x * row)(x), *fm.fuse(lambda a, b: (a + 1, a * b))(x[0], x)]
    for lazy, wanted in zip(results, [values - 2.5, values * row, values[0] + 1, values[0] * values], strict=True):
        assert_computes_to(lazy, wanted)


def test_a_fused_function_with_two_results():
    for lazy, wanted in zip(both(da.from_array(X, 250), Y), both(X, Y), strict=True):
        assert_computes_to(lazy, wanted)


def test_options_are_those_of_the_call_not_of_the_computation():
    x = da.arange(4, chunks=2)
    with fm.options(default_float="float32"):
        narrow = fm.sqrt(x)
    wide = fm.sqrt(x)
    assert narrow.name != wide.name == fm.sqrt(x).name
    assert_computes_to(narrow, np.sqrt(np.arange(4, dtype=np.float32)))
    with fm.options(default_float="float32"), dask.config.set(scheduler="synchronous"):
        assert_computes_to(wide, np.sqrt(np.arange(4)))
    with np.errstate(divide="raise"):
        strict = fm.log(x)
    with pytest.raises(FloatingPointError):
        strict.compute()


def spy():
    """An array whose negative tells what its task saw: the process, our threads, and whether loops were generic."""

    class Spy(np.ndarray):
        def __array_ufunc__(self, ufunc, method, *inputs, **keywords):
            seen = fm.explain(fm.log, np.broadcast_to(1.0, 1 << 24))
            return np.array([os.getpid(), seen.threads, seen.backend == "generic"])

    return da.ones(3, chunks=3, dtype=int).map_blocks(lambda x: x.view(Spy), meta=np.empty(0, int))


def test_a_task_takes_one_thread_unless_the_caller_names_more():
    assert fm.negative(spy()).compute()[1] == 1
    with fm.options(threads=2):
        lazy, threads = fm.negative(spy()), fm.explain(fm.log, np.broadcast_to(1.0, 1 << 24)).threads
    assert lazy.compute()[1] == threads
