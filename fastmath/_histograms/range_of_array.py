"""`minmax`."""

from __future__ import annotations

import functools
from collections.abc import Callable
from typing import Any

import numpy as np

from .._dtypes import ABSENT, DType, native
from .._fusion import fuse
from .._interop import library_of
from .._layouts import may_overlap
from .devices import device_of, stop_if_explaining, stop_if_explaining_numpy
from .inputs import as_array, is_chunked, is_foreign, is_masked, is_real
from .ranges import Range

_EMPTY = "minmax needs at least one element, and the array is empty"


def _separately(x: Any, out: Any = (None, None), **keywords: Any) -> tuple[Any, Any]:
    if type(out) is not tuple or len(out) != 2:
        raise (ValueError if type(out) is tuple else TypeError)("out must be a tuple of two arrays")
    initial = keywords.pop("initial", ABSENT)
    initials = initial if type(initial) is tuple else (initial, initial)
    if len(initials) != 2:
        raise ValueError("initial must be a scalar, or a tuple of two")
    x = x.copy() if any(may_overlap(x, each) for each in out) else x
    stop_if_explaining_numpy("it has an axis or a keyword of NumPy's")
    low, high = (
        function(
            x, **keywords, **({} if into is None else {"out": into}), **({} if first is ABSENT else {"initial": first})
        )
        for function, into, first in zip((np.min, np.max), out, initials, strict=True)
    )
    return low, high


def minmax(x: Any, **keywords: Any) -> tuple[Any, Any]:
    if keywords:
        return _separately(x, **keywords)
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


def with_gradient(tensor: Any, axis: Any = None, keepdims: bool = False, **others: Any) -> tuple[Any, Any]:
    if others:
        raise RuntimeError(f"minmax has no gradient with `{next(iter(others))}=`: call it under torch.no_grad()")
    if not tensor.numel():
        raise ValueError(_EMPTY)
    return _fused_minmax()(tensor, axis, bool(keepdims))


@functools.cache
def _fused_minmax() -> Callable[..., tuple[Any, Any]]:
    return fuse(lambda x, axis, keepdims: (x.min(axis, keepdims=keepdims), x.max(axis, keepdims=keepdims)))
