"""How far a timed result is from the right one."""

from __future__ import annotations

import math
from typing import Any

import numpy as np

from asv_bench.benchmarks.expressions import EXPRESSIONS
from asv_bench.benchmarks.workloads import Workload
from fastmath._bench.errors import ulp_errors, wide_reference
from fastmath._table import OPERATIONS, Operation

from ..accuracy.references import WIDE

CHECKED = 1 << 14
#: For an expression, in ULP of its largest result: each step rounds, and steps may cancel.
EXPRESSION_BOUND = 32.0
#: What the reference's own rounding may add.
_SLACK = 0.01


def sample(x: Any, shape: tuple[int, ...]) -> Any:
    """The elements that go with the checked ones of a result of this shape: both ends, and some from all over."""
    size = math.prod(shape)
    if not shape or np.isscalar(x):
        return x
    if size <= CHECKED:
        return np.broadcast_to(x, shape).flatten()
    positions = np.concatenate([np.arange(-64, 64) % size, np.random.default_rng(0).integers(size, size=CHECKED - 128)])
    return np.broadcast_to(x, shape)[np.unravel_index(positions, shape)]


def _row(work: Workload) -> Operation | None:
    return OPERATIONS.get("gelu_tanh" if ("approximate", "tanh") in work.keywords else work.function)


def bound(work: Workload) -> float:
    """The error that fastmath promises not to exceed."""
    if work.function in EXPRESSIONS:
        return EXPRESSION_BOUND
    row = _row(work)
    return row.ulp + _SLACK if row else 0.0


def expected(work: Workload, inputs: list[Any], shape: tuple[int, ...], dtype: np.dtype) -> np.ndarray:
    inputs = [sample(x, shape) for x in inputs]
    wide = np.longdouble if dtype == np.float64 else np.float64
    if expression := EXPRESSIONS.get(work.function):
        return np.asarray(expression.function(np, wide)(*(x.astype(wide) for x in inputs)))
    if dtype.kind != "f":
        return getattr(np, work.function)(*inputs)
    if row := _row(work):
        return wide_reference(row, inputs, dtype, WIDE)
    x, decimals = inputs
    if ("exact", True) in work.keywords:
        return np.array([round(value, decimals) for value in x.tolist()], dtype).astype(wide)
    return np.round(x, decimals).astype(wide)


def worst_error(work: Workload, result: np.ndarray, reference: np.ndarray) -> float:
    """In ULP. It is infinite for a wrong integer or truth value."""
    result, reference = np.atleast_1d(result, reference)
    if result.dtype.kind != "f":
        return 0.0 if np.array_equal(result, reference) else math.inf
    if work.function in EXPRESSIONS:
        error = np.abs(result - reference).max() / np.spacing(np.abs(reference).max().astype(result.dtype))
        return float(error) if np.isfinite(error) else math.inf
    row = _row(work)
    return float(ulp_errors(result, reference, row.absolute_below if row else 0).max())
