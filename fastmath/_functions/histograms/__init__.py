"""The histograms.

A histogram takes three steps: the `Range` of the values, edges and their `Binning`, and totals for each slot.
The first and last can be done chunk by chunk: ranges merge, and totals add.
"""

from __future__ import annotations

from typing import TYPE_CHECKING, Any, Literal, SupportsIndex

from ..._core.protocol import Call, summarise
from ..._core.tasks import Routed, Task, later
from .. import provide
from . import numpy_histogram, self_binning

if TYPE_CHECKING:
    from numpy.typing import ArrayLike, NDArray

    from .self_binning import Histogram


@Routed
def histogram(
    a: ArrayLike,
    bins: SupportsIndex | ArrayLike | str = 10,
    range: tuple[float, float] | None = None,
    density: bool | None = None,
    weights: ArrayLike | None = None,
) -> Task[tuple[NDArray[Any], NDArray[Any]]]:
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
    call = Call(_of_values_and_weights, (a, weights), (), {"bins": bins, "range": range, "density": density})
    return summarise(call) or numpy_histogram.task(a, weights, bins, range, density)


provide("histogram", histogram)


def _weights_second(a: Any, weights: Any, **keywords: Any) -> Task[Any]:
    return later(histogram, a, weights=weights, **keywords)


#: As an adapter takes it, with the arrays as its inputs.
_of_values_and_weights = Routed(_weights_second)


@Routed
def self_binning_histogram(
    *arrays: ArrayLike,
    num_bins: int,
    bin_spacing: Literal["linear", "logarithmic"] = "linear",
    logspace_start: float = 1e-24,
    abs: bool = False,
    nonfinite: Literal["raise", "omit"] = "raise",
) -> Task[Histogram]:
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
    keywords: dict[str, Any] = {"num_bins": num_bins, "bin_spacing": bin_spacing, "logspace_start": logspace_start}
    keywords |= {"abs": abs, "nonfinite": nonfinite}
    return summarise(Call(self_binning_histogram, arrays, (), keywords)) or self_binning.task(arrays, **keywords)
