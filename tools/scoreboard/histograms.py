"""Time the histograms beside NumPy, fast-histogram and boost-histogram.

Every contender runs on one thread and finds the range itself. Each result is checked before it is timed.
"""

from __future__ import annotations

import argparse
import importlib.util
from collections.abc import Callable
from typing import Any

import numpy as np

import fastmath as fm
from asv_bench.benchmarks.histograms import BINS, CASES, COUNT, FLOATS, Case
from fastmath._bench.timing import best_seconds

Counter = Callable[[], Any]

#: A peer's edges are not quite ours, so it may put this share of the values in other bins.
MOST_MISPLACED = 1e-3
ROUNDS = 5


def span(case: Case, x: Any) -> tuple[float, float]:
    if case.range:
        return case.range
    low, high = float(x.min()), float(x.max())
    return low, low + (high - low) * (1.0001 if case.is_self_binning else 1 + 1e-7)


def with_numpy(np: Any, case: Case, x: Any) -> list[Counter]:
    if not case.is_logarithmic:
        return [lambda: np.histogram(x, BINS, span(case, x))[0]]
    return [
        lambda: np.histogram(x, np.geomspace(*span(case, x), BINS + 1, dtype=x.dtype))[0],
        lambda: np.histogram(np.log(x), BINS, np.log(span(case, x)).tolist())[0],
    ]


def with_fast_histogram(fast: Any, case: Case, x: Any) -> list[Counter]:
    if case.is_logarithmic:
        return [lambda: fast.histogram1d(np.log(x), BINS, np.log(span(case, x)))]
    return [lambda: fast.histogram1d(x, BINS, span(case, x))]


def with_boost_histogram(boost: Any, case: Case, x: Any) -> list[Counter]:
    def fill(values: Any, limits: Any, **keywords: Any) -> Any:
        axis = boost.axis.Regular(BINS, *limits, **keywords)
        return boost.Histogram(axis, storage=boost.storage.Int64()).fill(values).values()

    if not case.is_logarithmic:
        return [lambda: fill(x, span(case, x))]
    return [
        lambda: fill(x, span(case, x), transform=boost.axis.transform.log),
        lambda: fill(np.log(x), np.log(span(case, x))),
    ]


#: Each gives its ways of doing a case. The fastest counts.
PEERS = {
    "NumPy": ("numpy", with_numpy),
    "fast-histogram": ("fast_histogram", with_fast_histogram),
    "boost-histogram": ("boost_histogram", with_boost_histogram),
}


def checked_contenders(case: Case, x: Any) -> dict[str, list[Counter]]:
    counts, edges = case.run(x)
    if not np.array_equal(counts, np.histogram(x, edges)[0]):
        raise SystemExit(f"fastmath's counts are wrong for {case.name}")
    contenders: dict[str, list[Counter]] = {"fastmath": [lambda: case.run(x)]}
    for name, (module, ways) in PEERS.items():
        contenders[name] = ways(importlib.import_module(module), case, x)
        for way in contenders[name]:
            if np.abs(way() - counts).sum() > 2 * MOST_MISPLACED * x.size:
                raise SystemExit(f"{name} does not compute the same histogram for {case.name}")
    return contenders


def nanoseconds(case: Case, dtype: str, budget: float) -> dict[str, float]:
    """For each value. The contenders take turns, so that a busy moment falls on all of them."""
    contenders = checked_contenders(case, case.values(dtype))
    best = dict.fromkeys(contenders, float("inf"))
    for _ in range(ROUNDS):
        for name, ways in contenders.items():
            best[name] = min(best[name], *(best_seconds(way, budget / ROUNDS) * 1e9 / COUNT for way in ways))
    return best


def main(parser: argparse.ArgumentParser, words: list[str]) -> None:
    parser.add_argument("match", nargs="?", default="", help="only the cases whose name has this in it")
    parser.add_argument("--budget", type=float, default=0.5, help="seconds for each timing (default: %(default)s)")
    arguments = parser.parse_args(words)
    if missing := [name for name, (module, _) in PEERS.items() if not importlib.util.find_spec(module)]:
        raise SystemExit(f"this group needs its peers: pip install {' '.join(missing)}")

    print(f"Nanoseconds a value: {COUNT:,} values, {BINS} bins, one thread.\n")
    print(f"| Case | dtype | fastmath | {' | '.join(PEERS)} | Against the fastest |")
    print("| --- | --- |" + " ---: |" * (len(PEERS) + 2))
    with fm.options(threads=1):
        for case in (case for case in CASES.values() if arguments.match in case.name):
            for dtype in FLOATS:
                ours, *peers = nanoseconds(case, dtype, arguments.budget).values()
                times = " | ".join(f"{time:.2f}" for time in (ours, *peers))
                print(
                    f"| {case.name} | {dtype} | {times} | {min(peers) / ours:.1f}\N{MULTIPLICATION SIGN} |", flush=True
                )
