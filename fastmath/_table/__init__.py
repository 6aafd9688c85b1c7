"""The operation table. The build reads it too, so it imports nothing from the rest of fastmath."""

from . import logarithms
from .operation import Operation

__all__ = ["OPERATIONS", "Operation"]

_FAMILIES = (logarithms,)

OPERATIONS: dict[str, Operation] = {row.name: row for family in _FAMILIES for row in family.OPERATIONS}
