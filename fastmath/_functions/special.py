"""The names of `fastmath.special`."""

from __future__ import annotations

import importlib.util
import opcode
import sys
from typing import Any

from .._core.interruptions import reraise_interruption
from .._core.tasks import Function
from .._ops.registry import OF_SCIPY
from .._table import OPERATIONS
from . import function_for, provide
from .fallback import scipys
from .reductions import Reduction

ROWS = [row for row in OPERATIONS.values() if row.scipy_loops]
for _op in OF_SCIPY.values():
    if _op.is_reduction:
        provide(_op.name, Reduction(_op))
PUBLIC: dict[str, Function] = {name: function_for(op) for name, op in OF_SCIPY.items()}


def _all() -> list[str]:
    return sorted({*PUBLIC, *(scipys("__all__") if importlib.util.find_spec("scipy") else ())})


def attribute(name: str) -> Any:
    if name == "__all__":
        return _all()
    if name.startswith("_"):
        raise AttributeError(f"module 'fastmath.special' has no attribute {name!r}")
    try:
        return scipys(name)
    except ModuleNotFoundError as error:
        reraise_interruption(error)
        # `hasattr` and pickle's search of all modules need an AttributeError, whose message an import would drop.
        caller = sys._getframe(1)
        if caller.f_code.co_code[caller.f_lasti] == opcode.opmap["IMPORT_FROM"]:
            raise
        raise AttributeError(str(error)) from None


def names(module: dict[str, Any]) -> list[str]:
    return list({*module, *_all()})
