"""The public functions. The rest of this package is imported at their first use."""

from __future__ import annotations

import functools
from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING, Any, Literal, SupportsIndex, TypeVar

from .._dtypes import ABSENT, is_device_array
from .._executor.fastmath_core import with_room
from .._interop import library_of

if TYPE_CHECKING:
    from numpy.typing import ArrayLike, NDArray

    from .self_binning import Histogram

T = TypeVar("T")
_ABSENT: Any = ABSENT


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
    from . import numpy_histogram

    return _call(numpy_histogram.histogram, (a, weights), bins=bins, range=range, density=density)


def self_binning_histogram(
    *arrays: ArrayLike,
    num_bins: int,
    bin_spacing: Literal["linear", "logarithmic"] = "linear",
    logspace_start: float = 1e-24,
    abs: bool = False,
    nonfinite: Literal["raise", "omit"] = "raise",
) -> Histogram:
    """Count the values of all the arrays in bins that just cover their range.

    A value counts in bin ``i`` when ``edges[i] <= value < edges[i + 1]``, and in bin 0 when it is below the first
    edge. If all values are equal, every edge is that value and all are in bin 0.

    Parameters
    ----------
    *arrays : array_like
        Of any shapes and one real dtype. They are neither joined nor copied.
    num_bins : int
        From 1 to 2**28.
    bin_spacing : {"linear", "logarithmic"}
    logspace_start : float
        Logarithmic edges start no lower than this.
    abs : bool
        Whether to bin magnitudes.
    nonfinite : {"raise", "omit"}
        Whether NaN and infinities are a ValueError, or are left out.

    Returns
    -------
    edges : ndarray
        ``num_bins + 1`` of them: float32 for float32 and narrower floats, else float64.
    counts : ndarray
        ``num_bins + 1`` of int64, the last of which is 0.

    Examples
    --------
    >>> fm.self_binning_histogram([0.0, 1.0], [[3.0, 4.0, 4.0]], num_bins=2).counts
    array([2, 3, 0])
    """
    from . import self_binning

    return _call(
        self_binning.self_binning_histogram,
        arrays,
        num_bins=num_bins,
        bin_spacing=bin_spacing,
        logspace_start=logspace_start,
        abs=abs,
        nonfinite=nonfinite,
    )


def minmax(
    a: Any = _ABSENT,
    axis: int | tuple[int, ...] | None = None,
    out: tuple[Any, Any] | None = None,
    keepdims: Any = _ABSENT,
    initial: Any = _ABSENT,
    where: Any = _ABSENT,
    *,
    x: Any = _ABSENT,
) -> tuple[Any, Any]:
    """Return the least and the greatest element, as `numpy.minmax` does from NumPy 2.6.

    Both are NaN if any element is, and -0.0 counts as less than 0.0. An empty array raises a ValueError, unless there
    is an `initial`.

    Parameters
    ----------
    a : array_like
        It may also be passed as `x`.
    axis, keepdims, where
        As for `numpy.min`.
    out : (ndarray, ndarray), optional
    initial : scalar, or a pair with one for each result

    Examples
    --------
    >>> fm.minmax([3, -1, 2])
    (np.int64(-1), np.int64(3))
    >>> fm.minmax([[3, -1], [2, 5]], axis=1)
    (array([-1,  2]), array([3, 5]))
    """
    from . import range_of_array

    if (a is _ABSENT) == (x is _ABSENT):
        raise TypeError("minmax takes exactly one array: as its first argument, as `a` or as `x`")
    a = x if a is _ABSENT else a
    given = {"keepdims": keepdims, "initial": initial, "where": where}
    keywords = {name: value for name, value in given.items() if value is not _ABSENT}
    keywords |= {name: value for name, value in (("axis", axis), ("out", out)) if value is not None}
    if library_of(a) == "torch":
        from .._interop import torch

        if torch.is_differentiated(a):
            return range_of_array.with_gradient(a, **keywords)
    return _call(range_of_array.minmax, (a,), **keywords)


def _unlabelled(x: Any) -> Any:
    """What an xarray array holds, if converting it would compute it or fail."""
    data = x.data if library_of(x) == "xarray" and hasattr(type(x), "data") else None
    return data if library_of(data) == "dask" or is_device_array(data) else x


def _call(function: Callable[..., T], arrays: Sequence[Any], **keywords: Any) -> T:
    """On what xarray's arrays and PyTorch's tensors hold."""
    if not any(map(library_of, arrays)):
        return with_room(function, *arrays, **keywords)
    arrays = [_unlabelled(x) for x in arrays]
    if "torch" not in map(library_of, arrays):
        return with_room(function, *arrays, **keywords)

    from .._interop import torch

    result: T = torch.summarise(functools.partial(with_room, function), arrays, keywords)
    return result


histogram.__module__ = self_binning_histogram.__module__ = minmax.__module__ = "fastmath"
