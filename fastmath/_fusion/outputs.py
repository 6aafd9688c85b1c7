"""A fused function's `out` and `req`."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import numpy as np

from .._dtypes import is_numeric
from .._functions.rows import UFUNCS
from .._layouts import broadcast_shapes, require_shape


def outputs_from(out: Any, count: int, req: Any) -> tuple[Any, ...]:
    """One entry for each result."""
    if not isinstance(req, str) or req not in ("write", "add", "null"):
        raise ValueError(f"req must be 'write', 'add' or 'null', not {req!r}")
    outs = (None,) * count if out is None else out if isinstance(out, tuple) else (out,)
    if len(outs) != count:
        raise ValueError(f"`out` must be a tuple with one entry for each of the {count} results, not {len(outs)}")
    if req != "write" and all(each is None for each in outs):
        raise ValueError(f"req={req!r} needs an `out` array")
    return outs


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
    """Results that exist already, and that overlap no `out`. Nothing is written unless all can be."""
    pairs = list(zip(results, outs, strict=True))
    for result, out in pairs:
        if out is not None and result is not None and len(pairs) > 1 and isinstance(out, np.ndarray):
            _store(result, out, "null")
    return [
        (None if req == "null" else result) if out is None or result is None else _store(result, out, req)
        for result, out in pairs
    ]
