"""Masked arrays, and the other subclasses of ndarray that shape their results in `__array_wrap__`."""

from __future__ import annotations

import sys
from typing import Any, NamedTuple

import numpy as np

from .._dtypes import is_numeric
from .calls import Call, overrides_ufuncs


class _NotNumpys(NamedTuple):
    """Stands for a function that NumPy has no ufunc for, in the context that `__array_wrap__` is given."""

    name: str
    nin: int

    @property
    def __name__(self) -> str:
        return self.name


def _is_subclass(x: object) -> bool:
    return isinstance(x, np.ndarray) and type(x) is not np.ndarray


def _is_masked(x: object) -> bool:
    return "numpy.ma" in sys.modules and isinstance(x, np.ma.MaskedArray)


def _plain(x: Any) -> Any:
    return np.asarray(x) if _is_subclass(x) else x


def _where(call: Call) -> Any:
    """An element is masked if the condition or the chosen value is, as in `numpy.ma.where`."""
    result = call.converted(_plain).run()
    if call.outs or not any(map(_is_masked, call.inputs)):
        return call.returning_outs(result, lambda x: x)
    masks = [np.ma.getmaskarray(x) for x in call.inputs]
    return np.ma.array(result, mask=masks[0] | np.where(_plain(call.inputs[0]), masks[1], masks[2]))


def serve(call: Call) -> Any:
    arrays = [x for x in (*call.inputs, *call.outs, call.where) if _is_subclass(x)]
    if any(overrides_ufuncs(x) or not is_numeric(x.dtype) for x in arrays):
        return NotImplemented
    if call.is_fused:
        # Each step may mask more, and only a class that adds no meaning can be looked through.
        if any(type(x) is not np.memmap for x in arrays):
            return NotImplemented
        return call.returning_outs(call.converted(_plain).run(), lambda x: x)
    if call.name == "where":
        return _where(call)
    if call.request != "write" and _is_masked(call.outs[0]):
        return call.run_through_temporary()

    result = call.converted(_plain).run()
    # `numpy.ma` finds a function's domain by NumPy's ufunc.
    context = (call.numpy_ufunc or _NotNumpys(call.name, len(call.inputs)), (*call.inputs, *call.outs), 0)
    if call.outs:
        (out,) = call.outs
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
