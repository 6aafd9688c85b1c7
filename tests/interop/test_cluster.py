"""Dask on a real cluster, whose workers are other processes."""

import os

import numpy as np
import pytest
from support import assert_same_bits, run_python

import fastmath as fm
from tools import ROOT

da = pytest.importorskip("dask.array")
distributed = pytest.importorskip("distributed")

MIB = 1 << 20
X = np.random.default_rng(0).uniform(0.1, 4, 60_000).astype(np.float32)


@pytest.fixture(scope="module")
def client():
    # Given a host, and with worker processes, distributed does not look for an outside address of this machine.
    cluster = distributed.LocalCluster(
        n_workers=2,
        threads_per_worker=1,
        memory_limit=2000 * MIB,
        processes=True,
        host="127.0.0.1",
        dashboard_address=None,
        scheduler_kwargs={"dashboard_address": "127.0.0.1:0"},  # its status pages, on any free port
    )
    with cluster, distributed.Client(cluster) as client:
        yield client


@pytest.fixture
def x(client):
    return da.from_array(X, 2500).persist()


def test_functions_and_fused_functions_give_our_bits(x):
    scale = 3.0

    @fm.fuse
    def local(a, b):
        return scale * fm.sin(a / b), a > b

    assert (fm.sin(X) != np.sin(X)).any()
    for function in (fm.sin, fm.sigmoid, lambda x: fm.round(x, 2, ties="away"), lambda x: local(x, x[::-1])[0]):
        assert_same_bits(function(x).compute(), function(X))


def test_histograms_and_minmax_equal_those_in_memory(x):
    for function in (
        fm.minmax,
        lambda x: fm.histogram(x, 50),
        lambda x: fm.histogram(x, [0, 1, 1.5, 3], weights=x.astype(np.float64) / 3, density=True),
        lambda x: fm.self_binning_histogram(x, -x[:100], num_bins=30, bin_spacing="logarithmic", abs=True),
    ):
        for result, wanted in zip(da.compute(*function(x)), function(X), strict=True):
            assert_same_bits(result, wanted)


def test_a_worker_takes_the_callers_options_and_one_thread(client):
    class Spy(np.ndarray):
        def __array_ufunc__(self, ufunc, method, *inputs, **keywords):
            seen = fm.explain(fm.log, np.broadcast_to(1.0, 1 << 24))
            return np.array([os.getpid(), seen.threads, seen.backend == "generic"])

    spy = da.ones(3, chunks=3, dtype=int).map_blocks(lambda x: x.view(Spy), meta=np.empty(0, int))
    with fm.options(backend="generic"):
        lazy = fm.negative(spy)
    process, threads, is_generic = lazy.compute()
    assert process in set(client.run(os.getpid).values()) - {os.getpid()}
    assert (threads, is_generic) == (1, True)

    with fm.options(default_float="float32"), np.errstate(divide="raise"):
        narrow, strict = fm.sqrt(da.arange(4)), fm.log(da.zeros(4))
    assert_same_bits(narrow.compute(), np.sqrt(np.arange(4, dtype=np.float32)))
    with pytest.raises(FloatingPointError, match="divide by zero"):
        strict.compute()


def test_a_worker_keeps_at_most_a_tenth_of_its_memory_for_reuse(client):
    pool = fm.log(da.ones(1)).map_blocks(
        lambda x: np.array([fm.show_config("dicts")["fastmath"]["buffer pool"]], object), meta=np.empty(0, object)
    )
    assert pool.compute()[0].endswith("of at most 200")


@pytest.mark.memory
def test_more_data_than_the_workers_may_hold():
    # It compares each result with NumPy's.
    words = "own range", "--workers=1", "--limit=400", "--data=416", "--repeat=1"
    printed = run_python("", "-m", "tools.scoreboard", "dask", *words, PYTHONPATH=str(ROOT)).stdout
    assert "| histogram over its own range |" in printed
    assert int(printed.split()[-2]) < 400
