"""The operations that a site has put off, as one fused function."""

from __future__ import annotations

import sys
import warnings
from collections.abc import Sequence
from typing import Any, NamedTuple

from .._core.errors import Unsupported
from .._core.own_numpy import np
from .._fusion.fused import Fused
from .filters import filters_in_force


class Operation(NamedTuple):
    function: Any
    #: Registers.
    result: int
    operands: tuple[int, ...]
    #: The arguments after the operands. The last are named by the keywords.
    options: tuple[Any, ...]
    keywords: tuple[str, ...]


def astype(x: Any, dtype: Any) -> Any:
    if not np.dtype(dtype).isnative:
        raise Unsupported("NumPy may keep a temporary's byte order in the next result")
    return x.astype(dtype)


def fused(operations: Sequence[Operation], inputs: Sequence[int], outputs: Sequence[int]) -> Fused:
    def body(*arguments: Any) -> Any:
        values = dict(zip(inputs, arguments, strict=True))
        for function, result, operands, options, keywords in operations:
            first_named = len(options) - len(keywords)
            named = dict(zip(keywords, options[first_named:], strict=True))
            values[result] = function(*[values[x] for x in operands], *options[:first_named], **named)
        return values[outputs[0]] if len(outputs) == 1 else tuple([values[x] for x in outputs])

    return Fused(body, is_trusted=True)


def gives_array_like(function: Fused, inputs: Sequence[Any], target: Any) -> bool:
    """Whether its one result has the target's dtype and shape."""
    traced, state = function._prepare(tuple(inputs))
    (result,) = traced.results
    return bool(result and result.dtype == target.dtype and traced.shapes_for(state)[result.index] == target.shape)


def errors_only_warn(modes: set[str]) -> bool:
    """Whether, under these modes of `np.errstate`, no error can raise an exception or call the user's handler."""
    are_errors = warnings.defaultaction == "error"  # type: ignore[attr-defined]
    for action, message, category, module, line in reversed(filters_in_force()):
        if issubclass(RuntimeWarning, category) and (action == "error" or not (message or module or line)):
            are_errors = action == "error"
    return modes <= {"ignore"} or (modes <= {"ignore", "warn"} and not are_errors)


def is_debugged() -> bool:
    monitoring = getattr(sys, "monitoring", None)
    return sys.gettrace() is not None or bool(monitoring and monitoring.get_tool(monitoring.DEBUGGER_ID))
