"""What the functions that NumPy lacks do to a unit. For NumPy's own, the quantity's library knows."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any

from . import library_of

#: The power of the input's unit that the result has. Any other function needs a pure number, as `exp` does.
UNIT_POWERS = {"round": 1, "relu": 1, "leaky_relu": 1, "rsqrt": -0.5}

#: Each library has its own, which converts all the arguments to one unit. Neither rounds, so the bits are ours.
LEFT_TO_THE_LIBRARY = ("clip", "where")


def without_units(arrays: Sequence[Any]) -> tuple[Sequence[Any], Callable[[Any], Any]]:
    """The values in the unit of the first array, and the function that gives an array that unit."""
    quantities = [x for x in arrays if library_of(x) in ("pint", "astropy")]
    if not quantities:
        return arrays, lambda x: x
    if len(quantities) < len(arrays):
        raise TypeError("either all the arrays must have units, or none")
    first = quantities[0]
    if library_of(first) == "pint":
        return [x.m_as(first.units) for x in arrays], lambda x: type(first)(x, first.units)
    return [x.to_value(first.unit) for x in arrays], lambda x: x << first.unit
