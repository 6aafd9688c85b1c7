"""`explain`."""

from __future__ import annotations

import types
from collections.abc import Callable
from typing import Any

from .._core.explanation import Explanation
from .._core.tasks import Function


def explain(function: Callable[..., Any], /, *arguments: Any, **keywords: Any) -> Explanation:
    """Say what ``function(*arguments, **keywords)`` would run under the options in force, without running it.

    Returns
    -------
    Explanation
        With the attributes ``backend``, ``isa``, ``threads``, ``dtype`` and ``why``, and for a fused function
        ``program`` and ``compiled_steps``.

    Examples
    --------
    >>> fm.explain(fm.log, np.ones(3, np.longdouble)).backend
    'generic'
    """
    if isinstance(function, types.MethodType):
        return explain(function.__func__, function.__self__, *arguments, **keywords)
    if not isinstance(function, Function):
        raise TypeError(f"explain takes one of fastmath's functions of arrays, not {function!r}")
    return function._task(*arguments, **keywords).explain()


explain.__module__ = "fastmath"
