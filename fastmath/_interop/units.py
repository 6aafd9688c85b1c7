"""What the functions that NumPy lacks do to a unit. For NumPy's own, the quantity's library knows."""

from __future__ import annotations

#: The power of the input's unit that the result has. Any other function needs a pure number, as `exp` does.
UNIT_POWERS = {"round": 1, "relu": 1, "leaky_relu": 1, "rsqrt": -0.5}

#: Each library has its own, which converts all the arguments to one unit. Neither rounds, so the bits are ours.
LEFT_TO_THE_LIBRARY = ("clip", "where")
