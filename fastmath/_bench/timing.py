"""The inputs that speed is measured on, and the clock."""

from __future__ import annotations

import time
from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import DTypeLike, NDArray

from .._table import Operation
from .calls import operand_dtypes

IN_CACHE = 1 << 16
LARGE = 1 << 24


def typical_inputs(operation: Operation, dtype: DTypeLike, count: int) -> list[NDArray[Any]]:
    """Uniform over the row's typical intervals, and the same in every process."""
    random = np.random.default_rng(0)
    return [
        random.random(count) < 0.5 if np.dtype(each).kind == "b" else random.uniform(*interval, count).astype(each)
        for each, interval in zip(operand_dtypes(operation, dtype), operation.typical, strict=False)
    ]


def best_seconds(call: Callable[[], object], budget: float) -> float:
    """The least time that a call took, over batches of about a millisecond that fill `budget` seconds."""
    call()
    repeats, best, deadline = 1, float("inf"), time.perf_counter() + budget
    while True:
        start = time.perf_counter()
        for _ in range(repeats):
            call()
        end = time.perf_counter()
        best = min(best, (end - start) / repeats)
        if end > deadline:
            return best
        repeats = min(10 * repeats, max(1, int(1e-3 / best)))


def speedup(reference: Callable[[], float], candidate: Callable[[], float], turns: int) -> float:
    """Each gives its seconds. They take turns, so that a slow moment cannot fall on one side alone."""
    return float(np.divide(*np.min([(reference(), candidate()) for _ in range(turns)], axis=0)))
