"""The edges of a self-binning histogram. They have the same bits on every machine."""

from __future__ import annotations

import math
import sys
from typing import TYPE_CHECKING, Any

from ..._core.dtypes import FLOAT32, FLOAT64, DType, computed_in, native
from ..._core.errors import errstate
from ..._core.own_numpy import np
from ..._core.settings import scope
from ..ufunc import UFUNCS
from .binning import just_above
from .ranges import Range

if TYPE_CHECKING:
    from numpy.typing import NDArray

_HEADROOM = 1.0001
_LARGEST = sys.float_info.max


def edge_dtype(dtype: DType) -> DType:
    return FLOAT32 if computed_in(native(dtype)) == FLOAT32 else FLOAT64


def edges_over(found: Range, bins: int, logspace_start: float | None, dtype: DType) -> tuple[NDArray[Any], bool]:
    """The edges for a finite range, and whether they are spread out. `logspace_start` is None for linear ones."""
    # Python compares its integers with floats exactly. A long double stays what it is.
    low, high = found.low.item(), found.high.item()
    if logspace_start is not None:
        low, high = max(low, logspace_start), max(high, logspace_start)
    with errstate(all="ignore"):
        if low == high:
            return np.full(bins + 1, float(low), dtype), False
        start, stop = (min(max(float(x), -_LARGEST), _LARGEST) for x in (low, high))
        steps = np.arange(bins + 1.0)
        wide = _linear(start, stop, steps) if logspace_start is None else _logarithmic(start, stop, steps)
        edges = np.minimum(wide, np.finfo(dtype).max, out=wide).astype(dtype, copy=False)
        if not float(edges[-1]) > high:
            nearest = dtype.type(stop)
            edges[-1] = nearest if float(nearest) > high else just_above(nearest)
    return edges, True


def _top(low: float, high: float) -> float:
    return low + (high - low) * _HEADROOM


def _linear(low: float, high: float, steps: NDArray[Any]) -> NDArray[Any]:
    """`steps` is used up."""
    top = _top(low, high)
    if top - low == math.inf:
        edges = _linear(low / 4, high / 4, steps)
        edges *= 4
        edges[0] = low  # which may have been subnormal
        np.maximum(edges, low, out=edges)
        return edges
    steps /= len(steps) - 1
    steps *= top - low
    steps += low
    return steps


def _logarithmic(low: float, high: float, steps: NDArray[Any]) -> NDArray[Any]:
    """`steps` is used up."""
    bins, ratio = len(steps) - 1, _top(low, high) / low
    if ratio < _LARGEST / 2:
        steps *= _log(ratio)
        steps /= bins
        edges = low * _exp(steps)
    else:
        # A quarter of the growth at a time, since all of it may be more than a float can hold.
        steps *= (_log(high) - _log(low) + _log(_top(low / high, 1))) / 4
        steps /= bins
        growth = _exp(steps)
        edges = low * growth * growth * growth * growth
    # An exponential that is within 1 ULP may still fall.
    return np.maximum.accumulate(edges, out=edges)


#: Whatever the options say, since the last bit of NumPy's, MKL's and libm's results depends on the machine.
_on_our_kernels = scope({"backend": "simd", "isa": None})


@_on_our_kernels
def _log(x: float) -> float:
    return float(UFUNCS["log"](x))


@_on_our_kernels
def _exp(x: NDArray[Any]) -> Any:
    return UFUNCS["exp"](x, x)
