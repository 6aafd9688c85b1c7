"""The dtypes that fastmath computes on, and the kernels' names for them."""

from __future__ import annotations

import sys
from typing import Any, TypeAlias

import numpy as np

DType: TypeAlias = np.dtype[Any]

BOOL = np.dtype(np.bool_)
UINT8 = np.dtype(np.uint8)
INT64 = np.dtype(np.int64)
UINT64 = np.dtype(np.uint64)
FLOAT32 = np.dtype(np.float32)
FLOAT64 = np.dtype(np.float64)

#: The default of an argument that was not given. Where NumPy has its own, a caller may pass that on to us.
ABSENT: Any = getattr(np, "_NoValue", object())


def is_bfloat16(dtype: DType) -> bool:
    # Nobody holds such a dtype without having imported ml_dtypes, so it is never imported here.
    return dtype.type is getattr(sys.modules.get("ml_dtypes"), "bfloat16", None)


def is_device_array(x: object) -> bool:
    return isinstance(x, getattr(sys.modules.get("cupy"), "ndarray", ()))


def is_half(dtype: DType) -> bool:
    return dtype.char == "e" or is_bfloat16(dtype)


def is_float(dtype: DType) -> bool:
    return dtype.kind == "f" or is_bfloat16(dtype)


def is_numeric(dtype: DType) -> bool:
    return (dtype.isbuiltin != 2 and dtype.kind in "biufc") or is_bfloat16(dtype)


def native(dtype: DType) -> DType:
    return dtype if dtype.isnative else dtype.newbyteorder("=")


def computed_in(dtype: DType) -> DType:
    return FLOAT32 if is_half(dtype) else dtype


def part_of(dtype: DType) -> DType:
    """That of a complex number's parts. Any other is its own."""
    return np.dtype(dtype.char.lower()) if dtype.kind == "c" else dtype


def kernel_name(dtype: DType) -> str:
    """Such as "f32", "u8" or "bf16"."""
    if is_bfloat16(dtype):
        return "bf16"
    return "long_double" if dtype.char == "g" else f"{dtype.kind}{8 * dtype.itemsize}"
