"""Calls that fastmath has no loop for. They go to NumPy, so that nothing that works there fails here."""

from __future__ import annotations

import warnings
from typing import TYPE_CHECKING, Any

import numpy as np

from . import settings
from .explanation import Explanation
from .launch import Explained

if TYPE_CHECKING:
    from .ufunc import Ufunc

#: What a function takes from NumPy's ufunc of the same name.
NUMPY_ATTRIBUTES = ("accumulate", "at", "identity", "ntypes", "reduce", "reduceat", "resolve_dtypes", "types")

_NUMPY_WARNS_OF_WHERE = np.lib.NumpyVersion(np.__version__) >= "2.4.0"
_FOREIGN = Explanation("numpy", None, 1, None, "an argument is not a plain array or scalar of numbers")


def numpy_ufunc(function: Ufunc, purpose: str) -> np.ufunc:
    if function._operation.promotes_like:
        raise AttributeError(f"{function.__name__} has no {purpose!r}, because NumPy has no such ufunc")
    ufunc: np.ufunc = getattr(np, function.__name__)
    return ufunc


def overrides_ufuncs(operand: object) -> bool:
    ordinary = np.ndarray.__array_ufunc__
    return getattr(type(operand), "__array_ufunc__", ordinary) is not ordinary


def warn_of_where_without_out() -> None:
    if _NUMPY_WARNS_OF_WHERE:
        message = "'where' used without 'out', expect uninitialized memory in output. Pass out=None if that is meant."
        warnings.warn(message, UserWarning, stacklevel=2)


def call(function: Ufunc, arguments: tuple[Any, ...], named: dict[str, Any], out: Any, why: Explanation | None) -> Any:
    if settings.current().explaining:
        raise Explained(why or _FOREIGN)
    ufunc = numpy_ufunc(function, "__call__")
    keywords = dict(named)
    request = keywords.pop("req", "write")
    if request == "write":
        return ufunc(*arguments, **keywords)
    if not (isinstance(out, np.ndarray) or overrides_ufuncs(out)):
        raise TypeError(f"out must be an array, not {type(out).__name__}")
    if request == "null":
        return out
    term = ufunc(*arguments[: function.nin], **(keywords | {"out": None}))
    return np.add(out, term, out=out, **{name: keywords[name] for name in ("where", "casting") if name in keywords})
