"""Pint's quantities.

Pint converts the units and then calls NumPy's ufunc on the magnitudes, so it is given magnitudes that call ours.
"""

from __future__ import annotations

from typing import Any

from pint import Quantity

from .._core.own_numpy import np
from .._core.protocol import Adapter, Call, map_results
from .._core.tasks import Task
from .._functions.ufunc import UFUNCS
from .units import LEFT_TO_THE_LIBRARY, UNIT_POWERS, summarise


class _Magnitude(np.ndarray[Any, np.dtype[Any]]):
    def __array_ufunc__(self, ufunc: Any, method: str, *inputs: Any, **keywords: Any) -> Any:
        function: Any = UFUNCS.get(ufunc.__name__, ufunc) if method == "__call__" else getattr(ufunc, method)
        result = Call.of(function, inputs, keywords).converted(_plain).run()
        return map_results(lambda x: x.view(_Magnitude) if type(x) is np.ndarray else x, result)


def _plain(x: Any) -> Any:
    if isinstance(x, Quantity) and type(x.magnitude) is _Magnitude:
        return type(x)(_plain(x.magnitude), x.units)
    return x.view(np.ndarray) if type(x) is _Magnitude else x


def _redirected(x: Any) -> Any:
    if isinstance(x, Quantity) and type(x.magnitude) is np.ndarray:
        return type(x)(x.magnitude.view(_Magnitude), x.units)
    return x


def serve(call: Call) -> Task[Any] | None:
    if call.is_fused or call.name in LEFT_TO_THE_LIBRARY or isinstance(call.where, Quantity):
        return None
    if (ufunc := call.numpy_ufunc) and not call.outs:
        return Task(
            lambda: map_results(_plain, ufunc(*map(_redirected, call.inputs), **call.keywords)),
            call.converted(lambda x: x.magnitude if isinstance(x, Quantity) else x).task().explain,
        )
    if ufunc:
        return None
    if call.outs:
        raise TypeError(f"{call.name} takes no `out` with Pint's quantities: use the result that it returns")
    x, *parameters = call.inputs
    x = x if call.name in UNIT_POWERS else x.to("dimensionless")
    kind, units = type(x), x.units ** UNIT_POWERS.get(call.name, 1)
    task = call.with_inputs((x.magnitude, *parameters)).task()
    return task.then(lambda result: map_results(lambda y: kind(y, units), result))


ADAPTER = Adapter(serve, summarise)
