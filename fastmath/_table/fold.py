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
    #: NumPy's ufunc whose `reduce` it is.
    ufunc: str | None = None
    #: Whether it is that ufunc's `accumulate` too.
    scans: bool = False
    #: The time a term takes, where an addition takes 1.
    cost: int = 1
    #: `gradient(m, dy, y, x)` gives `dy` times the derivative in each term, with `dy` and `y` shaped to fit `x`.
    #: `m` has fastmath's functions, `m.count` terms go into a result, and `m.sum` adds along the same axes.
    gradient: Callable[..., Any] | None = None
    #: As for an element-wise function.
    chooses: bool = False

    @property
    def result_codes(self) -> str:
        return self.signature.partition("->")[2]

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
