"""The backends. Each of those for the CPU hands out loops, as `_runtime/loop.hpp` defines them."""

from typing import NamedTuple


class Loop(NamedTuple):
    address: int
    context: int = 0
    #: Whether it can read one element in place of a whole input.
    takes_uniform: bool = False
    #: The time it takes for a byte of its widest operand, where an addition takes 1.
    cost: int = 1
    #: Keeps the context alive.
    owner: object = None
    output_count: int = 1


class FoldLoops(NamedTuple):
    """A `Fold` of `_runtime/fold.hpp`, and what it says of itself."""

    address: int
    state_size: int
    takes_index: bool
    #: 0 if no result can be unsure.
    exact_state_size: int
    cost: int
