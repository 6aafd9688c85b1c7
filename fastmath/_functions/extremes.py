"""`minmax`."""

from __future__ import annotations

import operator
from typing import Any

from .._core import protocol
from .._core.dtypes import ABSENT, is_device_array, is_masked
from .._core.layouts import may_overlap
from .._core.own_numpy import np
from .._core.tasks import Routed, Task, by_numpy, later
from .._ops.registry import OPS
from . import provide
from .histograms.inputs import as_array, is_foreign, is_real
from .reductions import REDUCTIONS, Reduction

EMPTY = "minmax needs at least one element, and the array is empty"
_ABSENT: Any = ABSENT
_minmax = provide("minmax", Reduction(OPS["minmax"]))


@Routed
def minmax(
    a: Any = _ABSENT,
    axis: int | tuple[int, ...] | None = None,
    out: tuple[Any, Any] | None = None,
    keepdims: Any = _ABSENT,
    initial: Any = _ABSENT,
    where: Any = _ABSENT,
    *,
    x: Any = _ABSENT,
) -> Task[tuple[Any, Any]]:
    """Return the least and the greatest element, as `numpy.minmax` does from NumPy 2.6.

    Both are NaN if any element is, and -0.0 counts as less than 0.0. An empty array raises a ValueError, unless there
    is an `initial`. With `out`, `initial` or `where`, it reads the array twice.

    Parameters
    ----------
    a : array_like
        It may also be passed as `x`.
    axis, keepdims, where
        As for `numpy.min`.
    out : (ndarray, ndarray), optional
    initial : scalar, or a pair with one for each result

    Examples
    --------
    >>> fm.minmax([3, -1, 2])
    (np.int64(-1), np.int64(3))
    >>> fm.minmax([[3, -1], [2, 5]], axis=1)
    (array([-1,  2]), array([3, 5]))
    """
    if (a is _ABSENT) == (x is _ABSENT):
        raise TypeError("minmax takes exactly one array: as its first argument, as `a` or as `x`")
    a = x if a is _ABSENT else a
    if (
        type(a) is np.ndarray
        and out is None
        and keepdims is initial is where is _ABSENT
        and a.size
        and a.dtype.kind in "fiu"
    ):
        return later(_minmax, a, axis)
    given = {"keepdims": keepdims, "initial": initial, "where": where}
    keywords = {name: value for name, value in given.items() if value is not _ABSENT}
    keywords |= {name: value for name, value in (("axis", axis), ("out", out)) if value is not None}
    if keywords.keys() - {"axis", "keepdims"}:
        return Task(lambda: _separately(a, **keywords), later(REDUCTIONS["min"], a).explain)
    if protocol.is_ours(a) or protocol.library_of(a) == "torch":
        return later(_minmax, a, **keywords)
    if type(a) is not np.ndarray and (summary := protocol.summarise(protocol.Call(minmax, (a,), (), keywords))):
        return summary
    is_plain = type(a) is np.ndarray or is_device_array(a)
    if not is_plain and (is_foreign(a) or is_masked(a) or (keywords and protocol.library_of(a))):
        return by_its_own_rules(a, keywords)
    array = a if is_plain else as_array(a)
    if not is_real(array.dtype):
        return by_its_own_rules(array, keywords)
    if array.size == 0 and axis is None:
        raise ValueError(EMPTY)
    return later(_minmax, array, **keywords)


def by_its_own_rules(x: Any, keywords: dict[str, Any]) -> Task[tuple[Any, Any]]:
    return by_numpy("the argument is not a plain array of real numbers", _separately, x, **keywords)


def _separately(x: Any, out: Any = (None, None), **keywords: Any) -> tuple[Any, Any]:
    if type(out) is not tuple or len(out) != 2:
        raise (ValueError if type(out) is tuple else TypeError)("out must be a tuple of two arrays")
    initial = keywords.pop("initial", ABSENT)
    initials = initial if type(initial) is tuple else (initial, initial)
    if len(initials) != 2:
        raise ValueError("initial must be a scalar, or a tuple of two")
    if all(type(each) is np.ndarray and each.flags.writeable for each in out):
        return _stored_together(_both(x, tuple(map(np.empty_like, out)), initials, keywords), out)
    return _both(x.copy() if any(may_overlap(x, each) for each in out) else x, out, initials, keywords)


def _stored_together(results: tuple[Any, Any], out: tuple[Any, Any]) -> tuple[Any, Any]:
    """Runs no Python between the two writes, and so no signal handler."""
    list(map(operator.setitem, out, (..., ...), results))
    return out


def _both(x: Any, out: tuple[Any, ...], initials: tuple[Any, ...], keywords: dict[str, Any]) -> tuple[Any, Any]:
    low, high = (
        function(
            x, **keywords, **({} if into is None else {"out": into}), **({} if first is ABSENT else {"initial": first})
        )
        for function, into, first in zip((REDUCTIONS["min"], REDUCTIONS["max"]), out, initials, strict=True)
    )
    return low, high
