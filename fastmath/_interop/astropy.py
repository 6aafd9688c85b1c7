"""Astropy's quantities."""

from __future__ import annotations

from typing import Any

from astropy.units import Quantity, dimensionless_unscaled
from astropy.units.quantity_helper import converters_and_unit

from .calls import Call, overrides_ufuncs
from .units import LEFT_TO_THE_LIBRARY, UNIT_POWERS


def serve(call: Call) -> Any:
    # A subclass, such as a magnitude or an angle, has rules of its own.
    has_subclass = any(overrides_ufuncs(x) and type(x) is not Quantity for x in call.inputs)
    if call.is_fused or call.name in LEFT_TO_THE_LIBRARY or overrides_ufuncs(call.where):
        return NotImplemented
    if has_subclass and (call.numpy_ufunc or call.name == "round"):
        return NotImplemented
    if call.outs:
        return call.run_through_temporary()

    if call.numpy_ufunc:
        converters, unit = converters_and_unit(call.numpy_ufunc, "__call__", *call.inputs)
        values = [x.value if isinstance(x, Quantity) else x for x in call.inputs]
        inputs = [convert(x) if convert else x for x, convert in zip(values, converters, strict=True)]
    else:
        x, *parameters = call.inputs
        x = x if call.name in UNIT_POWERS else x.to(dimensionless_unscaled, copy=False)
        inputs, unit = [x.value, *parameters], x.unit ** UNIT_POWERS.get(call.name, 1)
    result = call.with_inputs(inputs).run()
    return result if unit is None else Quantity(result, unit, dtype=None, copy=None)
