"""What the histograms take."""

from __future__ import annotations

from typing import Any, TypeAlias

from ..._core.dtypes import DType, is_device_array, is_masked, is_numeric
from ..._core.own_numpy import np
from ..._core.protocol import adapter_of

#: NumPy's, CuPy's, or one that is computed later.
Array: TypeAlias = Any

MAX_BINS = 1 << 28


def is_real(dtype: DType) -> bool:
    return dtype.kind != "c" and is_numeric(dtype)


def check_bin_count(count: float) -> None:
    if count > MAX_BINS:
        raise ValueError(f"a histogram has at most 2**28 bins, and this one would have {count}")


def lazy_passes(x: object) -> Any:
    """The passes over an array that is computed later. None for any other."""
    adapter = None if type(x) is np.ndarray else adapter_of(x)
    return adapter and adapter.passes and adapter.passes()


def is_foreign(x: Any) -> bool:
    """Whether another library has rules of its own for NumPy's functions, and no pass of ours takes its arrays."""
    ordinary = np.ndarray.__array_function__
    if getattr(type(x), "__array_function__", ordinary) is ordinary or is_device_array(x):
        return False
    return is_foreign(passes.sample(x)) if (passes := lazy_passes(x)) else True


def as_array(x: Any) -> Array:
    return x if type(x) is np.ndarray or is_device_array(x) or lazy_passes(x) else np.asarray(x)


def unmasked(x: Any) -> Array:
    """The values that no mask hides."""
    if passes := lazy_passes(x):
        return passes.unmasked(x)
    return x.compressed().view(np.ndarray) if is_masked(x) else as_array(x)
