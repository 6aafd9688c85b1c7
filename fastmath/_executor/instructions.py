"""What an executable is made of. A call's *state* is a list with a place for each node, and then for each result."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from typing import Any, Literal, NamedTuple

from .._core.dtypes import DType
from .._core.layouts import broadcast_shapes, may_overlap
from .._core.own_numpy import np
from .exponents import refuse_negative
from .plans import Plan


class Instruction(NamedTuple):
    """One step of an executable. `sources` and `targets` are places in the state.

    ====== ======== ==============================================================================================
    kind   work     what it does
    ====== ======== ==============================================================================================
    launch a plan   makes new arrays
    store  a plan   writes the caller's arrays, or makes one where a target has none
    write  a plan   the same, as one of several that run at the end, with no signal handler between them
    fill   a plan   writes an array that nobody else can see, and then forgets it
    call   function gives what the function makes of the sources
    ====== ======== ==============================================================================================
    """

    kind: Literal["launch", "store", "write", "fill", "call"]
    work: Any
    sources: tuple[int, ...]
    #: None for an output that nothing needs.
    targets: tuple[int | None, ...] = (None,)
    #: What a listing calls it.
    name: str = ""

    def text(self, names: Mapping[int | None, str]) -> str:
        sources = ", ".join(names[x] for x in self.sources)
        return f"{self.kind:6} {', '.join(names[x] for x in self.targets)} = {self.name}({sources})"


def call(name: str, function: Callable[..., Any], sources: Sequence[int], target: int | None = None) -> Instruction:
    return Instruction("call", function, tuple(sources), (target,), name)


# What the calls do.


def copy(x: Any) -> Any:
    return x.copy("K")


def unshared(x: Any, *outs: Any) -> Any:
    """The array, or a copy if a write to one of the others could change it."""
    return copy(x) if any(may_overlap(x, out) for out in outs) else x


def nowhere(dtype: DType, *operands: Any) -> Any:
    """An array of the operands' shape that has just one element, for a step that is computed only to warn."""
    shape = broadcast_shapes([np.shape(x) for x in operands])
    return np.ndarray(shape, dtype, np.empty(1, dtype), strides=(0,) * len(shape))


def check_launch(plan: Plan, *operands: Any) -> None:
    count = len(plan.input_dtypes)
    plan.check(list(operands[:count]), list(operands[count:]))


def refuse_negative_exponents(count: Any) -> None:
    refuse_negative(-int(count), None)
