"""`histogram`: NumPy's, with its edges and its counts."""

from __future__ import annotations

import math
import operator
import warnings
from functools import partial
from typing import TYPE_CHECKING, Any, TypeAlias

from ..._core.dtypes import BOOL, FLOAT64, UINT8, DType, computed_in, is_numeric, native
from ..._core.errors import errstate
from ..._core.interruptions import reraise_interruption
from ..._core.own_numpy import np
from ..._core.tasks import Task, by_numpy
from .binning import Binning, binned_dtype, just_above, least_rounding_to, make_binning
from .inputs import Array, as_array, check_bin_count, is_foreign, is_real, lazy_passes
from .numpy_edges import check_range, equal_edges, estimate_bins, estimator_named
from .passes import Passes, passes_over
from .sums import rounded, summed_dtype

if TYPE_CHECKING:
    from numpy.typing import NDArray

_COUNT = np.dtype(np.intp)

#: Values outside these are left out. None if no value is, and `_THE_EDGES` if they are just the outer edges.
Limits: TypeAlias = tuple[Any, Any] | None
_THE_EDGES: Limits = (None, None)


def task(a: Any, weights: Any, bins: Any, range: Any, density: bool | None) -> Task[tuple[Array, Array]]:
    if any(map(is_foreign, (a, bins, weights))):
        return _by_numpy("an argument is another library's array", a, bins, range, density, weights)
    arrays: list[Array] = [as_array(x) for x in ((a,) if weights is None else (a, weights))]
    passes, x = passes_over("histogram", arrays), arrays[0]
    weights = None if weights is None else arrays[1]
    rule = _rule(passes.to_host(bins), weights is not None)
    if rule is None and lazy_passes(x):
        np.histogram(np.empty(0, x.dtype), passes.to_host(bins))  # for NumPy's errors, which Dask does not raise
    if rule is None or not is_real(x.dtype) or not is_numeric(arrays[-1].dtype):
        return _by_numpy("the values, edges or weights are not plain numbers", x, bins, range, density, weights)
    if x.dtype == BOOL:
        warnings.warn(f"Converting input from bool to {np.uint8} for compatibility.", RuntimeWarning, stacklevel=3)
    if callable(rule) and lazy_passes(x):
        raise ValueError(f"bins={bins!r} needs all the values at once: give a number of bins, or compute the array")
    summed = _COUNT if weights is None else native(weights.dtype)
    result = np.result_type(summed, FLOAT64) if density else summed
    work = partial(_histogram, passes, x, weights, rule, range, density, summed, result)
    return Task(work, partial(passes.explain, [x], result))


def _histogram(
    passes: Passes, x: Array, weights: Array, rule: Any, range: Any, density: bool | None, summed: DType, result: DType
) -> tuple[Array, Array]:
    if weights is not None:
        x, weights = map(passes.with_known_shape, (x, weights))
        if weights.shape != x.shape:
            raise ValueError("weights should have the same shape as a.")
    edges, limits = (rule, _THE_EDGES) if isinstance(rule, np.ndarray) else _equal_bins(passes, x, rule, range)
    binning = _binning(x.dtype, edges, limits)
    if weights is None:
        totals = [passes.count(binning, [x])]
    else:
        parts = (weights.real, weights.imag) if weights.dtype.kind == "c" else (weights,)
        totals = [passes.weigh(binning, x, part, _summed_in(part.dtype, bool(density))) for part in parts]
    finish = partial(_from_totals, edges.copy(), limits is not None, summed, bool(density))
    # Dask's own histogram gives equal bins' edges as a NumPy array, unless their range is a Dask array's.
    stays_on_host = lazy_passes(x) and edges is not rule and not any(map(lazy_passes, () if range is None else range))
    return passes.finish(finish, totals, (len(edges) - 1,), result), edges if stays_on_host else passes.to_device(edges)


def _summed_in(weights: DType, density: bool) -> DType:
    """Integers wrap in a histogram of their dtype, but a density has no reason to."""
    return FLOAT64 if density and weights.kind in "biu" else summed_dtype(weights)


def _from_totals(edges: NDArray[Any], has_limits: bool, dtype: DType, density: bool, *parts: NDArray[Any]) -> Any:
    """`parts` have a total for each slot. Complex weights have two."""
    totals, *imaginary = map(rounded, parts)
    if imaginary:
        totals = np.stack([totals, *imaginary], axis=1).view(np.promote_types(totals.dtype, np.complex64))[:, 0]
    hist = totals[1 : len(edges)] if has_limits else totals
    return hist / _widths(edges) / hist.sum() if density else hist.astype(dtype)


def _widths(edges: NDArray[Any]) -> NDArray[np.float64]:
    """NumPy's, but where those overflow the edges' dtype."""
    if edges.dtype.kind in "biu":
        return np.diff(edges.astype(np.uint64)).astype(FLOAT64)
    with errstate(over="ignore"):
        widths = np.diff(edges).astype(FLOAT64)
    return np.where(np.isinf(widths), np.diff(edges.astype(FLOAT64)), widths)


def _by_numpy(why: str, a: Any, bins: Any, range: Any, density: Any, weights: Any) -> Task[Any]:
    if isinstance(bins, int | np.integer):
        check_bin_count(int(bins))
    return by_numpy(why, np.histogram, a, bins, range=range, density=density, weights=weights)


def _rule(bins: Any, is_weighted: bool) -> Any:
    """A count, an estimator or edges. None for what NumPy alone can do, or should refuse."""
    if isinstance(bins, str):
        return None if is_weighted else estimator_named(bins)
    if type(bins) is int or np.ndim(bins) == 0:
        try:
            count = operator.index(bins)
        except TypeError as error:
            reraise_interruption(error)
            raise TypeError("`bins` must be an integer, a string, or an array") from error
        if count < 1:
            raise ValueError("`bins` must be positive, when an integer")
        check_bin_count(count)
        return count
    edges = np.asarray(bins)
    if edges.ndim != 1:
        raise ValueError("`bins` must be 1d, when an array")
    check_bin_count(len(edges) - 1)
    return edges if is_real(edges.dtype) and len(edges) > 1 and (edges[:-1] <= edges[1:]).all() else None


def _equal_bins(passes: Passes, x: Array, rule: Any, range: Any) -> tuple[NDArray[Any], Limits]:
    dtype = UINT8 if x.dtype == BOOL else native(x.dtype)
    if range is not None:
        first, last = passes.to_host(range) if lazy_passes(x) else map(passes.to_host, range)
        if first > last:
            raise ValueError("max must be larger than min in range parameter.")
        check_range(first, last, "supplied")
    elif x.size and not (found := passes.find_range([x])).is_empty:  # a Dask array's size can be unknown
        first, last = map(dtype.type, found)
        check_range(first, last, "autodetected")
    else:
        first, last = 0, 1
    if callable(rule):
        rule = estimate_bins(rule, np.asarray(passes.to_host(x), dtype), first, last, range is not None)
    edges = equal_edges(first, last, rule, dtype)
    return edges, None if range is None else _THE_EDGES if first == last else (first, last)


def _binning(dtype: DType, edges: NDArray[Any], limits: Limits) -> Binning:
    """NumPy compares values with edges in their common dtype, which rounds 64-bit integers."""
    binned = binned_dtype(dtype)
    common = np.promote_types(binned, computed_in(native(edges.dtype)))
    if limits is None:
        bounds = edges[1:-1].astype(common, copy=False)
    elif dtype.kind not in "biu" and limits is not _THE_EDGES:
        bounds = _between_limits(edges.astype(common), dtype, *limits)
    else:
        bounds = _with_last_edge_included(edges.astype(common))
    if binned.kind == "f" or common.kind != "f" or np.finfo(common).nmant > np.finfo(FLOAT64).nmant:
        return make_binning(dtype, bounds)

    thresholds = least_rounding_to(bounds, binned)
    if limits is not None:
        thresholds = _with_exact_limits(thresholds, len(bounds), *limits)
    return make_binning(dtype, bounds, thresholds=thresholds)


def _with_last_edge_included(bounds: NDArray[Any]) -> NDArray[Any]:
    if bounds[-1] == (math.inf if bounds.dtype.kind == "f" else np.iinfo(bounds.dtype).max):
        return bounds[:-1]
    bounds[-1] = just_above(bounds[-1]) if bounds.dtype.kind == "f" else bounds[-1] + 1
    return bounds


def _between_limits(bounds: NDArray[Any], dtype: DType, first: Any, last: Any) -> NDArray[Any]:
    """NumPy rounds a Python number in `range` to the values' dtype, even where the edges are wider or narrower."""
    with errstate(all="ignore"):
        low, high = (bounds.dtype.type(dtype.type(x) if type(x) in (int, float) else x) for x in (first, last))
        bounds[-1] = beyond = just_above(high)
    np.minimum(np.maximum(bounds, low), beyond, out=bounds)
    return bounds


def _with_exact_limits(thresholds: NDArray[Any], bound_count: int, first: Any, last: Any) -> NDArray[Any]:
    """NumPy does not round an integer when it compares it with an integer of `range`."""
    least, greatest = np.iinfo(thresholds.dtype).min, np.iinfo(thresholds.dtype).max
    if isinstance(last, int | np.integer) and len(thresholds) >= bound_count - 1:
        beyond = [max(int(last) + 1, least)] if last < greatest else []
        thresholds = np.concatenate([thresholds[: bound_count - 1], np.array(beyond, thresholds.dtype)])
    if isinstance(first, int | np.integer) and len(thresholds):
        if first > greatest:
            return thresholds[:0]
        thresholds[0] = max(int(first), least)
    return thresholds
