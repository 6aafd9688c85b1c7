"""The operation table. The build reads it too, so it imports nothing from the rest of fastmath."""

from . import (
    activations,
    arithmetic,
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
    trigonometry,
)
from .fold import Fold
from .operation import Operation

__all__ = ["FAMILIES", "FOLDS", "OPERATIONS", "Fold", "Operation"]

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
)

OPERATIONS: dict[str, Operation] = {row.name: row for family in FAMILIES for row in family.OPERATIONS}
FOLDS: dict[str, Fold] = {row.name: row for row in reductions.FOLDS}
