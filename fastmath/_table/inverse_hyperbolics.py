"""The inverse hyperbolic functions."""

from .operation import Operation

OPERATIONS: tuple[Operation, ...] = ()
