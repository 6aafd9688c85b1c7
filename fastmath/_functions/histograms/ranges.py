"""The least and greatest of some values."""

from __future__ import annotations

import math
from collections.abc import Iterable
from typing import Any, NamedTuple

from ..._core.dtypes import DType, computed_in, native
from ..._core.own_numpy import np


class Range(NamedTuple):
    """NumPy scalars of `range_dtype`. Both are NaN if a value was, and `low > high` if there were no values."""

    low: Any
    high: Any

    @property
    def is_empty(self) -> bool:
        return bool(self.low > self.high)

    @property
    def is_finite(self) -> bool:
        return bool(-math.inf < self.low and self.high < math.inf)


def range_dtype(dtype: DType, magnitudes: bool) -> DType:
    """One that holds every value, or every magnitude."""
    if dtype.kind == "b" or (dtype.kind == "i" and magnitudes):
        return np.dtype(f"u{dtype.itemsize}")
    return computed_in(native(dtype))


def empty_range(dtype: DType) -> Range:
    low, high = (math.inf, -math.inf) if dtype.kind == "f" else (np.iinfo(dtype).max, np.iinfo(dtype).min)
    return Range(dtype.type(low), dtype.type(high))


def merge(ranges: Iterable[Range]) -> Range:
    """The range over all the parts, in any order: -0 is less than 0."""
    first, *others = ranges
    low, high = first
    for other in others:
        if other.low != other.low:
            return other
        if other.low < low or (other.low == low == 0 and np.signbit(other.low)):
            low = other.low
        if other.high > high or (other.high == high == 0 and not np.signbit(other.high)):
            high = other.high
    return Range(low, high)
