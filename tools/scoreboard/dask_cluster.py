"""Time fastmath beside NumPy on a local Dask cluster, over more data than all its workers may hold.

Each chunk is drawn at random when it is needed, so the time of drawing alone is shown too.
"""

from __future__ import annotations

import argparse
import resource
import sys
import time
from collections.abc import Callable
from types import ModuleType
from typing import Any

import dask
import dask.array as da
import numpy as np
from distributed import Client, LocalCluster

import fastmath as fm

MIB = 1 << 20


def entropy(xp: ModuleType, p: Any) -> Any:
    return -(p * xp.log(p) + (1 - p) * xp.log1p(-p))


@fm.fuse
def fused_entropy(p: Any) -> Any:
    return entropy(fm, p)


def numpys_histogram(x: da.Array) -> Any:
    return np.histogram(x, 100, dask.compute(x.min(), x.max()))[0]


def jobs(x: da.Array) -> dict[str, tuple[Callable[[], Any], Callable[[], Any]]]:
    """NumPy's and ours. Each gives something to compute."""
    return {
        "drawing and summing alone": (x.sum, x.sum),
        "sum of log1p": (lambda: np.log1p(x).sum(), lambda: fm.log1p(x).sum()),
        "sum of a fused entropy": (lambda: entropy(np, x).sum(), lambda: fused_entropy(x).sum()),
        "minmax": (lambda: (x.min(), x.max()), lambda: fm.minmax(x)),
        "histogram over a given range": (
            lambda: np.histogram(x, 100, (0, 1))[0],
            lambda: fm.histogram(x, 100, (0, 1))[0],
        ),
        "histogram over its own range": (lambda: numpys_histogram(x), lambda: fm.histogram(x, 100)[0]),
    }


def timed(job: Callable[[], Any], repeat: int) -> tuple[Any, float]:
    seconds = []
    for _ in range(repeat):
        start = time.perf_counter()
        (result,) = dask.compute(job())
        seconds.append(time.perf_counter() - start)
    return result, min(seconds)


def peak_mib() -> int:
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss // (MIB if sys.platform == "darwin" else 1024)


def main(parser: argparse.ArgumentParser, words: list[str]) -> None:
    parser.add_argument("only", nargs="?", default="", help="run only the jobs whose names hold this")
    parser.add_argument("--workers", type=int, default=2, help="processes, of one thread each")
    parser.add_argument("--limit", type=int, default=512, help="each worker's memory limit, in MiB")
    parser.add_argument("--data", type=int, default=4096, help="the size of the float64 array, in MiB")
    parser.add_argument("--chunk", type=int, default=16, help="the size of a chunk, in MiB")
    parser.add_argument("--repeat", type=int, default=3, help="the least time of this many runs counts")
    options = parser.parse_args(words)
    if options.data <= options.workers * options.limit:
        parser.error("--data must be more than all the workers' limits together")

    x = da.random.default_rng(0).uniform(1e-9, 1, options.data * MIB // 8, chunks=options.chunk * MIB // 8)
    chosen = {name: pair for name, pair in jobs(x).items() if options.only in name}
    if not chosen:
        parser.error(f"no such job: choose from {', '.join(jobs(x))}")
    cluster = LocalCluster(
        n_workers=options.workers,
        threads_per_worker=1,
        memory_limit=options.limit * MIB,
        host="127.0.0.1",
        dashboard_address=None,
        scheduler_kwargs={"dashboard_address": "127.0.0.1:0"},  # its status pages, on any free port
    )
    with cluster, Client(cluster) as client:
        print(f"{options.data} MiB on {options.workers} workers of {options.limit} MiB each\n")
        print("| Job | NumPy, s | fastmath, s | Ratio |\n| --- | --- | --- | --- |")
        for name, pair in chosen.items():
            (expected, theirs), (result, ours) = (timed(job, options.repeat) for job in pair)
            np.testing.assert_allclose(result, expected, rtol=1e-12)
            print(f"| {name} | {theirs:.2f} | {ours:.2f} | {theirs / ours:.2f} |", flush=True)
        print(f"\nThe most that a worker held: {max(client.run(peak_mib).values())} MiB")
