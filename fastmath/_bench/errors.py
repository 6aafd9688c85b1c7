"""Error in units in the last place, against the same function in a wider type."""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from .._core.dtypes import DType, computed_in, is_bfloat16
from .._table import Operation


def float_format(dtype: DType) -> tuple[int, int, int]:
    """The fraction's bits, and the exponents of the smallest and the largest normal numbers."""
    if is_bfloat16(dtype):
        return 7, -126, 127
    info = np.finfo(dtype)
    return int(info.nmant), int(info.minexp), int(info.maxexp) - 1


def formula(operation: Operation, arithmetic: Any, inputs: Sequence[Any]) -> Any:
    """The operation, made of the functions of `arithmetic`. Its parameters are the last inputs."""
    if operation.reference is None:
        return getattr(arithmetic, operation.name)(*inputs)
    return operation.reference(arithmetic, *inputs)


def stored_defaults(operation: Operation, dtype: DType) -> list[float]:
    """The parameters as the kernel sees them."""
    return [float(computed_in(dtype).type(default)) for default in operation.defaults]


def wider(dtype: DType) -> type[np.floating[Any]]:
    return np.longdouble if dtype == np.float64 else np.float64


def wide_reference(operation: Operation, inputs: Sequence[Any], dtype: DType, arithmetic: Any = np) -> NDArray[Any]:
    """Several results are stacked along a first axis."""
    wide = wider(dtype)
    with np.errstate(all="ignore"):
        if operation.ulp == 0 and not operation.promotes_like:  # its meaning may depend on the dtype
            return np.asarray(getattr(np, operation.name)(*(np.asarray(x, dtype) for x in inputs)), wide)
        typed = zip(inputs, operation.codes, strict=False)
        operands = [x if code == "i" else np.asarray(x).astype(dtype).astype(wide) for x, code in typed]
        return np.asarray(formula(operation, arithmetic, operands + stored_defaults(operation, dtype)))


def wide_references(
    operation: Operation, inputs: Sequence[Any], dtype: DType, arithmetic: Any = np
) -> tuple[NDArray[Any], ...]:
    """One for each result."""
    stacked = wide_reference(operation, inputs, dtype, arithmetic)
    return tuple(stacked) if operation.result_count > 1 else (stacked,)


def absolute_floor(operation: Operation, x: Any) -> Any:
    """At each first input, the size of result below which the bound is absolute."""
    low, high = operation.absolute_within
    return operation.absolute_below and np.where((x < low) | (x > high), 0, operation.absolute_below)


def ulp_errors(result: NDArray[Any], reference: NDArray[Any], absolute_below: Any = 0) -> NDArray[np.float64]:
    """Infinite where NaN, an infinity or the sign of an exact zero is wrong."""
    fraction_bits, lowest, highest = float_format(result.dtype)
    with np.errstate(all="ignore"):
        got = result.astype(reference.dtype)
        # Overflow counts as rounding to the next power of two.
        top = np.ldexp(reference.dtype.type(1), highest + 1)
        exact = np.clip(reference, -top, top)
        exponent = np.clip(np.frexp(np.maximum(np.abs(exact), absolute_below))[1] - 1, lowest, highest)
        errors = np.ldexp(np.abs(np.clip(got, -top, top) - exact), fraction_bits - exponent).astype(np.float64)
        special = ~np.isfinite(reference) | (reference == 0) | np.isnan(got)
        if special.any():
            same = (np.isnan(got) & np.isnan(reference)) | (got == reference) & (
                np.signbit(got) == np.signbit(reference)
            )
            errors[special] = np.where(same[special], 0, np.inf)
    return errors  # type: ignore[no-any-return]


def worst_ulp(results: Sequence[NDArray[Any]], references: Sequence[NDArray[Any]], absolute_below: float = 0) -> float:
    """Over all the results of a call. It is infinite for a wrong integer or truth value."""

    def worst_of(result: NDArray[Any], reference: NDArray[Any]) -> float:
        if result.dtype.kind in "biu":
            return 0.0 if np.array_equal(result, reference) else math.inf
        return float(ulp_errors(result, reference.astype(wider(result.dtype)), absolute_below).max())

    return max(worst_of(*pair) for pair in zip(results, references, strict=True))
