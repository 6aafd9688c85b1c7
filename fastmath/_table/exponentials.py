"""The exponentials, and the hyperbolic functions made of them."""

from .operation import Operation

OPERATIONS: tuple[Operation, ...] = ()
