"""The extremes of Dask's arrays, and their places. Dask's own depend on the chunks where terms tie."""

from __future__ import annotations

import functools
from typing import Any

import dask.array as da

from .._core.dtypes import INT64
from .._core.errors import warn
from .._core.own_numpy import np
from .._functions.reductions import REDUCTIONS
from .._graph.folding import Folding

_NOWHERE = np.iinfo(INT64).max


def _extreme(name: str, x: Any, axis: tuple[int, ...], keepdims: bool = True) -> Any:
    """It says nothing of a slice that is all NaN, since another chunk may have a number for it."""
    x = np.asarray(x)
    if not name.startswith("nan"):
        return REDUCTIONS[name](x, axis, keepdims=keepdims)
    is_nan, worst = x != x, x.dtype.type(np.inf if name == "nanmin" else -np.inf)
    found = REDUCTIONS[name[3:]](np.where(is_nan, worst, x), axis, keepdims=keepdims)
    return np.where(is_nan.all(axis, keepdims=keepdims), x.dtype.type(np.nan), found)[()]


def _last_extreme(folding: Folding, x: Any, axis: tuple[int, ...], keepdims: bool) -> Any:
    found = _extreme(folding.row.name, x, axis, keepdims)
    if folding.row.too_few and np.any(found != found):
        warn(folding.row.too_few)
    return found


def _best(name: str, values: Any, places: Any, axis: tuple[int, ...]) -> Any:
    """Each extreme, beside the first of its places."""
    extreme = _extreme(name, values, axis)
    best = np.empty(extreme.shape, [("value", values.dtype), ("place", INT64)])
    is_extreme = (values == extreme) | ((values != values) & (extreme != extreme))
    best["value"], best["place"] = extreme, np.where(is_extreme, places, _NOWHERE).min(axis, keepdims=True)
    return best


def _best_in_chunk(name: str, axes: tuple[int, ...], chunk: Any, block_info: Any) -> Any:
    shape, spans = block_info[0]["shape"], block_info[0]["array-location"]
    grid = np.ix_(*[np.arange(*span) for span in spans])
    places = np.ravel_multi_index([grid[axis] for axis in axes], [shape[axis] for axis in axes])
    return _best(name, np.asarray(chunk), places, axes)


def _merged(name: str, bests: Any, axis: tuple[int, ...], **_: Any) -> Any:
    return _best(name, bests["value"], bests["place"], axis)


def _place(folding: Folding, best: Any) -> Any:
    if folding.row.too_few and np.any(best["value"] != best["value"]):
        raise ValueError(folding.row.too_few)
    return best["place"].reshape(folding.result_shape(best.shape)).copy()[()]


def serves(x: da.Array, folding: Folding) -> bool:
    """An empty chunk has no extreme, and one of unknown length has no place."""
    has_terms = x.ndim and folding.axis != () and all(length > 0 for lengths in x.chunks for length in lengths)
    return bool(has_terms) and folding.row.name.endswith(("min", "max"))


def reduced(x: da.Array, folding: Folding) -> da.Array:
    axes, name = folding.axes(x.shape), folding.row.name.replace("arg", "")
    meta = np.empty((0,) * len(folding.result_shape(x.shape)), x.dtype)
    if name == folding.row.name:
        each, last = functools.partial(_extreme, name), functools.partial(_last_extreme, folding)
        return da.reduction(x, each, last, axes, folding.keepdims, x.dtype, None, each, name, meta=meta)
    chunks = tuple((1,) * len(lengths) if axis in axes else lengths for axis, lengths in enumerate(x.chunks))
    pairs, merged = np.empty((0,) * x.ndim, [("value", x.dtype), ("place", INT64)]), functools.partial(_merged, name)
    bests = x.map_blocks(functools.partial(_best_in_chunk, name, axes), chunks=chunks, meta=pairs, token="best")
    best = da.reduction(bests, merged, merged, axes, True, pairs.dtype, None, merged, folding.row.name, meta=pairs)
    dropped = () if folding.keepdims else axes
    return best.map_blocks(
        functools.partial(_place, folding), drop_axis=dropped, meta=meta.astype(INT64), token="place"
    )
