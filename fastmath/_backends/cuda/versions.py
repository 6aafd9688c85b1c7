"""What CuPy gets wrong before 14.1. Each check raises for just those calls."""

from __future__ import annotations

import math
import sys
from collections.abc import Iterable, Sequence
from typing import Any

from ..._core.dtypes import DType, is_bfloat16
from ..._core.own_numpy import np

_MOST_ELEMENTS_IN_32_BITS = 1 << 31


def _require(least: str, what: str) -> None:
    version = sys.modules["cupy"].__version__
    if np.lib.NumpyVersion(version) < least:
        raise RuntimeError(f"{what} needs CuPy {least.removesuffix('.0')} or later, and this is {version}")


def check_dtypes(dtypes: Iterable[DType]) -> None:
    """Those of a kernel's arrays."""
    if any(map(is_bfloat16, dtypes)):
        _require("14.0.0", "bfloat16 on a GPU")


def check_inputs(dtypes: Sequence[DType]) -> None:
    """Those of a loop that CuPy's own function is to run."""
    if {dtype.kind for dtype in dtypes} == {"i", "u"}:
        _require("14.0.0", "an exact comparison of int64 with uint64")


def check_broadcast(arrays: Iterable[Any], shape: tuple[int, ...]) -> None:
    """A broadcast view kept the 32-bit indices of the array under it."""
    if math.prod(shape) > _MOST_ELEMENTS_IN_32_BITS:
        for x in arrays:
            stored = math.prod(length for length, stride in zip(x.shape, x.strides, strict=True) if stride)
            if 1 < stored < math.prod(shape):
                _require("14.1.0", "broadcasting to more than 2**31 elements")
