"""The operations that a site has put off, as one fused function."""

from __future__ import annotations

import operator
import sys
import warnings
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from .._core.dtypes import BOOL
from .._core.errors import Unsupported
from .._fusion.fused import Fused

#: What `fuse` raises before it has written anything. The operations are then made one by one, for NumPy's own error.
REFUSALS = (Unsupported, TypeError, ValueError, OverflowError, IndexError, AttributeError, ZeroDivisionError)


class Operation(NamedTuple):
    function: Any
    #: Registers.
    result: int
    operands: tuple[int, ...]
    #: The arguments after the operands. The last are named by the keywords.
    options: tuple[Any, ...]
    keywords: tuple[str, ...]


def fused(operations: Sequence[Operation], inputs: Sequence[int], outputs: Sequence[int]) -> Fused:
    def body(*arguments: Any) -> Any:
        values = dict(zip(inputs, arguments, strict=True))
        for function, result, operands, options, keywords in operations:
            if function is operator.pow and getattr(values[operands[0]], "dtype", None) == BOOL:
                raise TypeError("a power of bools has a dtype that only NumPy knows")
            first_named = len(options) - len(keywords)
            named = dict(zip(keywords, options[first_named:], strict=True))
            values[result] = function(*[values[x] for x in operands], *options[:first_named], **named)
        return values[outputs[0]] if len(outputs) == 1 else tuple([values[x] for x in outputs])

    return Fused(body, is_trusted=True)


def gives_array_like(function: Fused, inputs: Sequence[Any], target: Any) -> bool:
    """Whether its one result has the target's dtype and shape."""
    try:
        traced, state = function._prepare(tuple(inputs))
        (result,) = traced.results
        return bool(result and result.dtype == target.dtype and traced.shapes_for(state)[result.index] == target.shape)
    except REFUSALS:
        return False


def errors_only_warn() -> bool:
    """Whether no floating-point error can raise an exception or run the user's code."""
    modes = set(np.geterr().values())
    are_errors = False
    for action, message, category, module, line in reversed(warnings.filters):
        if issubclass(RuntimeWarning, category) and (action == "error" or not (message or module or line)):
            are_errors = action == "error"
    return modes <= {"ignore"} or (modes <= {"ignore", "warn"} and not are_errors)


def raising_errors() -> np.errstate:
    """A run of statements leaves any report to the statement whose it is."""
    return np.errstate(**{kind: "raise" for kind, mode in np.geterr().items() if mode != "ignore"})  # type: ignore[arg-type]


def is_debugged() -> bool:
    monitoring = getattr(sys, "monitoring", None)
    return sys.gettrace() is not None or bool(monitoring and monitoring.get_tool(monitoring.DEBUGGER_ID))
