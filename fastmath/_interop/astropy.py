"""Astropy's quantities."""

from __future__ import annotations

from typing import Any

from astropy.units import Quantity, dimensionless_unscaled
from astropy.units.quantity_helper import converters_and_unit

from .._core.protocol import Adapter, Call, as_tuple, overrides_ufuncs
from .._core.tasks import Task
from .._functions.ufunc import UFUNCS
from .calls import through_temporaries
from .units import LEFT_TO_THE_LIBRARY, UNIT_POWERS, summarise


def serve(call: Call) -> Task[Any] | None:
    # A subclass, such as a magnitude or an angle, has rules of its own.
    has_subclass = any(overrides_ufuncs(x) and type(x) is not Quantity for x in call.inputs)
    if call.is_fused or call.name in LEFT_TO_THE_LIBRARY or overrides_ufuncs(call.where):
        return None
    if has_subclass and (call.numpy_ufunc or call.name == "round"):
        return None
    if call.outs:
        return through_temporaries(call)
    if call.name == "sincos":
        # Astropy knows the rules for an angle only by NumPy's ufuncs.
        sine, cosine = (call._replace(function=UFUNCS[name]).without_out().task() for name in ("sin", "cos"))
        return sine.then(lambda first: (first, cosine.run()))

    if call.numpy_ufunc:
        converters, unit = converters_and_unit(call.numpy_ufunc, "__call__", *call.inputs)
        values = [x.value if isinstance(x, Quantity) else x for x in call.inputs]
        inputs = [convert(x) if convert else x for x, convert in zip(values, converters, strict=True)]
    else:
        x, *parameters = call.inputs
        x = x if call.name in UNIT_POWERS else x.to(dimensionless_unscaled, copy=False)
        inputs, unit = [x.value, *parameters], x.unit ** UNIT_POWERS.get(call.name, 1)
    units = unit if isinstance(unit, tuple) else (unit,) * call.function._result_count

    def with_units(result: Any) -> Any:
        pairs = zip(as_tuple(result), units, strict=True)
        results = tuple(x if unit is None else Quantity(x, unit, dtype=None, copy=None) for x, unit in pairs)
        return results if type(result) is tuple else results[0]

    return call.with_inputs(inputs).task().then(with_units)


ADAPTER = Adapter(serve, summarise)
