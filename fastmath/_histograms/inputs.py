"""What the histograms take."""

from __future__ import annotations

import math
import sys
from typing import Any, TypeAlias

import numpy as np

from .._dtypes import DType, is_device_array, is_numeric
from .._interop import library_of
from .._wrapper import settings

#: NumPy's, CuPy's or Dask's.
Array: TypeAlias = Any

MAX_BINS = 1 << 28


def is_real(dtype: DType) -> bool:
    return dtype.kind != "c" and is_numeric(dtype)


def check_bin_count(count: float) -> None:
    if count > MAX_BINS:
        raise ValueError(f"a histogram has at most 2**28 bins, and this one would have {count}")


def is_chunked(x: object) -> bool:
    return library_of(x) == "dask"


def is_foreign(x: Any) -> bool:
    """Whether another library has rules of its own for NumPy's functions, and no pass of ours takes its arrays."""
    ordinary = np.ndarray.__array_function__
    if getattr(type(x), "__array_function__", ordinary) is ordinary or is_device_array(x):
        return False
    return is_foreign(x._meta) if is_chunked(x) else True


def as_array(x: Any) -> Array:
    return x if type(x) is np.ndarray or is_device_array(x) or is_chunked(x) else np.asarray(x)


def with_known_shape(x: Array) -> Array:
    """That takes a pass over a Dask array that a mask has selected."""
    return x.copy().compute_chunk_sizes() if math.isnan(x.size) and not settings.current().explaining else x


def unmasked(x: Any) -> Array:
    """The values that no mask hides."""
    if is_chunked(x) and is_masked(x._meta):
        ma = sys.modules["dask.array"].ma
        return ma.getdata(x)[~ma.getmaskarray(x)]
    return as_array(x.compressed() if is_masked(x) else x)


def is_masked(x: object) -> bool:
    # NumPy loads `numpy.ma` on first use, and nobody holds a masked array before that.
    return "numpy.ma" in sys.modules and isinstance(x, np.ma.MaskedArray)
