"""The edges of equal bins, as `numpy.histogram` chooses them."""

from __future__ import annotations

import math
from collections.abc import Callable
from typing import TYPE_CHECKING, Any

from ..._core.dtypes import FLOAT64, DType
from ..._core.errors import errstate
from ..._core.own_numpy import np
from .inputs import check_bin_count

if TYPE_CHECKING:
    from numpy.typing import NDArray

_INTEGER_BINS_ARE_AT_LEAST_ONE_WIDE = np.lib.NumpyVersion(np.__version__) >= "2.1.0"
# The names are private, so NumPy may drop them.
_ESTIMATORS = getattr(vars(np.lib).get("_histograms_impl"), "_hist_bin_selectors", {})


def check_range(first: Any, last: Any, origin: str) -> None:
    if not (np.isfinite(first) and np.isfinite(last)):
        raise ValueError(f"{origin} range of [{first}, {last}] is not finite")


def estimator_named(name: str) -> Callable[..., Any] | None:
    """NumPy's own, which gives a bin's width: its public functions would allocate the edges, however many."""
    estimator: Callable[..., Any] | None = _ESTIMATORS.get(name)
    return estimator


def estimate_bins(estimator: Callable[..., Any], x: NDArray[Any], first: Any, last: Any, is_cut: bool) -> int:
    first, last = _opened(first, last)
    if first == last:
        return 1
    x = x[(x >= first) & (x <= last)] if is_cut else x.ravel()
    width = estimator(x, (first, last)) if x.size else 0
    if not width:
        return 1
    if x.dtype.kind in "iu" and _INTEGER_BINS_ARE_AT_LEAST_ONE_WIDE:
        width = max(width, 1)
    common = np.result_type(first, last)
    if common.kind == "i":
        span = np.dtype(f"u{common.itemsize}").type(int(last) - int(first))
    else:
        span = np.subtract(last, first, dtype=common)
    bins = np.ceil(span / width)
    check_bin_count(float(bins))
    return int(bins)


def equal_edges(first: Any, last: Any, bins: int, values: DType) -> NDArray[Any]:
    is_constant = first == last
    start, stop = _opened(first, last)
    dtype = np.result_type(start, stop, np.empty(1, values))  # bfloat16 promotes otherwise as a bare dtype
    dtype = FLOAT64 if dtype.kind in "iu" else dtype
    with errstate(all="ignore"):
        edges = np.linspace(start, stop, bins + 1, dtype=dtype)
        if _rises(edges):
            return edges
        # NumPy fails from here on.
        if not is_constant:
            edges = 2 * np.linspace(start / 2, stop / 2, bins + 1, dtype=dtype)  # the span may have overflowed
        else:
            edges = _around(dtype.type(first), bins)
        if _rises(edges) and np.isfinite(edges[[0, -1]]).all() and edges[0] <= dtype.type(first) <= edges[-1]:
            return edges
    raise ValueError(f"Too many bins for data range. Cannot create {bins} finite-sized bins.")


def _opened(first: Any, last: Any) -> tuple[Any, Any]:
    return (first - 0.5, last + 0.5) if first == last else (first, last)


def _rises(edges: NDArray[Any]) -> bool:
    return bool((edges[:-1] < edges[1:]).all())


def _around(value: Any, bins: int) -> NDArray[Any]:
    """Edges a few floats apart, with `value` in the middle unless that is too near the end of the floats."""
    dtype, wide = value.dtype, np.promote_types(value.dtype, FLOAT64)
    largest = np.nextafter(dtype.type(math.inf), dtype.type(0)).astype(wide)
    size = abs(value)
    step = 8 * (size - np.nextafter(size, dtype.type(0))).astype(wide)
    below = bins // 2
    if size.astype(wide) + (bins - below) * step > largest:
        below = bins if value > 0 else 0
    edges: NDArray[Any] = (value.astype(wide) + step * np.arange(-below, bins - below + 1)).astype(dtype)
    return edges
