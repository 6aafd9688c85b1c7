"""Comparisons, choices, and the activations made of them."""

from .operation import Operation

OPERATIONS: tuple[Operation, ...] = ()
