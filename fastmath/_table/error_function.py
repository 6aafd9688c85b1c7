"""The error function, and the activation made of it."""

from .operation import Operation

OPERATIONS: tuple[Operation, ...] = ()
