"""Sums of weights, each held as a rounded sum and what rounding lost."""

from __future__ import annotations

from typing import Any

import numpy as np
from numpy.typing import NDArray

from .._dtypes import FLOAT64, DType, native


def summed_dtype(weights: DType) -> DType:
    """Integers wrap, so signed ones add as unsigned ones do."""
    if weights.kind in "biu":
        return np.dtype(np.uint64)
    return native(weights) if weights.char == "g" else FLOAT64


def add_pairs(pairs: NDArray[Any]) -> NDArray[Any]:
    """From (parts, slots, 2) to one sum for each slot. `pairs` is used up."""
    total, lost = pairs[..., 0], pairs[..., 1]
    with np.errstate(all="ignore"):
        while len(total) > 1:
            half = len(total) // 2
            a, b = total[:half], total[-half:]
            rounded = a + b
            kept = rounded - a
            lost[:half] += lost[-half:] + ((a - (rounded - kept)) + (b - kept))
            total[:half] = rounded
            total, lost = total[:-half], lost[:-half]
        # What an infinite sum lost is NaN.
        sums: NDArray[Any] = np.where(np.isfinite(lost[0]), total[0] + lost[0], total[0])
    return sums
