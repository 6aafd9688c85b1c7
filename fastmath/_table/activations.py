"""The activations that are made of exponentials."""

from .operation import Operation

OPERATIONS: tuple[Operation, ...] = ()
