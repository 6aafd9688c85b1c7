"""`self_binning_histogram`."""

from __future__ import annotations

import math
import operator
from collections.abc import Sequence
from functools import partial
from typing import TYPE_CHECKING, Any, NamedTuple

from ..._core.dtypes import native
from ..._core.interruptions import reraise_interruption
from ..._core.own_numpy import np
from ..._core.tasks import Task
from .binning import make_binning
from .inputs import Array, check_bin_count, is_real, unmasked
from .own_edges import edge_dtype, edges_over
from .passes import Passes, passes_over

if TYPE_CHECKING:
    from numpy.typing import NDArray

_COUNT = np.dtype(np.int64)


class Histogram(NamedTuple):
    """What `self_binning_histogram` returns. Each has one entry more than there are bins."""

    edges: NDArray[np.floating[Any]]
    counts: NDArray[np.int64]


def task(
    arrays: Sequence[Any], num_bins: int, bin_spacing: str, logspace_start: float, abs: bool, nonfinite: str
) -> Task[Histogram]:
    bins = _checked_bins(num_bins)
    if bin_spacing not in ("linear", "logarithmic"):
        raise ValueError(f"bin_spacing must be 'linear' or 'logarithmic', not {bin_spacing!r}")
    if not 0 < float(logspace_start) < math.inf:
        raise ValueError(f"logspace_start must be positive and finite, not {logspace_start!r}")
    if nonfinite not in ("raise", "omit"):
        raise ValueError(f"nonfinite must be 'raise' or 'omit', not {nonfinite!r}")
    inputs, start = _checked_arrays(arrays), float(logspace_start) if bin_spacing == "logarithmic" else None
    passes = passes_over("self_binning_histogram", inputs)
    work = partial(_histogram, passes, inputs, bins, start, bool(abs), nonfinite)
    return Task(work, partial(passes.explain, inputs, _COUNT))


def _histogram(
    passes: Passes, inputs: list[Array], bins: int, start: float | None, magnitudes: bool, nonfinite: str
) -> Histogram:
    found, dtype = passes.find_range(inputs, magnitudes), inputs[0].dtype
    omits = not found.is_finite
    if omits:
        if nonfinite == "raise":
            raise ValueError(_describe_nonfinite(passes, inputs))
        found = passes.find_range(inputs, magnitudes, finite_only=True)

    counts = np.zeros(0, _COUNT)
    if found.is_empty:
        edges = np.zeros(bins + 1, edge_dtype(dtype))
    else:
        edges, spread = edges_over(found, bins, start, edge_dtype(dtype))
        bounds = edges[1:-1] if spread else edges[:0]
        size = sum(x.size for x in inputs)
        if len(bounds) or omits or math.isnan(size):  # a Dask array's can be unknown
            binning = make_binning(dtype, bounds, magnitudes=magnitudes, omits_nonfinite=omits)
            counts = passes.count(binning, inputs)
        else:
            counts = np.array([size], _COUNT)
    counts = passes.finish(partial(_padded, bins + 1), [counts], (bins + 1,), _COUNT)
    return Histogram(passes.to_device(edges), counts)


def _padded(length: int, counts: NDArray[np.int64]) -> NDArray[np.int64]:
    padded = np.zeros(length, _COUNT)
    padded[: len(counts)] = counts
    return padded


def _checked_bins(num_bins: int) -> int:
    try:
        bins = operator.index(num_bins)
    except TypeError as error:
        reraise_interruption(error)
        raise TypeError(f"num_bins must be an integer, not {num_bins!r}") from None
    if bins < 1:
        raise ValueError(f"num_bins must be at least 1, not {bins}")
    check_bin_count(bins)
    return bins


def _checked_arrays(arrays: Sequence[Any]) -> list[Array]:
    if not arrays:
        raise TypeError("self_binning_histogram needs at least one array")
    inputs = [x if type(x) is np.ndarray else unmasked(x) for x in arrays]
    dtype = native(inputs[0].dtype)
    for position, x in enumerate(inputs):
        if not is_real(x.dtype):
            raise TypeError(f"self_binning_histogram takes real numbers, and input {position} is {x.dtype}")
        if native(x.dtype) != dtype:
            raise TypeError(f"the arrays must have one dtype, but input 0 is {dtype} and input {position} is {x.dtype}")
    return inputs


def _describe_nonfinite(passes: Passes, inputs: Sequence[Array]) -> str:
    ranges = ((position, passes.find_range([x])) for position, x in enumerate(inputs))
    position, found = next((position, found) for position, found in ranges if not found.is_finite)
    culprit = "NaN" if found.low != found.low else "an infinity"
    return f"input {position} holds {culprit}; pass nonfinite='omit' to leave such values out"
