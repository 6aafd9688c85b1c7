"""Masked arrays, and the other subclasses of ndarray that shape their results in `__array_wrap__`."""

from __future__ import annotations

import functools
from typing import Any, NamedTuple

from .._core.dtypes import is_masked, is_numeric
from .._core.own_numpy import np
from .._core.protocol import Adapter, Call, as_tuple, overrides_ufuncs
from .._core.tasks import Task
from .calls import through_temporaries


class _NotNumpys(NamedTuple):
    """Stands for a function that NumPy has no ufunc for, in the context that `__array_wrap__` is given."""

    name: str
    nin: int

    @property
    def __name__(self) -> str:
        return self.name


def _is_subclass(x: object) -> bool:
    return isinstance(x, np.ndarray) and type(x) is not np.ndarray


def _plain(x: Any) -> Any:
    return np.asarray(x) if _is_subclass(x) else x


def _chosen(call: Call, result: Any) -> Any:
    """An element is masked if the condition or the chosen value is, as in `numpy.ma.where`."""
    if call.outs or not any(map(is_masked, call.inputs)):
        return call.returning_outs(lambda x: x, result)
    masks = [np.ma.getmaskarray(x) for x in call.inputs]
    return np.ma.array(result, mask=masks[0] | np.where(_plain(call.inputs[0]), masks[1], masks[2]))


def _wrapped(call: Call, position: int, result: Any) -> Any:
    # `numpy.ma` finds a function's domain by NumPy's ufunc.
    context = (call.numpy_ufunc or _NotNumpys(call.name, len(call.inputs)), (*call.inputs, *call.outs), position)
    if (out := call.outs[position] if call.outs else None) is not None:
        if _is_subclass(out) and call.request != "null":
            out.__array_wrap__(out, context, False)
        return out
    models = [x for x in call.inputs if _is_subclass(x)]
    if not models or not call.keywords.get("subok", True):
        return result
    model = max(models, key=lambda x: x.__array_priority__)
    if model.__array_priority__ < 0 and any(type(x) is np.ndarray for x in call.inputs):
        return result
    return model.__array_wrap__(np.asarray(result), context, not isinstance(result, np.ndarray))


def _all_wrapped(call: Call, result: Any) -> Any:
    results = tuple(_wrapped(call, position, x) for position, x in enumerate(as_tuple(result)))
    return results if type(result) is tuple else results[0]


def serve(call: Call) -> Task[Any] | None:
    arrays = [x for x in (*call.inputs, *call.outs, call.where) if _is_subclass(x)]
    if any(overrides_ufuncs(x) or not is_numeric(x.dtype) for x in arrays):
        return None
    task = call.converted(_plain).task()
    if call.is_fused:
        # Each step may mask more, and only a class that adds no meaning can be looked through.
        is_plain = all(type(x) is np.memmap for x in arrays)
        return task.then(functools.partial(call.returning_outs, lambda x: x)) if is_plain else None
    if call.name != "where" and call.request != "write" and any(map(is_masked, call.outs)):
        return through_temporaries(call)
    return task.then(functools.partial(_chosen if call.name == "where" else _all_wrapped, call))


ADAPTER = Adapter(serve)
