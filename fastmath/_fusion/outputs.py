"""`out` and `req`, for results that exist already."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import numpy as np

from .._core.dtypes import is_numeric
from .._core.layouts import broadcast_shapes, require_shape
from .._functions.ufunc import UFUNCS


def copy_of(x: Any, **keywords: Any) -> Any:
    """Of any library's array. NumPy's `positive` refuses bools."""
    return UFUNCS["absolute" if str(getattr(x, "dtype", "")).endswith("bool") else "positive"](x, **keywords)


def _store(result: Any, out: Any, req: str) -> Any:
    dtypes = [x.dtype for x in (result, out) if isinstance(x, (np.ndarray, np.generic))]
    if all(map(is_numeric, dtypes)) or len(dtypes) < 2:
        return copy_of(result, out=out, req=req)
    require_shape(out.shape, broadcast_shapes([result.shape, out.shape]))
    if not out.flags.writeable:
        raise ValueError("output array is read-only")
    if not np.can_cast(result.dtype, out.dtype, "same_kind"):
        raise TypeError(f"Cannot cast the result from {result.dtype!r} to {out.dtype!r} with casting rule 'same_kind'")
    if req == "add":
        np.add(out, result, out=out)
    elif req == "write":
        np.copyto(out, result)
    return out


def store_all(results: Sequence[Any], outs: Sequence[Any], req: str) -> list[Any]:
    """The results overlap no `out`. Nothing is written unless all can be."""
    pairs = list(zip(results, outs, strict=True))
    for result, out in pairs:
        if out is not None and result is not None and len(pairs) > 1 and isinstance(out, np.ndarray):
            _store(result, out, "null")
    return [
        (None if req == "null" else result) if out is None or result is None else _store(result, out, req)
        for result, out in pairs
    ]
