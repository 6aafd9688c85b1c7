"""Pint's quantities.

Pint converts the units and then calls NumPy's ufunc on the magnitudes, so it is given magnitudes that call ours.
"""

from __future__ import annotations

from typing import Any

import numpy as np
from pint import Quantity

from .calls import Call
from .units import LEFT_TO_THE_LIBRARY, UNIT_POWERS


class _Magnitude(np.ndarray[Any, np.dtype[Any]]):
    def __array_ufunc__(self, ufunc: Any, method: str, *inputs: Any, **keywords: Any) -> Any:
        from .._functions.rows import UFUNCS

        function = UFUNCS.get(ufunc.__name__, ufunc) if method == "__call__" else getattr(ufunc, method)
        result = Call.of(function, inputs, keywords).converted(_plain).run()
        return result.view(_Magnitude) if type(result) is np.ndarray else result


def _plain(x: Any) -> Any:
    if isinstance(x, Quantity) and type(x.magnitude) is _Magnitude:
        return type(x)(_plain(x.magnitude), x.units)
    return x.view(np.ndarray) if type(x) is _Magnitude else x


def _redirected(x: Any) -> Any:
    if isinstance(x, Quantity) and type(x.magnitude) is np.ndarray:
        return type(x)(x.magnitude.view(_Magnitude), x.units)
    return x


def serve(call: Call) -> Any:
    if call.is_fused or call.name in LEFT_TO_THE_LIBRARY or isinstance(call.where, Quantity):
        return NotImplemented
    if call.numpy_ufunc:
        return (
            NotImplemented if call.outs else _plain(call.numpy_ufunc(*map(_redirected, call.inputs), **call.keywords))
        )
    if call.outs:
        raise TypeError(f"{call.name} takes no `out` with Pint's quantities: use the result that it returns")
    x, *parameters = call.inputs
    x = x if call.name in UNIT_POWERS else x.to("dimensionless")
    return type(x)(call.with_inputs((x.magnitude, *parameters)).run(), x.units ** UNIT_POWERS.get(call.name, 1))
