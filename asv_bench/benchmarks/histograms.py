"""The histograms and `minmax`. The scoreboard times the same cases."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

import fastmath as fm

BINS = 100
COUNT = 1 << 20
FLOATS = ("float32", "float64")


class Case(NamedTuple):
    name: str
    draw: Callable[[np.random.Generator], Any]
    is_self_binning: bool = True
    is_logarithmic: bool = False
    range: tuple[float, float] | None = None

    def values(self, dtype: str) -> Any:
        return self.draw(np.random.default_rng(0)).astype(dtype)

    def run(self, x: Any) -> tuple[Any, Any]:
        """A count for each bin, and the edges."""
        if not self.is_self_binning:
            return fm.histogram(x, BINS, self.range)
        spacing = "logarithmic" if self.is_logarithmic else "linear"
        edges, counts = fm.self_binning_histogram(x, num_bins=BINS, bin_spacing=spacing)
        return counts[:-1], edges


def _normal(random: np.random.Generator) -> Any:
    return random.standard_normal(COUNT)


def _crowded(random: np.random.Generator) -> Any:
    """Two outliers set the range, and the rest are in one bin."""
    return np.concatenate([[1e-3, 1e3], random.uniform(1.01, 1.02, COUNT - 2)])


CASES = {
    case.name: case
    for case in (
        Case("linear, normal", _normal),
        Case("linear, uniform", lambda random: random.random(COUNT)),
        Case("linear, one bin", _crowded),
        Case("logarithmic, lognormal", lambda random: random.lognormal(0, 3, COUNT), is_logarithmic=True),
        Case("logarithmic, one bin", _crowded, is_logarithmic=True),
        Case("histogram, normal", _normal, is_self_binning=False),
        Case("histogram, given range", _normal, is_self_binning=False, range=(-3, 3)),
        Case("histogram, all on one edge", lambda _: np.zeros(COUNT), is_self_binning=False, range=(-50, 50)),
    )
}


class Histograms:
    params = (list(CASES), FLOATS, (1, None))
    param_names = ("case", "dtype", "threads")

    def setup(self, case: str, dtype: str, threads: int | None) -> None:
        self.x = CASES[case].values(dtype)

    def time_histogram(self, case: str, dtype: str, threads: int | None) -> None:
        with fm.options(threads=threads):
            CASES[case].run(self.x)


class EveryDtype:
    params = (("uint8", "int32", "int64", "float16", *FLOATS),)
    param_names = ("dtype",)

    def setup(self, dtype: str) -> None:
        random = np.random.default_rng(0)
        self.x = random.uniform(0, 256, COUNT).astype(dtype)
        self.weights = random.random(COUNT)
        self.edges = np.sort(random.uniform(0, 256, BINS + 1))

    def time_minmax(self, dtype: str) -> None:
        fm.minmax(self.x)

    def time_equal_bins(self, dtype: str) -> None:
        fm.histogram(self.x, BINS)

    def time_uneven_bins(self, dtype: str) -> None:
        fm.histogram(self.x, self.edges)

    def time_weights(self, dtype: str) -> None:
        fm.histogram(self.x, BINS, weights=self.weights)

    def time_few_values(self, dtype: str) -> None:
        fm.self_binning_histogram(self.x[:100], num_bins=BINS)
