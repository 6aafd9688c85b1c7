"""What the row of a reduction holds."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any, NamedTuple

from .operation import REALS, camel_case


class Fold(NamedTuple):
    """One way to fold many terms into a state, and that state into results. Its kernel declares the state."""

    name: str
    #: Its header under `_kernels`, which defines a struct template with the name in CamelCase.
    kernel: str
    #: A type for each term and each result. T and U are the template's arguments, M holds the magnitude of any T, and
    #: q is int64. With no result it is a tally, whose state is a table of the caller's.
    signature: str = "T->T"
    #: The template's arguments, with a space between two.
    dtypes: tuple[str, ...] = REALS
    #: NumPy's function whose dtypes it follows, if that has another name.
    promotes_like: str | None = None
    #: NumPy's words for a result that had too few terms. They are a warning, or an error if the result is a place.
    too_few: str = ""
    #: The time a term takes, where an addition takes 1.
    cost: int = 1
    #: `gradient(m, dy, y, x)` gives `dy` times the derivative in each term, with `dy` and `y` shaped to fit `x`.
    #: `m` has fastmath's functions, and the call's `ddof` and `about_zero`. `m.count` terms go into a result, and
    #: `m.fold(name, x)` reduces along the same axes.
    gradient: Callable[..., Any] | None = None
    #: The same for its scan, which only a fold with this has. `m.sum_to_end(dy)` adds up each element and all after it.
    #: `m.sum_to_next(dy, marks)` adds up each marked element and those before the next, and is 0 for the others.
    scan_gradient: Callable[..., Any] | None = None
    #: As for an element-wise function.
    chooses: bool = False

    @property
    def result_codes(self) -> str:
        return self.signature.partition("->")[2]

    @property
    def scans(self) -> bool:
        return self.scan_gradient is not None

    @property
    def rounds(self) -> bool:
        """Whether its kernel of floats has an exact fold behind it."""
        return self.kernel in ("folds/sums.hpp", "folds/spreads.hpp")

    @property
    def struct(self) -> str:
        return camel_case(self.name)

    def __reduce__(self) -> tuple[Any, ...]:
        return _fold_named, (self.name,)

    def __hash__(self) -> int:
        return hash(self.name)


def _fold_named(name: str) -> Fold:
    from . import FOLDS

    return FOLDS[name]
