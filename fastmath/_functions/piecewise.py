"""`where`, `clip` and `nan_to_num`, whose arguments are not a ufunc's."""

from __future__ import annotations

from functools import cache, partial
from typing import Any

from .._core import protocol
from .._core.dtypes import ABSENT, FLOAT32, FLOAT64, DType, is_bfloat16, is_half, largest_float
from .._core.errors import Unsupported
from .._core.interruptions import reraise_interruption
from .._core.layouts import is_broadcast
from .._core.own_numpy import np
from .._core.tasks import Routed, Task, by_numpy, later
from .fallback import FOREIGN, runs_on_fastmath
from .ufunc import UFUNCS

_ABSENT: Any = ABSENT
_where, _clip, _nan_to_num = UFUNCS["where"], UFUNCS["clip"], UFUNCS["nan_to_num"]
_NUMBERS = (int, float, np.integer, np.floating)
_ARRAY_LIKE: Any = frozenset((bool, int, float, complex, list, tuple, range))


@Routed
def where(condition: Any, x: Any = _ABSENT, y: Any = _ABSENT, /, **keywords: Any) -> Task[Any]:
    """The elements of `x` where the condition holds, and of `y` elsewhere.

    With the condition alone, the indices where it holds, as in NumPy. With all three it takes the keywords of an
    element-wise function.

    Examples
    --------
    >>> fm.where([True, False], [1, 2], 0.5)
    array([1. , 0.5])
    """
    if y is _ABSENT:
        return by_numpy("it gives indices", np.where, *(condition, x)[: 1 + (x is not _ABSENT)], **keywords)
    task = later(_where, condition, x, y, **keywords)
    return Task(partial(_chosen, task, condition, x, y, keywords), task.explain)


def _chosen(task: Task[Any], condition: Any, x: Any, y: Any, keywords: dict[str, Any]) -> Any:
    try:
        result = task.run()
    except OverflowError as error:
        reraise_interruption(error)
        # Whether a Python integer that does not fit wraps or raises depends on NumPy's version.
        return np.where(condition, x, y, **keywords)
    return np.asarray(result) if issubclass(type(result), np.generic) else result


@Routed
def clip(
    a: Any,
    a_min: Any = _ABSENT,
    a_max: Any = _ABSENT,
    out: Any = None,
    *,
    min: Any = _ABSENT,
    max: Any = _ABSENT,
    **keywords: Any,
) -> Task[Any]:
    """``minimum(maximum(a, a_min), a_max)``. A bound that is None does not apply.

    It takes NumPy's arguments, and the keywords of an element-wise function.

    Examples
    --------
    >>> fm.clip([-1.0, 0.5, 3.0], min=0)
    array([0. , 0.5, 3. ])
    """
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
        call = protocol.Call.of(clip, (a, a_min, a_max), keywords if out is None else keywords | {"out": out})
        return protocol.serve(call) or by_numpy(FOREIGN, np.clip, a, a_min, a_max, out, **keywords)
    if a.dtype.kind in "iu":
        info = np.iinfo(a.dtype)
        a_min = None if a_min.__class__ is int and a_min <= info.min else a_min
        a_max = None if a_max.__class__ is int and a_max >= info.max else a_max
    keywords |= {} if out is None else {"out": out}
    bounds = [bound for bound in (a_min, a_max) if bound is not None]
    name = ("positive", "maximum" if a_max is None else "minimum", "clip")[len(bounds)]
    return later(UFUNCS[name], a, *bounds, **keywords)


@cache
def _limits(dtype: DType) -> tuple[Any, Any] | None:
    """The greatest and least floats, if the dtype has a kernel."""
    if dtype not in (FLOAT32, FLOAT64) and not (is_half(dtype) and dtype.isnative):
        return None
    largest = largest_float(dtype)
    return largest, -largest


def _is_traced(x: Any) -> bool:
    """Whether it is a stand-in of `fuse`."""
    return protocol.is_ours(x) and not issubclass(type(x), np.ndarray)


def _nan_to_num_by_numpy(x: Any, copy: Any, nan: Any, posinf: Any, neginf: Any) -> Any:
    """NumPy does not know bfloat16 for a float and would leave it as it is, so it is given float32."""
    if not (isinstance(x, (np.ndarray, np.generic)) and is_bfloat16(x.dtype)):
        return np.nan_to_num(x, copy, nan, posinf, neginf)
    largest = largest_float(x.dtype)
    y = np.array(x, subok=True, copy=copy)
    values = nan, largest if posinf is None else posinf, -largest if neginf is None else neginf
    np.copyto(y, np.nan_to_num(np.asarray(y, FLOAT32), False, *values), casting="unsafe")
    return y if y.ndim else y[()]


@Routed
def nan_to_num(x: Any, copy: bool | None = True, nan: Any = 0.0, posinf: Any = None, neginf: Any = None) -> Task[Any]:
    """Replace NaN with zero and the infinities with the largest floats, or with the numbers given.

    Parameters
    ----------
    x : array_like
    copy : bool
        With False, an array is changed in place.
    nan, posinf, neginf : float, optional

    Examples
    --------
    >>> fm.nan_to_num([1.5, np.nan, -np.inf], neginf=-9)
    array([ 1.5,  0. , -9. ])
    """
    array = np.asarray(x) if copy is True and type(x) in (float, list, tuple) else x
    if copy is not True and any(map(_is_traced, (x, nan, posinf, neginf))):
        raise Unsupported("nan_to_num would change an array in place")
    if protocol.library_of(x) == "torch":
        call = protocol.Call(nan_to_num, (x,), (), {"nan": nan, "posinf": posinf, "neginf": neginf})
        if served := protocol.serve(call):
            return served if copy else served.then(x.copy_)
    is_served = type(copy) is bool and (type(array) is np.ndarray or runs_on_fastmath(array))
    if is_served and (limits := _limits(array.dtype)):
        values = nan, limits[0] if posinf is None else posinf, limits[1] if neginf is None else neginf
        if all(isinstance(value, _NUMBERS) or type(value) is array.dtype.type for value in values):
            # A stand-in of `fuse` stays one, so that a new value needs no new trace.
            typed = [each.astype(array.dtype) if protocol.is_ours(each) else array.dtype.type(each) for each in values]
            if copy:
                return later(_nan_to_num, array.copy("K") if is_broadcast(array) else array, *typed)
            task = later(_nan_to_num, array, *typed, out=array)
            return task.then(lambda y: y if y.ndim else y[()]) if type(array) is np.ndarray else task
    if any(map(_is_traced, (x, nan, posinf, neginf))):
        raise Unsupported("nan_to_num has no loop for these arguments")
    why = "its kernel takes plain numbers, and an array of float16, bfloat16, float32 or float64 in native byte order"
    return by_numpy(why, _nan_to_num_by_numpy, x, copy, nan, posinf, neginf)


where._is_usually(_where)
clip._is_usually(_clip)
