"""How far a timed result is from the right one."""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import Any

import numpy as np

from asv_bench.benchmarks.bodies import BODIES
from asv_bench.benchmarks.expressions import EXPRESSIONS
from asv_bench.benchmarks.workloads import CORRECT, Workload
from fastmath._bench.calls import as_tuple
from fastmath._bench.errors import wide_references, wider, worst_ulp
from fastmath._table import OPERATIONS, Operation

from ..accuracy.references import WIDE
from . import reduction_peers

CHECKED = 1 << 14
#: For an expression or a reduction, in ULP of its largest result: each step rounds, and steps may cancel.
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


def _has_many_steps(work: Workload) -> bool:
    return work.function in EXPRESSIONS or work.function in BODIES or work.is_reduction or work.group == "complex"


def bound(work: Workload) -> float:
    """The error that fastmath promises not to exceed."""
    if _has_many_steps(work):
        return EXPRESSION_BOUND
    if work.group == CORRECT:
        return 0.5 + _SLACK
    row = _row(work)
    return row.ulp + _SLACK if row and not _has_numpys_bits(row) else 0.0


def peer_bound(work: Workload) -> float:
    """The error beyond which a peer does not count."""
    if _has_many_steps(work):
        return math.inf
    row = _row(work)
    # It is then measured from a result that is itself off, so a more accurate peer must not be put out.
    is_from_inexact = row and row.ulp > 0 and _has_numpys_bits(row)
    if row and row.scipy_loops:
        return math.inf  # few peers of these are within any small bound
    return 2.0 if is_from_inexact else max(1.0, bound(work))


def _reduced(work: Workload, x: Any) -> Any:
    if work.group.endswith("centred"):  # too few digits would be left in a wider float
        return math.fsum(x.ravel()) if work.axis is None else np.apply_along_axis(math.fsum, work.axis, x)
    library = (
        reduction_peers.scipy if work.function in ("softmax", "log_softmax", "logsumexp") else reduction_peers.numpy
    )
    return library(work.function, x.astype(wider(x.dtype)), work.axis)()


def expected(work: Workload, inputs: list[Any], shape: tuple[int, ...], dtype: np.dtype) -> tuple[np.ndarray, ...]:
    """A sample of each result. `dtype` is the first one's."""
    if work.group == "complex":
        return (sample(np.asarray(getattr(np, work.function)(*inputs)), shape),)
    if work.is_reduction:
        return tuple(sample(np.asarray(y), shape) for y in as_tuple(_reduced(work, *inputs)))
    if work.function in BODIES:
        return (sample(BODIES[work.function].on(np)(*inputs), shape),)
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
    if _has_many_steps(work) and results[0].dtype.kind in "fc":
        result, reference = np.stack(results), np.stack(references)
        error = np.abs(result - reference).max() / np.spacing(np.abs(reference).max().astype(result.real.dtype))
        return float(error) if np.isfinite(error) else math.inf
    row = _row(work)
    return worst_ulp(results, references, row.absolute_below if row else 0)
