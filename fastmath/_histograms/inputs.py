"""What the histograms take."""

from __future__ import annotations

import sys
from typing import Any, TypeAlias

import numpy as np

from .._dtypes import DType, is_numeric

#: NumPy's or CuPy's.
Array: TypeAlias = Any

MAX_BINS = 1 << 28


def is_real(dtype: DType) -> bool:
    return dtype.kind != "c" and is_numeric(dtype)


def check_bin_count(count: float) -> None:
    if count > MAX_BINS:
        raise ValueError(f"a histogram has at most 2**28 bins, and this one would have {count}")


def overrides_functions(x: object) -> bool:
    ordinary = np.ndarray.__array_function__
    return getattr(type(x), "__array_function__", ordinary) is not ordinary


def is_masked(x: object) -> bool:
    # NumPy loads `numpy.ma` on first use, and nobody holds a masked array before that.
    return "numpy.ma" in sys.modules and isinstance(x, np.ma.MaskedArray)
