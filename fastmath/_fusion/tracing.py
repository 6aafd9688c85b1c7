"""From a function and its arguments to a trace."""

from __future__ import annotations

import contextvars
import inspect
from collections.abc import Callable, Sequence
from typing import Any

from .._core.dtypes import is_device_array
from .._core.originals import original_of
from .._core.own_numpy import np
from .._core.scalars import PYTHON_SCALARS, is_number
from .._graph.nodes import Node
from .._ops.outcomes import Untraceable, refuse
from .reads import summary_of
from .recording import Trace
from .traced import Traced
from .tracers import ArrayTracer, ScalarTracer, Tracer, tracer

is_tracing = contextvars.ContextVar("fastmath.tracing", default=False)


def is_operand(x: object) -> bool:
    """Whether an argument gets a tracer. A bool does not, since `is True` would see through one."""
    return type(x) is np.ndarray or (is_number(x) and type(x) is not bool) or is_device_array(x)


def is_foreign_array(x: object) -> bool:
    hooks = ("__array__", "__array_ufunc__", "toarray")
    return not isinstance(x, type) and not is_operand(x) and any(hasattr(type(x), hook) for hook in hooks)


def call(function: Callable[..., Any], arguments: Sequence[Any], keywords: Sequence[str]) -> Any:
    """The last arguments are named by `keywords`."""
    first_named = len(arguments) - len(keywords)
    return function(*arguments[:first_named], **dict(zip(keywords, arguments[first_named:], strict=True)))


def names_of(function: Callable[..., Any], count: int, keywords: Sequence[str]) -> list[str]:
    code = getattr(inspect.unwrap(function), "__code__", None)
    known = code.co_varnames[inspect.ismethod(function) : code.co_argcount] if code else ()
    return [known[i] if i < len(known) else f"x{i}" for i in range(count - len(keywords))] + list(keywords)


def with_arrays(function: Callable[..., Any], arguments: tuple[Any, ...], keywords: Sequence[str]) -> tuple[Any, ...]:
    """Each list becomes an array, unless the body calls a method on it that only a list has."""
    if list not in map(type, arguments):
        return arguments
    code = getattr(inspect.unwrap(function), "__code__", None)
    lists = summary_of(original_of(code)).lists if code else ()
    pairs = zip(names_of(function, len(arguments), keywords), arguments, strict=True)
    return tuple(_read_only(x) if type(x) is list and name not in lists else x for name, x in pairs)


def _read_only(items: list[Any]) -> Any:
    """A change to the array would never reach the list."""
    array = np.asarray(items)
    array.flags.writeable = False
    return array


def _tracer_of(record: Trace, name: str, x: Any) -> Any:
    given = tracer(record, record.argument(name, x), stays_array=True)
    if type(given) is ArrayTracer:
        given._is_argument = True
    return given


def trace(record: Trace, function: Callable[..., Any], arguments: Sequence[Any], keywords: Sequence[str]) -> Traced:
    """The first nodes are the arguments that are operands. After an error, `record` has the steps that led to it."""
    names, token = names_of(function, len(arguments), keywords), is_tracing.set(True)
    try:
        tracers = [
            _tracer_of(record, name, x) if is_operand(x) else x for name, x in zip(names, arguments, strict=True)
        ]
        with record.constant_errors.recording():
            returned = call(function, tracers, keywords)
            results = _nodes_of(record, returned)
    except ValueError as error:
        if isinstance(error.__cause__, Untraceable):  # which NumPy wraps, in an assignment to an element
            raise error.__cause__ from None
        raise
    finally:
        is_tracing.reset(token)
    return Traced(record, results, type(returned) is tuple)


def _nodes_of(record: Trace, returned: Any) -> list[Node]:
    results = returned if type(returned) is tuple else (returned,)
    for result in results or (returned,):
        if not (isinstance(result, Tracer) or is_operand(result) or type(result) is bool):
            refuse(f"a result of type {type(result).__name__}", "return an array or a number, or a flat tuple of those")
    return [record.node_of(x) for x in results]


def _as_result(x: Any) -> Any:
    """What a fused function makes of a value that its body returns: a new array, or one of NumPy's scalars."""
    if type(x) is ScalarTracer:
        return tracer(x._trace, x._trace.cast(x._node, x.dtype)) if x._node.kind in PYTHON_SCALARS else x
    if isinstance(x, Tracer):
        return tracer(x._trace, x._node)
    return np.array(x)[()] if type(x) in (np.ndarray, *PYTHON_SCALARS) else x


def call_inside(function: Callable[..., Any], arguments: tuple[Any, ...], keywords: Sequence[str]) -> Any:
    """A fused function that the body of another calls."""
    returned = call(function, with_arrays(function, arguments, keywords), keywords)
    return tuple(map(_as_result, returned)) if type(returned) is tuple else _as_result(returned)
