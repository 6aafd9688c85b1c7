"""`histogram`: NumPy's, with its edges and its counts."""

from __future__ import annotations

import math
import operator
import warnings
from typing import Any, SupportsIndex, TypeAlias

import numpy as np
from numpy.typing import ArrayLike, NDArray

from .._dtypes import BOOL, FLOAT64, UINT8, DType, computed_in, is_device_array, is_numeric, native
from .binning import Binning, binned_dtype, least_rounding_to, make_binning
from .devices import Device, device_of, stop_if_explaining, stop_if_explaining_numpy
from .inputs import Array, check_bin_count, is_real, overrides_functions
from .numpy_edges import check_range, equal_edges, estimate_bins, estimator_named

_COUNT = np.dtype(np.intp)

#: Values outside these are left out. None if no value is, and `_THE_EDGES` if they are just the outer edges.
Limits: TypeAlias = tuple[Any, Any] | None
_THE_EDGES: Limits = (None, None)


def histogram(
    a: ArrayLike,
    bins: SupportsIndex | ArrayLike | str = 10,
    range: tuple[float, float] | None = None,
    density: bool | None = None,
    weights: ArrayLike | None = None,
) -> tuple[NDArray[Any], NDArray[Any]]:
    """Compute the histogram of an array, as `numpy.histogram` does.

    Edges and unweighted counts are NumPy's. Each bin's weights are summed by themselves, in about twice the
    precision of float64. Constant data too large for NumPy's edges gets wider ones.

    Parameters
    ----------
    a : array_like
    bins : int, array_like or str
        The number of equal bins, the edges, or the name of one of NumPy's estimators. At most 2**28 bins.
    range : (float, float), optional
        The outer edges of equal bins. By default, the least and greatest value.
    density : bool, optional
        Whether to divide by the bins' widths and the total, so that the integral is 1.
    weights : array_like, optional
        Of the shape of `a`: what each value adds to its bin.

    Returns
    -------
    hist : ndarray
    bin_edges : ndarray
        One more than there are bins. The last bin includes its right edge.

    Examples
    --------
    >>> fm.histogram([0, 4, 8], 2, (0, 8))
    (array([1, 2]), array([0., 4., 8.]))
    """
    if any(overrides_functions(x) and not is_device_array(x) for x in (a, bins, weights)):
        return _by_numpy("an argument is another library's array", a, bins, range, density, weights)
    given = (a,) if weights is None else (a, weights)
    arrays: list[Array] = [x if is_device_array(x) else np.asarray(x) for x in given]
    device, x = device_of("histogram", arrays), arrays[0]
    weights = None if weights is None else arrays[1]
    rule = _rule(device.to_host(bins), weights is not None)
    if rule is None or not is_real(x.dtype) or not is_numeric(arrays[-1].dtype):
        return _by_numpy("the values, edges or weights are not plain numbers", x, bins, range, density, weights)
    if x.dtype == BOOL:
        warnings.warn(f"Converting input from bool to {np.uint8} for compatibility.", RuntimeWarning, stacklevel=2)
    if arrays[-1].shape != x.shape:
        raise ValueError("weights should have the same shape as a.")
    result = _COUNT if weights is None else native(arrays[1].dtype)
    stop_if_explaining(device, [x], np.result_type(result, FLOAT64) if density else result)

    edges, limits = (rule, _THE_EDGES) if isinstance(rule, np.ndarray) else _equal_bins(device, x, rule, range)
    binning = _binning(x.dtype, edges, limits)
    totals = device.count(binning, [x]) if weights is None else _weigh(device, binning, x, weights)
    hist = (totals if limits is None else totals[1 : len(edges)]).astype(result, copy=False)
    if density:
        hist = hist / np.array(np.diff(edges), float) / hist.sum()
    return device.to_device(hist), device.to_device(edges)


def _by_numpy(why: str, a: Any, bins: Any, range: Any, density: Any, weights: Any) -> tuple[Any, Any]:
    if isinstance(bins, int | np.integer):
        check_bin_count(int(bins))
    stop_if_explaining_numpy(why)
    return np.histogram(a, bins, range=range, density=density, weights=weights)


def _rule(bins: Any, is_weighted: bool) -> Any:
    """A count, an estimator or edges. None for what NumPy alone can do, or should refuse."""
    if isinstance(bins, str):
        return None if is_weighted else estimator_named(bins)
    if type(bins) is int or np.ndim(bins) == 0:
        try:
            count = operator.index(bins)
        except TypeError as error:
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


def _equal_bins(device: Device, x: Array, rule: Any, range: Any) -> tuple[NDArray[Any], Limits]:
    dtype = UINT8 if x.dtype == BOOL else native(x.dtype)
    if range is not None:
        first, last = map(device.to_host, range)
        if first > last:
            raise ValueError("max must be larger than min in range parameter.")
        check_range(first, last, "supplied")
    elif x.size:
        first, last = map(dtype.type, device.find_range([x]))
        check_range(first, last, "autodetected")
    else:
        first, last = 0, 1
    if callable(rule):
        rule = estimate_bins(rule, np.asarray(device.to_host(x), dtype), first, last, range is not None)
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
    with np.errstate(all="ignore"):
        bounds[-1] = np.nextafter(bounds[-1], math.inf) if bounds.dtype.kind == "f" else bounds[-1] + 1
    return bounds


def _between_limits(bounds: NDArray[Any], dtype: DType, first: Any, last: Any) -> NDArray[Any]:
    """NumPy rounds a Python number in `range` to the values' dtype, even where the edges are wider or narrower."""
    with np.errstate(all="ignore"):
        low, high = (bounds.dtype.type(dtype.type(x) if type(x) in (int, float) else x) for x in (first, last))
        bounds[-1] = beyond = np.nextafter(high, math.inf)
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


def _weigh(device: Device, binning: Binning, x: Array, weights: Array) -> NDArray[Any]:
    if weights.dtype.kind != "c":
        return device.weigh(binning, x, weights)
    parts = np.stack([device.weigh(binning, x, part) for part in (weights.real, weights.imag)], axis=1)
    return parts.view(np.promote_types(parts.dtype, np.complex64))[:, 0]
