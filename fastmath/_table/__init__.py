"""The operation table. The build reads it too, so it imports nothing from the rest of fastmath."""

from . import (
    activations,
    arithmetic,
    complex_numbers,
    error_function,
    exponentials,
    inverse_hyperbolics,
    logarithms,
    logic_and_bits,
    parts_of_floats,
    piecewise,
    powers,
    reductions,
    rounding,
    special,
    trigonometry,
)
from .fold import Fold
from .operation import COMPLEXES, Operation

__all__ = [
    "FAMILIES",
    "FOLDS",
    "KERNELS",
    "NAMED",
    "OF_COMPLEX",
    "OPERATIONS",
    "Fold",
    "Operation",
    "can_round_correctly",
    "row_for",
]

FAMILIES = (
    arithmetic,
    rounding,
    powers,
    logarithms,
    exponentials,
    inverse_hyperbolics,
    trigonometry,
    error_function,
    activations,
    piecewise,
    logic_and_bits,
    parts_of_floats,
    special,
)

OPERATIONS: dict[str, Operation] = {row.name: row for family in FAMILIES for row in family.OPERATIONS}
OF_COMPLEX: dict[str, Operation] = {row.name: row for row in complex_numbers.OPERATIONS}
#: With the functions that take only complex numbers.
NAMED = OPERATIONS | {name: row for name, row in OF_COMPLEX.items() if name not in OPERATIONS}
KERNELS = (*OPERATIONS.values(), *OF_COMPLEX.values())
FOLDS: dict[str, Fold] = {row.name: row for row in reductions.FOLDS}


def can_round_correctly(row: Operation) -> bool:
    """Whether `float32_accuracy="correct"` covers it."""
    return all(OPERATIONS[name].correct for name in row.parts) if row.parts else row.correct is not None


def row_for(row: Operation, element: str) -> Operation:
    """The row that has this function's kernel for an element type, if any has."""
    return OF_COMPLEX.get(row.name, row) if element in COMPLEXES else row
