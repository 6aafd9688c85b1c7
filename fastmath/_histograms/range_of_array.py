"""`minmax`."""

from __future__ import annotations

import functools
from collections.abc import Callable
from typing import Any

import numpy as np

from .._dtypes import DType, native
from .._fusion import fuse
from .._interop import library_of
from .devices import device_of, stop_if_explaining, stop_if_explaining_numpy
from .inputs import as_array, is_chunked, is_foreign, is_masked, is_real
from .ranges import Range

_EMPTY = "minmax needs at least one element, and the array is empty"


def minmax(x: Any) -> tuple[Any, Any]:
    has_own_rules = is_foreign(x) or is_masked(x._meta if is_chunked(x) else x) or library_of(x) == "sparse"
    array = x if has_own_rules else as_array(x)
    if has_own_rules or not is_real(array.dtype):
        stop_if_explaining_numpy("the argument is not a plain array of real numbers")
        return np.min(array), np.max(array)
    if array.size == 0:
        raise ValueError(_EMPTY)

    device, dtype = device_of("minmax", [array]), native(array.dtype)
    stop_if_explaining(device, [array], dtype, bins=False)
    if is_chunked(array):
        from . import chunks

        found = chunks.find_range_later([array])
        lazy_low, lazy_high = (chunks.finish(functools.partial(_end, i, dtype), [found], (), dtype) for i in (0, 1))
        return lazy_low, lazy_high
    low, high = device.find_range([array])
    return device.to_device(dtype.type(low)), device.to_device(dtype.type(high))


def _end(which: int, dtype: DType, found: Range) -> Any:
    if found.is_empty:  # the size was unknown until now
        raise ValueError(_EMPTY)
    return dtype.type(found[which])


def with_gradient(tensor: Any) -> tuple[Any, Any]:
    if not tensor.numel():
        raise ValueError(_EMPTY)
    return _fused_minmax()(tensor)


@functools.cache
def _fused_minmax() -> Callable[[Any], tuple[Any, Any]]:
    return fuse(lambda x: (x.min(), x.max()))
