"""What a site must know of arrays' memory, beside the layouts that `fuse` itself works out."""

from __future__ import annotations

import itertools
from collections.abc import Sequence
from typing import Any

from .._core.own_numpy import np


def are_all_in_f_order(operands: Sequence[Any]) -> bool:
    """Whether the arrays have one shape and Fortran's order, which a result then has whichever of them it reuses."""
    arrays = [x for x in operands if type(x) is np.ndarray and x.ndim]
    return all(x.flags.f_contiguous and x.shape == arrays[0].shape for x in arrays)


def has_private_elements(x: Any) -> bool:
    """Whether each element has one address and one index. A file can be mapped twice, and windows overlap."""
    owner = x
    while type(owner) is np.ndarray and not owner.flags.owndata:
        owner = owner.base
    if type(owner) is not np.ndarray:
        return False
    axes = sorted((abs(stride), length) for stride, length in zip(x.strides, x.shape, strict=True) if length > 1)
    reaches = itertools.accumulate((stride * (length - 1) for stride, length in axes), initial=x.itemsize)
    return all(stride >= reach for (stride, _), reach in zip(axes, reaches, strict=False))
