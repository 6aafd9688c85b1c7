"""What the functions that NumPy lacks do to a unit. For NumPy's own, the quantity's library knows."""

from __future__ import annotations

from typing import Any

from .._core.protocol import Call, library_of
from .._core.tasks import Task

#: The power of the input's unit that the result has. Any other function needs a pure number, as `exp` does.
UNIT_POWERS = {"round": 1, "relu": 1, "leaky_relu": 1, "rsqrt": -0.5}

#: Each library has its own, which converts all the arguments to one unit. Neither rounds, so the bits are ours.
LEFT_TO_THE_LIBRARY = ("clip", "where")


def summarise(call: Call) -> Task[Any] | None:
    """The edges of a self-binning histogram are in the unit of the first array. The libraries have the others."""
    if call.name != "self_binning_histogram":
        return None
    if not all(library_of(x) in ("pint", "astropy") for x in call.inputs):
        raise TypeError("either all the arrays must have units, or none")
    first = call.inputs[0]
    is_pint = library_of(first) == "pint"
    task = call.with_inputs(x.m_as(first.units) if is_pint else x.to_value(first.unit) for x in call.inputs).task()
    return task.then(
        lambda y: y._replace(edges=type(first)(y.edges, first.units) if is_pint else y.edges << first.unit)
    )
