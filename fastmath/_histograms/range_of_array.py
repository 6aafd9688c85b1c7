"""`minmax`."""

from __future__ import annotations

from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from .._dtypes import is_device_array, native
from .devices import device_of, stop_if_explaining, stop_if_explaining_numpy
from .inputs import Array, is_masked, is_real, overrides_functions


def minmax(x: ArrayLike) -> tuple[Any, Any]:
    """Return the least and the greatest element, found in one pass.

    Both are NaN if any element is, and -0.0 counts as less than 0.0. An empty array raises a ValueError.

    Examples
    --------
    >>> fm.minmax([3, -1, 2])
    (np.int64(-1), np.int64(3))
    """
    is_foreign = not is_device_array(x) and (overrides_functions(x) or is_masked(x))
    array: Array = x if is_foreign or is_device_array(x) else np.asarray(x)
    if is_foreign or not is_real(array.dtype):
        stop_if_explaining_numpy("the argument is not a plain array of real numbers")
        return np.min(array), np.max(array)
    if array.size == 0:
        raise ValueError("minmax needs at least one element, and the array is empty")

    device, dtype = device_of("minmax", [array]), native(array.dtype)
    stop_if_explaining(device, [array], dtype, bins=False)
    low, high = device.find_range([array])
    return device.to_device(dtype.type(low)), device.to_device(dtype.type(high))
