"""`where`, `clip` and `nan_to_num`, whose arguments are not a ufunc's."""

from __future__ import annotations

from functools import partial
from typing import Any

from .._core import protocol
from .._core.dtypes import ABSENT, FLOAT32, is_bfloat16, largest_float
from .._core.interruptions import reraise_interruption
from .._core.layouts import is_broadcast
from .._core.own_numpy import np
from .._core.tasks import Routed, Task, by_numpy, later
from .._ops.elementwise import bounds_of_clip, clip_row, replacements, side_of_range
from . import provide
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
    a_min, a_max = bounds_of_clip(a_min, a_max, min, max)
    if recorded := protocol.recorded(clip, a, a_min, a_max, out, **keywords):
        return recorded
    if type(a) in _ARRAY_LIKE:
        a = np.asarray(a)
    if not isinstance(a, np.generic) and type(a) is not np.ndarray and not runs_on_fastmath(a):
        call = protocol.Call.of(clip, (a, a_min, a_max), keywords if out is None else keywords | {"out": out})
        return protocol.serve(call) or by_numpy(FOREIGN, np.clip, a, a_min, a_max, out, **keywords)
    name, bounds = clip_row(a.dtype, a_min, a_max, side_of_range)
    return later(UFUNCS[name], a, *bounds, **(keywords if out is None else keywords | {"out": out}))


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
    if recorded := protocol.recorded(nan_to_num, x, copy, nan, posinf, neginf):
        return recorded
    if protocol.library_of(x) == "torch":
        call = protocol.Call(nan_to_num, (x,), (), {"nan": nan, "posinf": posinf, "neginf": neginf})
        if served := protocol.serve(call):
            return served if copy else served.then(x.copy_)
    is_served = type(copy) is bool and (type(array) is np.ndarray or runs_on_fastmath(array))
    values = replacements(array.dtype, nan, posinf, neginf) if is_served else None
    if values and all(isinstance(value, _NUMBERS) or type(value) is array.dtype.type for value in values):
        typed = map(array.dtype.type, values)
        if copy:
            return later(_nan_to_num, array.copy("K") if is_broadcast(array) else array, *typed)
        task = later(_nan_to_num, array, *typed, out=array)
        return task.then(lambda y: y if y.ndim else y[()]) if type(array) is np.ndarray else task
    why = "its kernel takes plain numbers, and an array of float16, bfloat16, float32 or float64 in native byte order"
    return by_numpy(why, _nan_to_num_by_numpy, x, copy, nan, posinf, neginf)


provide("where", where._short_for(_where))
provide("clip", clip._short_for(_clip))
provide("nan_to_num", nan_to_num)
