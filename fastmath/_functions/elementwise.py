"""A callable for each row of the table."""

from __future__ import annotations

import numbers
from typing import Any

from .._core.protocol import is_ours
from .._core.tasks import Function, Routed, Task, later
from .._ops.registry import OPS
from .._table import OPERATIONS, Operation
from . import description, provide
from .ufunc import UFUNCS


def real_parameter(name: str, value: Any) -> Any:
    """A scalar that `fuse` is tracing stays as it is, so that a new value needs no new trace."""
    if type(value) is float:
        return value
    if not isinstance(value, numbers.Real):
        raise TypeError(f"{name} must be a real number, not {value!r}")
    return value if is_ours(value) else float(value)


def _with_parameters(operation: Operation) -> Function:
    ufunc, count = UFUNCS[operation.name], operation.input_count
    most = count + len(operation.parameters)

    def function(*arguments: Any, **keywords: Any) -> Task[Any]:
        if not count <= len(arguments) <= most:
            raise TypeError(
                f"{operation.name}() takes from {count} to {most} positional arguments, not {len(arguments)}"
            )
        values = list(arguments[:count])
        for position, (name, default) in enumerate(operation.parameters, count):
            if position < len(arguments) and name in keywords:
                raise TypeError(f"{operation.name}() got multiple values for argument {name!r}")
            value = arguments[position] if position < len(arguments) else keywords.pop(name, default)
            values.append(real_parameter(name, value))
        return later(ufunc, *values, **keywords)

    function.__name__ = function.__qualname__ = operation.name
    function.__doc__ = ufunc.__doc__
    function.__signature__ = description.signature(operation)  # type: ignore[attr-defined]
    return Routed(function)._short_for(ufunc, operation.defaults)


def _public_functions() -> dict[str, Function]:
    functions: dict[str, Function] = {}
    for row in OPERATIONS.values():
        if row.name not in OPS or OPS[row.name].home != "elementwise":
            continue
        function = provide(row.name, _with_parameters(row) if row.parameters else UFUNCS[row.name])
        if row.public:
            functions |= dict.fromkeys((row.name, *row.aliases), function)
    return functions


#: By name and by alias.
PUBLIC = _public_functions()
