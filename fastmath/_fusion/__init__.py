"""`fuse` and `vjp`, which trace a function into a graph. The rest of this package is imported at their first use."""

from __future__ import annotations

import functools
from collections.abc import Callable
from typing import TYPE_CHECKING, Any

from .._core.tasks import Routed, Task

if TYPE_CHECKING:
    from .fused import Fused


@functools.cache
def _tracer() -> tuple[type[Fused], Callable[..., Task[tuple[Any, Any]]]]:
    """Imports the rest of the package just once, since no import statement works while Python shuts down."""
    from .fused import Fused
    from .gradients import forward_and_pullback

    return Fused, forward_and_pullback


def fuse(function: Callable[..., Any]) -> Callable[..., Any]:
    """Make an element-wise function run in one pass over memory, with no temporary arrays.

    The body may use Python's operators and slices, fastmath's functions and their NumPy namesakes, other fused
    functions, and reductions such as ``sum``, ``std`` and ``cumsum``. It may return a tuple. The result has the bits,
    dtype and warnings of the unfused fastmath calls. The fused function also takes ``out`` and ``req``. Any other body
    runs unfused, as does one that prints or changes something outside itself, and `explain` says why.

    Examples
    --------
    >>> @fm.fuse
    ... def kl(a, b):
    ...     return a * fm.log(a / b) - a + b
    >>> kl(np.array([1.0, 2.0]), 1.0)
    array([0.        , 0.38629436])
    """
    if not callable(function):
        raise TypeError(f"fuse takes a function, not {type(function).__name__}")
    fused, _ = _tracer()
    return function if isinstance(function, fused) else fused(function)


@Routed
def vjp(function: Callable[..., Any], /, *inputs: Any) -> Task[tuple[Any, Any]]:
    """A function's result, and the function that carries a gradient back from that result to the inputs.

    Parameters
    ----------
    function : callable
        One of fastmath's, a fused one, or any that `fuse` can trace.
    *inputs : array_like
        `pullback` keeps a copy of them, so they may change afterwards.

    Returns
    -------
    y : ndarray, or a tuple of them
    pullback : callable
        ``pullback(dy, out=None, req="write")`` is a fused program that gives a tuple with a gradient for each input, of
        that input's shape and dtype, or None for an integer. `dy` broadcasts to `y`, and is a tuple if `y` is,
        with None for a result that is not used.

    Raises
    ------
    TypeError
        If the function does what cannot be traced, such as branching on an array.

    Examples
    --------
    >>> y, pullback = fm.vjp(fm.log, np.array([1.0, 4.0]))
    >>> pullback(1.0)
    (array([1.  , 0.25]),)
    """
    if not callable(function):
        raise TypeError(f"vjp takes a function, not {type(function).__name__}")
    _, forward_and_pullback = _tracer()
    return forward_and_pullback(function, inputs, [True] * len(inputs))


fuse.__module__ = "fastmath"
