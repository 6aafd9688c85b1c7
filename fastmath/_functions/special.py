"""The names of `fastmath.special`."""

from __future__ import annotations

import importlib.util
import opcode
import sys
from types import FunctionType
from typing import Any

from .._core.interruptions import reraise_interruption
from .._core.own_numpy import np
from .._core.tasks import Function
from .._graph import softmax
from .._table import OPERATIONS
from .fallback import scipys
from .reductions import Reduction
from .ufunc import UFUNCS

ROWS = [row for row in OPERATIONS.values() if row.scipy_loops]
PUBLIC: dict[str, Function] = {name: UFUNCS[row.name] for row in ROWS for name in (row.public_name, *row.aliases)}
PUBLIC |= {name: Reduction(name, builder, None, is_scipys=True) for name, builder in softmax.BUILDERS.items()}


def of_scipys(function: object) -> Function | None:
    """Ours for one of SciPy's own functions. What a user has put into `scipy.special` under that name is not one."""
    if type(function) is np.ufunc:
        name = function.__name__
        is_scipys = getattr(sys.modules.get("scipy.special._ufuncs"), name, None) is function
    elif type(function) is FunctionType:
        name = function.__code__.co_name
        is_scipys = str(function.__globals__.get("__name__")).startswith("scipy.special.")
    else:
        return None
    return PUBLIC.get(name) if is_scipys else None


def scipy_reports_errors() -> bool:
    """Whether `scipy.special.errstate` asks for a warning or an error, which only SciPy's own functions give."""
    modes = sys.modules["scipy.special._ufuncs"].geterr()
    modes.pop("memory", None)
    return {*modes.values()} != {"ignore"}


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
