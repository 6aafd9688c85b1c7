"""Whether a function is a library's own. What a user has put in the library under that name is not."""

from __future__ import annotations

import sys
import types
from typing import Any

from numpy._core import umath

from .._core.own_numpy import np

_DISPATCHER: Any = type(np.concatenate)


def is_numpys_ufunc(x: object) -> bool:
    return type(x) is np.ufunc and getattr(umath, x.__name__, None) is x


def numpys_ufunc_for(x: Any) -> np.ufunc | None:
    """NumPy's namesake of one of CuPy's own ufuncs, or None for anything else."""
    cupy = sys.modules.get("cupy")
    name = x.__name__.removeprefix("cupy_") if type(x) is getattr(cupy, "ufunc", None) else ""
    ufunc = getattr(np, name, None) if getattr(cupy, name, None) is x else None
    return ufunc if is_numpys_ufunc(ufunc) else None


def is_original(x: Any, package: str, name: str) -> bool:
    """Whether the package made it, under this name. `functools.wraps` copies `__module__`, but not the globals."""
    if type(x) is np.ufunc:
        return package == "numpy" and is_numpys_ufunc(x)
    made = x.__wrapped__ if type(x) is _DISPATCHER else x
    if type(made) is types.FunctionType:
        home = made.__globals__.get("__name__")
    elif isinstance(made, (type, types.BuiltinFunctionType)):
        home = made.__module__
    else:
        return False
    # Python's modules in C, such as `_operator`, lie behind those of the same name.
    return str(home).partition(".")[0].removeprefix("_") == package and x.__name__ == name
