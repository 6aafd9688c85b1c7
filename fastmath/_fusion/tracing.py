"""From a function and its arguments to a trace."""

from __future__ import annotations

import contextvars
import inspect
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from .._core.dtypes import is_device_array
from .._graph.nodes import Node, is_number
from .._graph.promotion import PYTHON_SCALARS
from . import indexing  # noqa: F401  (it gives the stand-ins their indexing)
from .recording import Trace
from .stand_ins import ArrayTracer, ScalarTracer, Tracer, node_of, refuse, tracer
from .traced import Traced

is_tracing = contextvars.ContextVar("fastmath.tracing", default=False)


def is_operand(x: object) -> bool:
    """Whether an argument gets a stand-in. A bool does not, since `is True` would see through one."""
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


def _stand_in(record: Trace, name: str, x: Any) -> Any:
    stand_in = tracer(record, record.argument(name, x), stays_array=True)
    if type(stand_in) is ArrayTracer:
        stand_in._is_argument = True
    return stand_in


def trace(
    function: Callable[..., Any],
    arguments: Sequence[Any],
    keywords: Sequence[str],
    is_safe: Callable[[Any], bool] | None = None,
) -> Traced:
    """The trace's first nodes are the arguments that are operands. Raises Unsupported."""
    record, token = Trace(on_device=any(map(is_device_array, arguments)), is_safe=is_safe), is_tracing.set(True)
    names = names_of(function, len(arguments), keywords)
    try:
        stand_ins = [
            _stand_in(record, name, x) if is_operand(x) else x for name, x in zip(names, arguments, strict=True)
        ]
        with record.constant_errors.recording():
            returned = call(function, stand_ins, keywords)
            results = _nodes_of(record, returned)
    finally:
        is_tracing.reset(token)
    return Traced(record, results, type(returned) is tuple)


def _nodes_of(record: Trace, returned: Any) -> list[Node]:
    results = returned if type(returned) is tuple else (returned,)
    for result in results or (returned,):
        if not (isinstance(result, Tracer) or is_operand(result) or type(result) is bool):
            refuse(f"a result of type {type(result).__name__}", "return an array or a number, or a flat tuple of those")
    return [node_of(record, x) for x in results]


def _as_result(x: Any) -> Any:
    """What a fused function makes of a value that its body returns: a new array, or one of NumPy's scalars."""
    if type(x) is ScalarTracer:
        return x.astype(x.dtype) if x._node.kind in PYTHON_SCALARS else x
    if isinstance(x, Tracer):
        return tracer(x._trace, x._node)
    return np.array(x)[()] if type(x) in (np.ndarray, *PYTHON_SCALARS) else x


def call_inside(function: Callable[..., Any], arguments: Sequence[Any], keywords: Sequence[str]) -> Any:
    """A fused function that the body of another calls."""
    returned = call(function, [np.asarray(x) if type(x) is list else x for x in arguments], keywords)
    return tuple(map(_as_result, returned)) if type(returned) is tuple else _as_result(returned)
