"""Shapes and overlap, for NumPy's arrays and CuPy's alike."""

from __future__ import annotations

import functools
from collections.abc import Iterable
from typing import Any, TypeAlias

from .dtypes import is_device_array
from .own_numpy import np

Shape: TypeAlias = tuple[int, ...]

#: NumPy's operators write over an operand of this many bytes that has no name, and so keep its layout.
LEAST_REUSED = 256 * 1024


@functools.cache
def numpy_reuses_temporaries() -> bool:
    """Whether they do here. That depends on the platform, and on the versions of NumPy and Python."""
    x = np.zeros((2, LEAST_REUSED), np.uint8)
    return bool((x.copy("F") + x).flags.f_contiguous)


def broadcast_shapes(shapes: Iterable[Shape]) -> Shape:
    """NumPy's own takes only 32 of an array's 64 dimensions."""
    distinct = dict.fromkeys(shapes)
    common: Shape = ()
    for shape in distinct:
        longer, shorter = (shape, common) if len(shape) > len(common) else (common, shape)
        pairs = list(zip(longer[len(longer) - len(shorter) :], shorter, strict=True))
        if any(1 != a != b != 1 for a, b in pairs):
            listed = " ".join(str(each).replace(" ", "") for each in distinct)
            raise ValueError(f"operands could not be broadcast together with shapes {listed}")
        common = (*longer[: len(longer) - len(shorter)], *(b if a == 1 else a for a, b in pairs))
    return common


def require_shape(out: Shape, shape: Shape) -> None:
    if out != shape:
        raise ValueError(f"non-broadcastable output operand with shape {out} doesn't match the broadcast shape {shape}")


def is_broadcast(x: Any) -> bool:
    """Whether it is a NumPy array of several axes that repeats along one. A copy of it has another order of axes."""
    return (
        type(x) is np.ndarray
        and x.ndim > 1
        and any(n > 1 and not step for n, step in zip(x.shape, x.strides, strict=True))
    )


def bounds_of(x: Any) -> tuple[int, int]:
    """The first address of one of CuPy's arrays, and the one after its last."""
    reaches = [stride * (length - 1) for stride, length in zip(x.strides, x.shape, strict=True)]
    return x.data.ptr + sum(min(n, 0) for n in reaches), x.data.ptr + sum(max(n, 0) for n in reaches) + x.itemsize


def may_overlap(a: Any, b: Any) -> bool:
    """False for what is not an array."""
    if isinstance(a, np.ndarray) and isinstance(b, np.ndarray):
        return bool(np.may_share_memory(a, b))
    if not (is_device_array(a) and is_device_array(b) and a.size and b.size):
        return False
    # By address: CuPy's own test takes each DLPack import for an allocation of its own.
    (a_low, a_high), (b_low, b_high) = bounds_of(a), bounds_of(b)
    return a_low < b_high and b_low < a_high
