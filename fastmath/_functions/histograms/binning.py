"""From edges to thresholds that values can be compared with exactly, and a quick guess of a value's slot."""

from __future__ import annotations

import ctypes
import functools
from typing import TYPE_CHECKING, Any, NamedTuple

from ..._backends import simd
from ..._core.dtypes import FLOAT32, FLOAT64, DType, kernel_name, native
from ..._core.errors import errstate
from ..._core.own_numpy import np

if TYPE_CHECKING:
    from numpy.typing import NDArray

_GUESS_BYTES = 64


class Binning(NamedTuple):
    """Sorts the values of one dtype into slots. A value's slot is the number of bounds that it reaches."""

    #: What values are cast to, without loss.
    dtype: DType
    slot_count: int
    #: Those that can be reached, and one for the values that are left out.
    tallied_slots: int
    #: As `_kernels/histogram/binning.hpp` has them: a guess, and then the least value that reaches each bound.
    parameters: NDArray[np.uint8]

    def reported(self, totals: NDArray[Any]) -> NDArray[Any]:
        """From a total for each tallied slot to one for each slot."""
        unreached = self.slot_count - (len(totals) - 1)
        if not unreached:
            return totals[:-1]
        return np.concatenate([totals[:-1], np.zeros((unreached, *totals.shape[1:]), totals.dtype)])


@functools.cache
def binned_dtype(dtype: DType) -> DType:
    if dtype.itemsize <= 2:
        return FLOAT32
    return FLOAT64 if dtype.itemsize == 4 and dtype.kind in "iu" else native(dtype)


def make_binning(
    dtype: DType,
    bounds: NDArray[Any],
    *,
    thresholds: NDArray[Any] | None = None,
    magnitudes: bool = False,
    omits_nonfinite: bool = False,
) -> Binning:
    """`bounds` are ordered. Values are compared with them exactly, unless `thresholds` say otherwise."""
    binned, whole = binned_dtype(dtype), dtype.kind in "biu"
    if thresholds is None:
        compared = np.dtype(np.uint64) if magnitudes and binned.kind == "i" else binned
        thresholds = least_reaching(np.ceil(bounds) if whole and bounds.dtype.kind == "f" else bounds, compared)
    parameters = np.concatenate([np.zeros(_GUESS_BYTES, np.uint8), thresholds.view(np.uint8)])
    count = len(thresholds)
    first, last = (float(bounds[0]), float(bounds[count - 1])) if count else (0.0, 0.0)
    flags = magnitudes | omits_nonfinite << 1 | whole << 2
    address = parameters.__array_interface__["data"][0]
    _calibration(thresholds.dtype)(address, address + _GUESS_BYTES, count, first, last, flags)
    return Binning(binned, len(bounds) + 1, count + 2, parameters)


def just_above(x: Any) -> Any:
    """The next float that compares as greater. Where a library has subnormals flushed, they all equal zero."""
    with errstate(all="ignore"):
        following = np.nextafter(x, x.dtype.type(np.inf))
        return np.where((x == 0) & (following == 0), np.finfo(x.dtype).smallest_normal, following)[()]


def least_reaching(bounds: NDArray[Any], dtype: DType) -> NDArray[Any]:
    """Bounds rounded up to `dtype`. For integers they must be whole, and those beyond the greatest are dropped."""
    if bounds.dtype == dtype:
        return np.ascontiguousarray(bounds)
    if dtype.kind == "f":
        with errstate(all="ignore"):
            nearest = bounds.astype(dtype)
            return np.where(nearest < bounds, just_above(nearest), nearest)
    least, greatest = np.iinfo(dtype).min, np.iinfo(dtype).max
    return np.array(np.maximum(bounds[bounds < greatest + 1], least), dtype)


def least_rounding_to(bounds: NDArray[np.float64], dtype: DType) -> NDArray[Any]:
    """The least 64-bit integers that reach the bounds once they are rounded to float64."""
    least, greatest = np.iinfo(dtype).min, np.iinfo(dtype).max
    bounds = np.maximum(bounds[bounds <= float(greatest)], float(least))
    with errstate(under="ignore"):
        below = np.maximum(np.nextafter(bounds, -np.inf), float(least))
    halfway = np.floor(below).astype(dtype) + (bounds - below).astype(dtype) // 2
    result: NDArray[Any] = halfway + (halfway.astype(FLOAT64) < bounds)
    return result


@functools.cache
def _calibration(dtype: DType) -> Any:
    # A position has the same bits on every instruction set and on a GPU, so one calibration serves them all.
    pointer, integer, real = ctypes.c_void_p, ctypes.c_int, ctypes.c_double
    address = simd.required(f"calibrate_{kernel_name(dtype)}", simd.available()[0])
    return ctypes.CFUNCTYPE(None, pointer, pointer, integer, real, real, integer)(address)
