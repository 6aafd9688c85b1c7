"""Arithmetic."""

from .operation import Operation

OPERATIONS: tuple[Operation, ...] = ()
