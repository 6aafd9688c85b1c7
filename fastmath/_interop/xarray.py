"""xarray's arrays and datasets, whatever kind of array they hold."""

from __future__ import annotations

from typing import Any

import numpy as np
import xarray

from .._dtypes import FLOAT64, DType
from .calls import Call, map_results

_LABELLED = (xarray.DataArray, xarray.Dataset, xarray.Variable)
_SCALARS = (int, float, np.number, type(None))


def _dtype_of(x: Any) -> DType | None:
    if isinstance(x, xarray.Dataset):
        return next(iter(x.dtypes.values()), FLOAT64)
    return x.dtype if isinstance(x, _LABELLED) else None


def _like(model: xarray.DataArray, data: Any, keeps_attributes: bool) -> xarray.DataArray:
    result = model.copy(deep=False, data=data)
    result.encoding = {}  # how the input was packed in its file does not suit the result
    if not keeps_attributes:
        result.attrs = {}
    return result


def serve(call: Call) -> Any:
    if call.name == "where":
        # NumPy's is no ufunc: it ignores labels.
        return call.converted(lambda x: np.asarray(x) if isinstance(x, _LABELLED) else x).run()
    result_count = call.pointwise_results(_dtype_of)
    if not result_count or any(isinstance(x, _LABELLED) for x in call.outs):
        return NotImplemented

    options = xarray.get_options()
    keeps_attributes = options["keep_attrs"] is not False
    arrays = [x for x in call.inputs if not isinstance(x, _SCALARS)]
    if len(arrays) == 1 and type(model := arrays[0]) is xarray.DataArray and not (call.outs or call.keywords):
        # There is nothing to align, and `apply_ufunc` takes as long as a hundred thousand logarithms.
        result = call.function(*(x.data if x is model else x for x in call.inputs))
        return map_results(lambda data: _like(model, data, keeps_attributes), result)

    return xarray.apply_ufunc(
        lambda *operands: call.with_inputs(operands[:-1]).with_where(operands[-1]).run(),
        *call.inputs,
        call.where,
        output_core_dims=((),) * result_count,
        join=options["arithmetic_join"],
        dataset_join=options["arithmetic_join"],
        dataset_fill_value=np.nan,
        keep_attrs=keeps_attributes,
        dask="allowed",
    )
