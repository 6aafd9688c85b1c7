"""Sums, means and extremes of what a plan computes, with no array of those elements."""

from __future__ import annotations

import math
from typing import Any, NamedTuple

import numpy as np
from numpy.lib.array_utils import normalize_axis_tuple

from .._backends import Unsupported, simd
from .._dtypes import FLOAT64, DType, computed_in, is_half, kernel_name
from .._executor.fastmath_core import with_room
from .._wrapper import settings
from .._wrapper.launch import Plan


class Reduction(NamedTuple):
    name: str
    axis: tuple[int, ...] | None
    keepdims: bool
    #: What an `np.errstate` inside the body has set.
    error_state: tuple[tuple[str, str], ...] = ()

    @property
    def averages(self) -> bool:
        return self.name == "mean"

    @property
    def fold(self) -> str:
        return "sum" if self.averages else self.name

    def address(self, dtype: DType) -> int:
        """Of the CPU's loops."""
        found = simd.address(f"fold_{self.fold}_{kernel_name(dtype)}", settings.current().isa or simd.available()[0])
        assert found is not None
        return found

    def axes(self, shape: tuple[int, ...]) -> tuple[int, ...]:
        return tuple(range(len(shape))) if self.axis is None else self.axis

    def kept_shape(self, shape: tuple[int, ...]) -> tuple[int, ...]:
        axes = self.axes(shape)
        return tuple(1 if axis in axes else length for axis, length in enumerate(shape))

    def result_shape(self, shape: tuple[int, ...]) -> tuple[int, ...]:
        axes = self.axes(shape)
        return self.kept_shape(shape) if self.keepdims else tuple(n for axis, n in enumerate(shape) if axis not in axes)

    def term_count(self, shape: tuple[int, ...]) -> int:
        return math.prod(shape[axis] for axis in self.axes(shape))


def along(name: str, axis: Any, keepdims: bool, ndim: int, error_state: tuple[tuple[str, str], ...]) -> Reduction:
    """Raises NumPy's error for an axis that is not there. But for a mean, it lets a scalar have an axis 0 or -1."""
    if axis is None or (ndim == 0 and axis in (0, -1) and name != "mean"):
        return Reduction(name, None, keepdims, error_state)
    return Reduction(name, normalize_axis_tuple(axis, ndim), keepdims, error_state)


def dtypes_of(name: str, source: DType, asked: Any) -> tuple[DType, DType]:
    """What the fold reads and writes, and NumPy's dtype for the result."""
    result = getattr(np, name)(np.zeros(1, source), **({} if asked is None else {"dtype": asked})).dtype
    if result.char in "gFDG":
        raise Unsupported(f"fastmath has no {name} of {result}")
    if result.kind == "f" or is_half(result):
        return computed_in(result), result
    return FLOAT64 if name == "mean" else np.dtype(np.uint64 if result.kind == "u" else np.int64), result


def reduce(plan: Any, inputs: list[Any], shape: tuple[int, ...], reduction: Reduction, xp: Any) -> Any:
    """`shape` is that of the plan's one result."""
    dtype, error_state = plan.output_dtypes[0], reduction.error_state
    if 0 in shape and not settings.current().explaining:
        with np.errstate(**dict(error_state)):  # type: ignore[arg-type]
            result = getattr(np, reduction.name)(np.empty(shape, dtype), reduction.axis, keepdims=reduction.keepdims)
        return xp.asarray(result)
    if type(plan) is Plan:
        result = with_room(np.empty, reduction.kept_shape(shape), dtype)
        plan.fold(reduction.address(dtype), reduction.averages, error_state, inputs, result)
    else:
        divisor = reduction.term_count(shape) if reduction.averages else 1
        result = plan.fold(reduction.fold, divisor, inputs, shape, reduction.axes(shape))
    return result.reshape(reduction.result_shape(shape))
