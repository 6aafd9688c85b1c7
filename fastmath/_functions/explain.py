"""`explain`."""

from __future__ import annotations

import types
from collections.abc import Callable
from typing import Any

from .._core.explanation import Explanation
from .._core.tasks import Function


def explain(function: Callable[..., Any], /, *arguments: Any, **keywords: Any) -> Explanation:
    """Say what ``function(*arguments, **keywords)`` would run under the options in force, without running it.

    It takes fastmath's own functions and fused ones. For accelerated code, use `profile`.

    Returns
    -------
    Explanation
        With the attributes ``backend``, ``isa``, ``threads``, ``dtype`` and ``why``, and for a fused function
        ``program`` and ``compiled_steps``. ``passes`` lists the trips through memory. Each has a ``kind``, which is
        "map", "reduce" or "scan", and ``size``, ``steps``, ``backend`` and ``threads``. A copy is the step "cast".
        ``stages`` prints the call at each stage on its way to the loops, and has those texts as ``graph``, ``passes``,
        ``loops`` and ``executable``. Both are empty for a call that is NumPy's.

    Examples
    --------
    >>> fm.explain(fm.log, np.ones(3, np.longdouble)).backend
    'generic'
    >>> [each.steps for each in fm.explain(fm.softmax, np.ones(3)).passes][0]
    ('max',)
    """
    if isinstance(function, types.MethodType):
        return explain(function.__func__, function.__self__, *arguments, **keywords)
    if not isinstance(function, Function):
        raise TypeError(f"explain takes one of fastmath's functions of arrays, not {function!r}")
    return function._task(*arguments, **keywords).explain()


explain.__module__ = "fastmath"
