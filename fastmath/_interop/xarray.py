"""xarray's arrays and datasets, whatever kind of array they hold."""

from __future__ import annotations

import functools
from typing import Any

import xarray

from .._core.dtypes import is_device_array
from .._core.own_numpy import np
from .._core.protocol import Adapter, Call, library_of, map_results
from .._core.tasks import Task
from .calls import drops_labels, pointwise_results, spreads_gaps, with_quiet_operators

_LABELLED = (xarray.DataArray, xarray.Dataset, xarray.Variable)
_SCALARS = (int, float, np.number, type(None))


def _model_of(x: Any) -> Any:
    if isinstance(x, xarray.Dataset):
        return np.empty(0, next(iter(x.dtypes.values()), float))
    return np.empty((0,) * x.ndim, x.dtype) if isinstance(x, _LABELLED) else x


def _has_own_rules(call: Call, frozen: Any) -> bool:
    """Each step merges names, joins labels and orders dimensions anew, and `where` ignores both."""
    if drops_labels(frozen):
        return True
    labelled = {position: x for position, x in enumerate(call.inputs) if isinstance(x, _LABELLED)}
    first, *others = labelled.values()
    if any(getattr(x, "name", None) != getattr(first, "name", None) or not _same_attributes(x, first) for x in others):
        return True
    has_one_order = all([*x.dims] == [*first.dims] for x in others)
    if any(isinstance(x, np.ndarray) and x.ndim for x in call.inputs) and not has_one_order:
        return True
    if has_one_order and all(_same_labels(x, first) for x in others):
        return False
    if any([i for i in order if i in labelled] != [*labelled] for order in frozen.orders_of_use()):
        return True
    if xarray.get_options()["arithmetic_join"] not in ("inner", "exact"):
        return len(labelled) > 2 or not spreads_gaps(frozen)
    return any(step.row.name == "where" for step in frozen.steps())


def _same_attributes(a: Any, b: Any) -> bool:
    return a.attrs.keys() == b.attrs.keys() and all(
        np.array_equal(value, b.attrs[key]) for key, value in a.attrs.items()
    )


def _same_labels(a: Any, b: Any) -> bool:
    ours, theirs = getattr(a, "indexes", {}), getattr(b, "indexes", {})
    return all(ours[name].equals(theirs[name]) for name in ours if name in theirs)


def _task(call: Call) -> Task[Any]:
    is_lazy = any(library_of(x) for x in call.inputs)
    return call.task() if is_lazy else with_quiet_operators(call)


def _like(model: xarray.DataArray, data: Any, keeps_attributes: bool) -> xarray.DataArray:
    result = model.copy(deep=False, data=data)
    result.encoding = {}  # how the input was packed in its file does not suit the result
    if not keeps_attributes:
        result.attrs = {}
    return result


def serve(call: Call) -> Task[Any] | None:
    if call.name == "where":
        # NumPy's is no ufunc: it ignores labels.
        return call.converted(lambda x: np.asarray(x) if isinstance(x, _LABELLED) else x).task()
    if any(isinstance(x, _LABELLED) for x in call.outs):
        return None
    result_count = pointwise_results(call, _model_of, functools.partial(_has_own_rules, call))
    if not result_count:
        return None

    options = xarray.get_options()
    keeps_attributes = options["keep_attrs"] is not False
    arrays = [x for x in call.inputs if not isinstance(x, _SCALARS)]
    if len(arrays) == 1 and type(model := arrays[0]) is xarray.DataArray and not (call.outs or call.keywords):
        # There is nothing to align, and `apply_ufunc` takes as long as a hundred thousand logarithms.
        task = _task(call.with_inputs(x.data if x is model else x for x in call.inputs))
        return task.then(lambda result: map_results(lambda data: _like(model, data, keeps_attributes), result))

    run = functools.partial(
        xarray.apply_ufunc,
        lambda *operands: _task(call.with_inputs(operands[:-1]).with_where(operands[-1])).run(),
        *call.inputs,
        call.where,
        output_core_dims=((),) * result_count,
        join=options["arithmetic_join"],
        dataset_join=options["arithmetic_join"],
        dataset_fill_value=np.nan,
        keep_attrs=keeps_attributes,
        dask="allowed",
    )
    return Task(run, lambda: _task(_on_first_variables(call)).explain())


def _on_first_variables(call: Call) -> Call:
    """The call that `apply_ufunc` makes first."""
    operands = [next(iter(x.values())) if isinstance(x, xarray.Dataset) else x for x in (*call.inputs, call.where)]
    variables = {i: x for i, x in enumerate(operands) if isinstance(x, _LABELLED)}
    labelled = {i: x if isinstance(x, xarray.DataArray) else xarray.DataArray(x) for i, x in variables.items()}
    aligned = xarray.align(*labelled.values(), join=xarray.get_options()["arithmetic_join"])
    for position, x in zip(labelled, xarray.broadcast(*aligned), strict=True):
        operands[position] = x.data
    return call.with_inputs(operands[:-1]).with_where(operands[-1])


def _unlabelled(x: Any) -> Any:
    """What an array holds, if converting it would compute it or fail."""
    data = x.data if isinstance(x, (xarray.DataArray, xarray.Variable)) else None
    return data if library_of(data) == "dask" or is_device_array(data) else x


def summarise(call: Call) -> Task[Any] | None:
    inside = call.with_inputs(map(_unlabelled, call.inputs))
    return inside.task() if any(a is not b for a, b in zip(inside.inputs, call.inputs, strict=True)) else None


ADAPTER = Adapter(serve, summarise)
