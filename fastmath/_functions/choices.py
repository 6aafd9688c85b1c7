"""`where` and `clip`, whose arguments are not a ufunc's."""

from __future__ import annotations

from typing import Any

import numpy as np

from .._dtypes import ABSENT
from .._interop import dispatch
from .._wrapper.fallback import runs_on_fastmath
from .rows import UFUNCS

_ABSENT: Any = ABSENT
_where, _clip = UFUNCS["where"], UFUNCS["clip"]
#: NumPy's module has a `__getattr__`, which keeps Python from caching a look-up in it.
_ndarray = np.ndarray
#: The bounds that need no preparing. A Python integer may be too large for the array's dtype.
_BOUNDS = frozenset((float, np.ndarray, np.float32, np.float64))
_ARRAY_LIKE: Any = frozenset((bool, int, float, complex, list, tuple, range))


def where(condition: Any, x: Any = _ABSENT, y: Any = _ABSENT, /, **keywords: Any) -> Any:
    """The elements of `x` where the condition holds, and of `y` elsewhere.

    With the condition alone, the indices where it holds, as in NumPy. With all three it takes the keywords of an
    element-wise function.

    Examples
    --------
    >>> fm.where([True, False], [1, 2], 0.5)
    array([1. , 0.5])
    """
    if y is _ABSENT:
        return np.where(condition, **keywords) if x is _ABSENT else np.where(condition, x, **keywords)
    try:
        result = _where(condition, x, y, **keywords) if keywords else _where(condition, x, y)
    except OverflowError:
        # Whether a Python integer that does not fit wraps or raises depends on NumPy's version.
        return np.where(condition, x, y, **keywords)
    return np.asarray(result) if type(result) is not _ndarray and issubclass(type(result), np.generic) else result


def clip(
    a: Any,
    a_min: Any = _ABSENT,
    a_max: Any = _ABSENT,
    out: Any = None,
    *,
    min: Any = _ABSENT,
    max: Any = _ABSENT,
    **keywords: Any,
) -> Any:
    """``minimum(maximum(a, a_min), a_max)``. A bound that is None does not apply.

    It takes NumPy's arguments, and the keywords of an element-wise function.

    Examples
    --------
    >>> fm.clip([-1.0, 0.5, 3.0], min=0)
    array([0. , 0.5, 3. ])
    """
    is_plain = type(a) is _ndarray and type(a_min) in _BOUNDS and type(a_max) in _BOUNDS and min is max is _ABSENT
    if is_plain and not keywords and (out is None or type(out) is _ndarray):
        return _clip(a, a_min, a_max, out)
    if a_min is _ABSENT and a_max is _ABSENT:
        a_min, a_max = (None if bound is _ABSENT else bound for bound in (min, max))
    elif a_min is _ABSENT or a_max is _ABSENT:
        raise TypeError(f"clip() missing 1 required positional argument: {'a_min' if a_min is _ABSENT else 'a_max'!r}")
    elif min is not _ABSENT or max is not _ABSENT:
        raise ValueError("clip() takes either `a_min` and `a_max`, or `min` and `max`")

    # `__class__` sees through the stand-ins of `fuse`.
    if a.__class__ in _ARRAY_LIKE:
        a = a.astype(a.dtype) if runs_on_fastmath(a) else np.asarray(a)
    if not isinstance(a, np.generic) and type(a) is not np.ndarray and not runs_on_fastmath(a):
        result = dispatch(clip, (a, a_min, a_max), keywords if out is None else keywords | {"out": out})
        return np.clip(a, a_min, a_max, out, **keywords) if result is NotImplemented else result
    if a.dtype.kind in "iu":
        info = np.iinfo(a.dtype)
        a_min = None if a_min.__class__ is int and a_min <= info.min else a_min
        a_max = None if a_max.__class__ is int and a_max >= info.max else a_max
    keywords |= {} if out is None else {"out": out}
    if a_min is None:
        return UFUNCS["positive"](a, **keywords) if a_max is None else UFUNCS["minimum"](a, a_max, **keywords)
    return UFUNCS["maximum"](a, a_min, **keywords) if a_max is None else _clip(a, a_min, a_max, **keywords)
