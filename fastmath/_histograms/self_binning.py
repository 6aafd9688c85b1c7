"""`self_binning_histogram`."""

from __future__ import annotations

import math
import operator
from collections.abc import Sequence
from typing import Any, Literal, NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray

from .._dtypes import is_device_array, native
from .binning import make_binning
from .devices import Device, device_of, stop_if_explaining
from .inputs import Array, check_bin_count, is_masked, is_real
from .own_edges import edge_dtype, edges_over

_COUNT = np.dtype(np.int64)


class Histogram(NamedTuple):
    """What `self_binning_histogram` returns. Each has one entry more than there are bins."""

    edges: NDArray[np.floating[Any]]
    counts: NDArray[np.int64]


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
    bins = _checked_bins(num_bins)
    if bin_spacing not in ("linear", "logarithmic"):
        raise ValueError(f"bin_spacing must be 'linear' or 'logarithmic', not {bin_spacing!r}")
    if not 0 < float(logspace_start) < math.inf:
        raise ValueError(f"logspace_start must be positive and finite, not {logspace_start!r}")
    if nonfinite not in ("raise", "omit"):
        raise ValueError(f"nonfinite must be 'raise' or 'omit', not {nonfinite!r}")
    inputs, magnitudes = _checked_arrays(arrays), bool(abs)
    device, dtype = device_of("self_binning_histogram", inputs), inputs[0].dtype
    stop_if_explaining(device, inputs, _COUNT)

    found = device.find_range(inputs, magnitudes)
    omits = not found.is_finite
    if omits:
        if nonfinite == "raise":
            raise ValueError(_describe_nonfinite(device, inputs))
        found = device.find_range(inputs, magnitudes, finite_only=True)

    counts = np.zeros(bins + 1, _COUNT)
    if found.is_empty:
        edges = np.zeros(bins + 1, edge_dtype(dtype))
    else:
        start = float(logspace_start) if bin_spacing == "logarithmic" else None
        edges, spread = edges_over(found, bins, start, edge_dtype(dtype))
        bounds = edges[1:-1] if spread else edges[:0]
        if len(bounds) or omits:
            binning = make_binning(dtype, bounds, magnitudes=magnitudes, omits_nonfinite=omits)
            counts[: len(bounds) + 1] = device.count(binning, inputs)
        else:
            counts[0] = sum(x.size for x in inputs)
    return Histogram(device.to_device(edges), device.to_device(counts))


def _checked_bins(num_bins: int) -> int:
    try:
        bins = operator.index(num_bins)
    except TypeError:
        raise TypeError(f"num_bins must be an integer, not {num_bins!r}") from None
    if bins < 1:
        raise ValueError(f"num_bins must be at least 1, not {bins}")
    check_bin_count(bins)
    return bins


def _checked_arrays(arrays: Sequence[ArrayLike]) -> list[Array]:
    if not arrays:
        raise TypeError("self_binning_histogram needs at least one array")
    inputs: list[Array] = [x if type(x) is np.ndarray or is_device_array(x) else _unmasked(x) for x in arrays]
    dtype = native(inputs[0].dtype)
    for position, x in enumerate(inputs):
        if not is_real(x.dtype):
            raise TypeError(f"self_binning_histogram takes real numbers, and input {position} is {x.dtype}")
        if native(x.dtype) != dtype:
            raise TypeError(f"the arrays must have one dtype, but input 0 is {dtype} and input {position} is {x.dtype}")
    return inputs


def _unmasked(x: Any) -> NDArray[Any]:
    return np.asarray(x.compressed() if is_masked(x) else x)


def _describe_nonfinite(device: Device, inputs: Sequence[Array]) -> str:
    ranges = ((position, device.find_range([x])) for position, x in enumerate(inputs))
    position, found = next((position, found) for position, found in ranges if not found.is_finite)
    culprit = "NaN" if found.low != found.low else "an infinity"
    return f"input {position} holds {culprit}; pass nonfinite='omit' to leave such values out"
