"""`out` and `req`, for results that exist already."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

from .._core.dtypes import is_numeric
from .._core.layouts import broadcast_shapes, require_shape
from .._core.own_numpy import np
from .._core.tasks import Task, by_numpy
from .._functions.fallback import FOREIGN
from .._functions.ufunc import UFUNCS, Ufunc, run_as_one


def _copier(x: Any) -> Ufunc:
    """NumPy's `positive` refuses bools."""
    dtype = getattr(x, "dtype", "")
    is_bool = dtype.kind == "b" if isinstance(dtype, np.dtype) else str(dtype).endswith("bool")
    return UFUNCS["absolute" if is_bool else "positive"]


def copy_of(x: Any, **keywords: Any) -> Any:
    """A copy of any library's array."""
    return _copier(x)(x, **keywords)


def _storing(result: Any, out: Any, req: str) -> Task[Any]:
    dtypes = [x.dtype for x in (result, out) if isinstance(x, (np.ndarray, np.generic))]
    if all(map(is_numeric, dtypes)) or len(dtypes) < 2:
        return _copier(result)._task(result, out=out, req=req)
    require_shape(out.shape, broadcast_shapes([result.shape, out.shape]))
    if not out.flags.writeable:
        raise ValueError("output array is read-only")
    if not np.can_cast(result.dtype, out.dtype, "same_kind"):
        raise TypeError(f"Cannot cast the result from {result.dtype!r} to {out.dtype!r} with casting rule 'same_kind'")
    if req == "add":
        return by_numpy(FOREIGN, np.add, out, result, out)
    if req == "write":
        return by_numpy(FOREIGN, np.ndarray.__setitem__, out, ..., np.asarray(result))
    return by_numpy(FOREIGN, lambda: out)


def store_all(results: Sequence[Any], outs: Sequence[Any], req: str) -> list[Any]:
    """Stores results that overlap no `out`. Nothing is written unless all can be."""
    pairs = [(result, out) for result, out in zip(results, outs, strict=True) if result is not None and out is not None]
    for result, out in pairs:
        if req == "null" or (len(pairs) > 1 and isinstance(out, np.ndarray)):
            _storing(result, out, "null").run()
    if req != "null":
        run_as_one([_storing(result, out, req) for result, out in pairs])
    return [
        (None if req == "null" else result) if out is None or result is None else out
        for result, out in zip(results, outs, strict=True)
    ]
