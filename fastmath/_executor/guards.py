"""Checks on the values of a call's inputs, made before anything is written."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any, TypeAlias

from .._core.dtypes import DType
from .._table import Operation

#: Takes the inputs, and the mask or None.
Guard: TypeAlias = Callable[[list[Any], Any], None]


def may_fail(operation: Operation, loop: Sequence[DType], exponent: Any) -> bool:
    """Whether this is an integer power whose exponent, a dtype or a Python type, can be negative."""
    return operation.name == "power" and loop[-1].kind == "i" and getattr(exponent, "kind", "i") == "i"


def refuse_negative(exponent: Any, mask: Any) -> None:
    if mask is not None:
        found = (mask & (exponent < 0)).any()
    else:
        found = (exponent.min() if getattr(exponent, "ndim", 0) else exponent) < 0
    if found:
        raise ValueError("Integers to negative integer powers are not allowed.")


def for_call(operation: Operation, loop: Sequence[DType], kinds: Sequence[Any]) -> Guard | None:
    def guard(inputs: list[Any], mask: Any) -> None:
        for operand in inputs:
            if type(operand) is int:
                loop[0].type(operand)  # that it does not fit is NumPy's first complaint
        refuse_negative(inputs[1], mask)

    return guard if may_fail(operation, loop, kinds[-1]) else None
