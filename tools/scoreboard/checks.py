"""How far a timed result is from the right one."""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import Any

import numpy as np

from asv_bench.benchmarks.expressions import EXPRESSIONS
from asv_bench.benchmarks.workloads import Workload
from fastmath._bench.calls import as_tuple
from fastmath._bench.errors import wide_references, wider, worst_ulp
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


def _has_numpys_bits(row: Operation) -> bool:
    """Where `ulp` would mislead, a row that is not approximate promises NumPy's result, and not the nearest one."""
    return hasattr(np, row.name) and (row.ulp == 0 or (bool(row.error_in_words) and not row.is_approximate))


def bound(work: Workload) -> float:
    """The error that fastmath promises not to exceed."""
    if work.function in EXPRESSIONS:
        return EXPRESSION_BOUND
    row = _row(work)
    return row.ulp + _SLACK if row and not _has_numpys_bits(row) else 0.0


def peer_bound(work: Workload) -> float:
    """The error beyond which a peer does not count."""
    if work.function in EXPRESSIONS:
        return math.inf
    row = _row(work)
    # It is then measured from a result that is itself off, so a more accurate peer must not be put out.
    is_from_inexact = row and row.ulp > 0 and _has_numpys_bits(row)
    return 2.0 if is_from_inexact else max(1.0, bound(work))


def expected(work: Workload, inputs: list[Any], shape: tuple[int, ...], dtype: np.dtype) -> tuple[np.ndarray, ...]:
    """A sample of each result. `dtype` is the first one's."""
    inputs, wide, row = [sample(x, shape) for x in inputs], wider(dtype), _row(work)
    if expression := EXPRESSIONS.get(work.function):
        return (np.asarray(expression.function(np, wide)(*(x.astype(wide) for x in inputs))),)
    if dtype.kind != "f" or (row and _has_numpys_bits(row)):
        return as_tuple(getattr(np, work.function)(*inputs))
    if row:
        return wide_references(row, inputs, dtype, WIDE)
    x, decimals = inputs
    if ("exact", True) in work.keywords:
        return (np.array([round(value, decimals) for value in x.tolist()], dtype),)
    return (np.round(x, decimals),)


def worst_error(work: Workload, results: Sequence[np.ndarray], references: Sequence[np.ndarray]) -> float:
    """In ULP. It is infinite for a wrong integer or truth value."""
    if work.function in EXPRESSIONS:
        (result,), (reference,) = results, references
        error = np.abs(result - reference).max() / np.spacing(np.abs(reference).max().astype(result.dtype))
        return float(error) if np.isfinite(error) else math.inf
    row = _row(work)
    return worst_ulp(results, references, row.absolute_below if row else 0)
