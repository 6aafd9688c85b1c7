"""From a function and its arguments to a program, or to an unfused call where no program can serve."""

from __future__ import annotations

import contextvars
import inspect
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from .._dtypes import is_device_array
from .._functions.array import Array
from .._functions.rows import UFUNCS
from .._wrapper import settings
from .._wrapper.explanation import Explanation
from .._wrapper.launch import Explained
from .._wrapper.options import scope
from .program import Program, outputs_from
from .trace import PYTHON_SCALARS, Trace
from .tracers import Tracer, refuse, tracer, value_of

is_tracing = contextvars.ContextVar("fastmath.tracing", default=False)


def is_operand(x: object) -> bool:
    return type(x) in (np.ndarray, *PYTHON_SCALARS) or isinstance(x, np.generic) or is_device_array(x)


def is_foreign_array(x: object) -> bool:
    hooks = ("__array__", "__array_ufunc__", "toarray")
    return not isinstance(x, type) and not is_operand(x) and any(hasattr(type(x), hook) for hook in hooks)


def call(function: Callable[..., Any], arguments: Sequence[Any], keywords: Sequence[str]) -> Any:
    """The last arguments are named by `keywords`."""
    first_named = len(arguments) - len(keywords)
    return function(*arguments[:first_named], **dict(zip(keywords, arguments[first_named:], strict=True)))


def _names(function: Callable[..., Any], count: int, keywords: Sequence[str]) -> list[str]:
    code = getattr(inspect.unwrap(function), "__code__", None)
    known = code.co_varnames[: code.co_argcount] if code else ()
    return [known[i] if i < len(known) else f"x{i}" for i in range(count - len(keywords))] + list(keywords)


def trace(function: Callable[..., Any], arguments: Sequence[Any], keywords: Sequence[str]) -> Program:
    """The trace's first values are the arguments that are operands. Raises Unsupported."""
    record, token = Trace(), is_tracing.set(True)
    names = _names(function, len(arguments), keywords)
    try:
        stand_ins = [
            tracer(record, record.argument(name, x)) if is_operand(x) else x
            for name, x in zip(names, arguments, strict=True)
        ]
        with scope({"explaining": False}):
            returned = call(function, stand_ins, keywords)
    finally:
        is_tracing.reset(token)
    results = returned if type(returned) is tuple else (returned,)
    for result in results or (returned,):
        if not (isinstance(result, Tracer) or is_operand(result)):
            refuse(f"a result of type {type(result).__name__}", "return an array, or a tuple of arrays")
    return Program(record, [value_of(record, x) for x in results], type(returned) is tuple, warns_of_unused=True)


def call_unfused(
    function: Callable[..., Any], arguments: Sequence[Any], keywords: Sequence[str], out: Any, req: Any, why: str
) -> Any:
    if settings.current().explaining:
        raise Explained(Explanation("numpy", None, 1, None, f"it runs unfused, because {why}"))
    viewed = [Array(x) if type(x) is np.ndarray else x for x in arguments]
    returned = call(function, viewed, keywords)
    results = [
        np.asarray(x)[()] if type(x) is Array else x for x in (returned if type(returned) is tuple else (returned,))
    ]
    for position, target in enumerate(outputs_from(out, len(results), req)):
        if target is not None:
            copy = UFUNCS["absolute" if getattr(results[position], "dtype", None) == np.bool_ else "positive"]
            results[position] = copy(results[position], out=target, req=req)
    return tuple(results) if type(returned) is tuple else results[0]
