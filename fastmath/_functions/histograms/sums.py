"""Sums of weights, each held as a rounded sum and what rounding lost."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

from ..._core.dtypes import FLOAT64, DType, native
from ..._core.errors import errstate
from ..._core.own_numpy import np

if TYPE_CHECKING:
    from numpy.typing import NDArray


def summed_dtype(weights: DType) -> DType:
    """Integers wrap, so signed ones add as unsigned ones do."""
    if weights.kind in "biu":
        return np.dtype(np.uint64)
    return native(weights) if weights.char == "g" else FLOAT64


def add_parts(parts: NDArray[Any]) -> NDArray[Any]:
    """Along the first axis. `parts` is used up."""
    if len(parts) == 1:
        return parts[0]  # type: ignore[no-any-return]
    return _add_pairs(parts) if parts.dtype.kind == "f" else np.add.reduce(parts)


def _add_pairs(pairs: NDArray[Any]) -> NDArray[Any]:
    """From (parts, slots, 2) to (slots, 2)."""
    total, lost = pairs[..., 0], pairs[..., 1]
    with errstate(all="ignore"):
        while len(total) > 1:
            half = len(total) // 2
            a, b = total[:half], total[-half:]
            rounded = a + b
            kept = rounded - a
            lost[:half] += lost[-half:] + ((a - (rounded - kept)) + (b - kept))
            total[:half] = rounded
            total, lost = total[:-half], lost[:-half]
    added: NDArray[Any] = pairs[0]
    return added


def rounded(totals: NDArray[Any]) -> NDArray[Any]:
    """One number for each slot. Counts and sums of integers are that already."""
    if totals.ndim == 1:
        return totals
    total, lost = totals.T
    with errstate(all="ignore"):
        # What an infinite sum lost is NaN.
        sums: NDArray[Any] = np.where(np.isfinite(lost), total + lost, total)
    return sums
