"""What users call. Each function makes itself known here, under the name of its entry in the registry."""

from __future__ import annotations

import functools
import importlib
from typing import TYPE_CHECKING, Any, TypeVar

from .._ops.registry import HEAVY_METHODS, OPS, Op

if TYPE_CHECKING:
    from .._core.tasks import Function

_F = TypeVar("_F", bound="Function")

_provided: dict[str, Function] = {}


def provide(name: str, function: _F) -> _F:
    function._op, _provided[name] = OPS[name], function
    return function


def function_for(op: Op) -> Any:
    """Our function that runs the operation at once. It must have a `home`."""
    if op.name not in _provided:
        importlib.import_module(f"{__name__}.{op.home}")
    return _provided[op.name]


def mover_for(op: Op) -> Any:
    """Our function for an operation that `moves`. It gives NotImplemented for a call that it leaves to NumPy."""
    return getattr(importlib.import_module(f"{__name__}.{op.moves}"), op.name.replace(".", "_"))


def heavy_for(op: Op, numpys: Any) -> Any:
    """The same for a `heavy` one. `numpys` is NumPy's function, or the name of an array's method."""
    module = importlib.import_module(f"{__name__}.heavy.{op.heavy[0]}")
    if len(op.heavy) > 1:
        return functools.partial(getattr(module, op.heavy[1]), numpys)
    return getattr(module, HEAVY_METHODS[numpys] if type(numpys) is str else op.name)
