"""`explain`: what a call would run."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any, NamedTuple

from .._dtypes import DType
from .launch import Explained
from .options import scope

# Their functions would simply run.
_MODULES_THAT_COMPUTE_NOTHING = (__name__, "fastmath._config", "fastmath._wrapper.options")


class Explanation(NamedTuple):
    """What `explain` answers."""

    #: "simd", "mkl", "generic", "cuda" or "numpy".
    backend: str
    #: The instruction set of our kernel, on the "simd" backend.
    isa: str | None
    threads: int
    #: The result's, before any cast to `out`. None where only NumPy knows.
    dtype: DType | None
    why: str
    #: The steps of a fused function.
    program: str = ""

    def __str__(self) -> str:
        where = self.backend if self.isa is None else f"{self.backend} ({self.isa})"
        dtype = "" if self.dtype is None else f"{self.dtype} "
        return f"{dtype}on {where}, {self.threads} thread{'s' * (self.threads > 1)}: {self.why}\n{self.program}".strip()


def explain(function: Callable[..., Any], /, *arguments: Any, **keywords: Any) -> Explanation:
    """Say what ``function(*arguments, **keywords)`` would run under the options in force, without running it.

    Returns
    -------
    Explanation
        With the attributes ``backend``, ``isa``, ``threads``, ``dtype`` and ``why``, and for a fused function
        ``program``.

    Examples
    --------
    >>> fm.explain(fm.log, np.ones(3, np.complex64)).backend
    'generic'
    """
    is_fused = type(function).__module__.startswith("fastmath._fusion")
    module = "fastmath" if is_fused else str(getattr(function, "__module__", ""))
    if not callable(function) or module.partition(".")[0] != "fastmath" or module in _MODULES_THAT_COMPUTE_NOTHING:
        raise TypeError(f"explain takes one of fastmath's functions of arrays, not {function!r}")
    try:
        with scope({"explaining": True}):
            function(*arguments, **keywords)
    except Explained as stop:
        explanation: Explanation = stop.args[0]
        return explanation
    raise TypeError(f"{function.__name__} computes nothing that could be explained")
