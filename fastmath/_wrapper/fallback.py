"""Calls on other arrays than NumPy's own, and those with no loop.

What `_interop` does not serve goes to NumPy, so that nothing that works there fails here.
"""

from __future__ import annotations

import functools
import warnings
from typing import TYPE_CHECKING, Any

import numpy as np

from .._dtypes import is_device_array, is_numeric
from .._interop import dispatch
from .._interop.calls import overrides_ufuncs as overrides_ufuncs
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


def runs_on_fastmath(operand: object) -> bool:
    """For an array that is not NumPy's own. A class of ours says how it is called in `_fastmath_call`."""
    return hasattr(type(operand), "_fastmath_call") or is_device_array(operand)


def warn_of_where_without_out() -> None:
    if _NUMPY_WARNS_OF_WHERE:
        message = "'where' used without 'out', expect uninitialized memory in output. Pass out=None if that is meant."
        warnings.warn(message, UserWarning, stacklevel=2)


def _unwrap(function: Ufunc, why: Explanation | None, *arguments: Any, **keywords: Any) -> Any:
    """For a function that NumPy lacks, what its ufuncs do with unknown kinds of array."""
    if why is not None:
        raise TypeError(why.why)
    inputs, out = arguments[: function.nin], arguments[function.nin :] or keywords.pop("out", ())
    outs = tuple(x for x in (out if isinstance(out, tuple) else (out,)) if x is not None and x is not Ellipsis)
    keywords |= {"out": outs} if outs else {}
    if overriding := [x for x in (*inputs, *outs, keywords.get("where", True)) if overrides_ufuncs(x)]:
        for x in overriding:
            if x.__array_ufunc__ is not None:
                result = x.__array_ufunc__(function, "__call__", *inputs, **keywords)
                if result is not NotImplemented:
                    return result
        raise TypeError(f"{function.__name__} does not support {type(overriding[0]).__name__}")

    if outs and not isinstance(outs[0], np.ndarray):
        raise TypeError(f"out must be an array, not {type(outs[0]).__name__}")
    plain = [x if type(x) in (int, float) and function.nin > 1 else np.asarray(x) for x in (*inputs, *outs)]
    for x in plain:
        if isinstance(x, np.ndarray) and not is_numeric(x.dtype):
            raise TypeError(f"{function.__name__} takes numbers, not {x.dtype}")
    result = function(*plain[: function.nin], **(keywords | {"out": plain[-1] if outs else None}))
    return outs[0] if outs else result


def call(function: Ufunc, arguments: tuple[Any, ...], named: dict[str, Any], out: Any, why: Explanation | None) -> Any:
    operands = (*arguments, out, named.get("where"))
    for operand in operands:
        if handler := getattr(type(operand), "_fastmath_call", None):
            result = handler(function, arguments, named, out)
            if result is not NotImplemented:
                return result
    if why is None:
        result = dispatch(function, arguments[: function.nin], named if out is None else named | {"out": out})
        if result is not NotImplemented:
            return result
    elif any(map(is_device_array, operands)):
        from .device import device_of, keywords_for_cupy

        device_of(function.__name__, operands)
        named = keywords_for_cupy(function.__name__, named)
    if settings.current().explaining:
        raise Explained(why or _FOREIGN)
    ufunc = getattr(np, function._operation.name, None) or functools.partial(_unwrap, function, why)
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
