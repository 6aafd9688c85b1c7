"""The check that no integer is raised to a negative power, which is made before anything is written."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any, TypeAlias

from .._core.dtypes import DType
from .._graph.promotion import may_refuse_exponent
from .._table import Operation

#: Takes the inputs, and the mask or None.
Check: TypeAlias = Callable[[list[Any], Any], None]


def refuse_negative(exponent: Any, mask: Any) -> None:
    if mask is not None:
        found = (mask & (exponent < 0)).any()
    else:
        found = (exponent.min() if getattr(exponent, "ndim", 0) else exponent) < 0
    if found:
        raise ValueError("Integers to negative integer powers are not allowed.")


def check_for(row: Operation, loop: Sequence[DType], kinds: Sequence[Any]) -> Check | None:
    def check(inputs: list[Any], mask: Any) -> None:
        for operand in inputs:
            if type(operand) is int:
                loop[0].type(operand)  # that it does not fit is NumPy's first complaint
        refuse_negative(inputs[1], mask)

    return check if may_refuse_exponent(row, loop, kinds[-1]) else None
