"""Powers and roots."""

from .operation import Operation

OPERATIONS: tuple[Operation, ...] = ()
