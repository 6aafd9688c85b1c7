"""pandas' series, frames, indexes and nullable arrays. A result is what NumPy's ufunc would give with them."""

from __future__ import annotations

import functools
import sys
from collections.abc import Callable, Sequence
from typing import Any

import pandas as pd

from .._core.dtypes import FLOAT32, FLOAT64, DType, is_numeric
from .._core.errors import errstate
from .._core.own_numpy import np
from .._core.protocol import Adapter, Call, as_tuple, map_results
from .._core.tasks import Task, by_numpy, later
from .calls import COMPARISONS, OPERATORS, drops_labels, frozen, pointwise_results, spreads_gaps, with_quiet_operators

_LABELLED = (pd.Series, pd.DataFrame)
_PANDAS = (*_LABELLED, pd.Index, pd.api.extensions.ExtensionArray)
_NULLABLE = {"f": pd.arrays.FloatingArray, "i": pd.arrays.IntegerArray, "u": pd.arrays.IntegerArray}
_NULLABLE["b"] = pd.arrays.BooleanArray
_SCALARS = (int, float, complex, np.number, np.bool_, type(None))

_BITWISE = ("bitwise_and", "bitwise_or", "bitwise_xor")
#: pandas turns these into operators of its own: with three-valued logic, a label that one side lacks as False, and
#: an integer over zero as infinite.
_OWN_OPERATORS = (*_BITWISE, "divmod")
#: For these, pandas makes a frame one array of a common dtype, its scalars arrays, and an Arrow array's gaps NaN.
#: That shows in the values or the dtypes, so we take only arrays that need no converting.
_ON_CONVERTED_VALUES = (
    *("logical_and", "logical_or", "logical_xor", "logical_not", "invert", "left_shift", "right_shift"),
    *("fmin", "fmax", "fmod", "heaviside", "float_power", "logaddexp2"),
    *("signbit", "modf", "frexp", "ldexp", "nextafter"),
)


class _LeftToPandas(Exception):
    """The call is not plain arithmetic on numbers."""


def _stored_dtype(dtype: Any) -> DType | None:
    """None if the values are not numbers that fastmath can reach."""
    if isinstance(dtype, np.dtype):
        return dtype if is_numeric(dtype) else None
    if isinstance(dtype, pd.ArrowDtype) or dtype.construct_array_type() in _NULLABLE.values():
        return _stored_dtype(dtype.numpy_dtype)
    return None


def _dtype_of(x: Any) -> DType | None:
    if not isinstance(x, _PANDAS):
        return None
    dtype = _stored_dtype(next(iter(x.dtypes), FLOAT64) if isinstance(x, pd.DataFrame) else x.dtype)
    if dtype is None:
        raise _LeftToPandas
    return dtype


def _model_of(x: Any) -> Any:
    dtype = _dtype_of(x)
    return x if dtype is None else np.empty((0,) * x.ndim, dtype)


def _has_gaps(call: Call) -> bool:
    """Whether values can be missing in another way than as NaN: in a nullable array, or once labels are joined."""
    dtypes = [dtype for x in call.inputs if isinstance(x, _PANDAS) for dtype in (x.dtypes if x.ndim > 1 else [x.dtype])]
    return _is_misaligned(call) or not all(isinstance(dtype, np.dtype) for dtype in dtypes)


def _is_misaligned(call: Call) -> bool:
    labelled = [x for x in call.inputs if isinstance(x, _LABELLED)]
    model = max(labelled, key=lambda x: x.ndim, default=None)
    return not all(a.equals(b) for x in labelled for a, b in zip(model.axes[::-1], x.axes[::-1], strict=False))  # type: ignore[union-attr]


def _converts_for(name: str, call: Call) -> bool:
    arrays = (x for x in call.inputs if isinstance(x, _PANDAS))
    return name in _ON_CONVERTED_VALUES and any(x.ndim > 1 or not isinstance(x.dtype, np.dtype) for x in arrays)


def _has_own_labels_or_gaps(call: Call, trace: Any) -> bool:
    if any(isinstance(x, pd.Index) for x in call.inputs) or drops_labels(trace):
        return True
    if any(_converts_for(step.row.name, call) for step in trace.steps()):
        return True
    if not _has_gaps(call):
        return False
    labels = [axis for x in call.inputs if isinstance(x, _LABELLED) for axis in x.axes]
    is_joined_oddly = not all(axis.is_unique for axis in labels) or any(type(x) is np.ndarray for x in call.inputs)
    return not spreads_gaps(trace) or (is_joined_oddly and _is_misaligned(call))


def _has_own_arithmetic(trace: Any) -> bool:
    for row, is_operator, dtypes, arrays, scalars in trace.steps():
        keeps_dtype = all(dtype == dtypes[0] for dtype in arrays)
        if row.name in ("floor_divide", "remainder"):
            is_safe = dtypes[-1] == FLOAT64  # a division by zero gives that
        elif row.name in ("clip", "minimum", "maximum"):
            is_safe = len(arrays) == 1 and keeps_dtype and all(x == x for x in scalars) and scalars == sorted(scalars)
        elif row.name in _BITWISE:
            # An integer and a bool give a bool.
            is_safe = keeps_dtype and all(isinstance(x, (bool, np.bool_)) == (dtypes[0].kind == "b") for x in scalars)
        else:
            is_safe = row.name not in _OWN_OPERATORS
        # An operator takes one of NumPy's scalars for a Python number.
        is_widened = is_operator and not keeps_dtype and any(isinstance(x, np.generic) for x in scalars)
        if not is_safe or is_widened or np.float16 in dtypes:
            return True
    return False


def _aligned(call: Call) -> Call:
    """Labels are joined as by an operator. Beside a frame, a series stands for a row."""
    labelled = {position: x for position, x in enumerate(call.inputs) if isinstance(x, _LABELLED)}
    if len(labelled) < 2:
        return call
    first = max(labelled, key=lambda position: labelled[position].ndim)
    others = [position for position in labelled if position != first]
    # Each may add labels, which those before it then lack.
    for position in others + others[:-1]:
        model, x = labelled[first], labelled[position]
        if not all(a.equals(b) for a, b in zip(model.axes[::-1], x.axes[::-1], strict=False)):
            if call.name in COMPARISONS:
                raise _LeftToPandas
            labelled[first], labelled[position] = model.align(x, join="outer", axis=1 if x.ndim < model.ndim else None)
    return call.with_inputs(labelled.get(position, x) for position, x in enumerate(call.inputs))


def _check_for_own_rules(call: Call) -> None:
    """On plain operands."""
    if call.is_fused:
        trace = frozen(call, lambda x: x, _has_own_arithmetic)
        # pandas refuses to make an integer of a missing value.
        if not trace or any(source.kind == "f" and target.kind in "iu" for source, target in trace.casts()):
            raise _LeftToPandas
    elif call.name in ("floor_divide", "remainder"):
        if np.result_type(*call.inputs).kind in "biu" and not np.all(call.inputs[1]):
            raise _LeftToPandas  # an integer over zero is infinite
    elif call.name == "clip":
        # pandas ignores a NaN bound, swaps crossed ones, and keeps the dtype if it can.
        x, bounds = call.inputs[0], [bound for bound in call.inputs[1:] if bound is not None]
        if not all(isinstance(bound, _SCALARS) and bound == bound for bound in bounds):
            raise _LeftToPandas
        if bounds != sorted(bounds) or np.result_type(x, *bounds) != x.dtype or x.dtype.kind == "b":
            raise _LeftToPandas


def _each_result(task: Task[Any], convert: Callable[[Any], Any]) -> Task[Any]:
    return task.then(functools.partial(map_results, convert))


def _quiet() -> errstate:
    return errstate(all="ignore")


def _unrounded(call: Call) -> Task[Any]:
    return by_numpy("pandas does not round this dtype", call.inputs[0].copy)


def _on_plain(call: Call) -> Task[Any]:
    _check_for_own_rules(call)
    if call.name == "round" and call.inputs[0].dtype.kind == "b" and not call.outs:
        return _unrounded(call)
    # pandas turns these ufuncs into its own operators, which never warn.
    return call.task().within(_quiet) if call.name in OPERATORS and not call.keywords else with_quiet_operators(call)


def _nullable(values: Any, missing: Any, is_arrow: bool) -> Any:
    if values.dtype.kind not in _NULLABLE:
        return np.where(missing, np.nan, values)
    values = values.astype(FLOAT32) if values.dtype == np.float16 else values
    # pandas 2 lacks the option, and keeps NaN apart from NA.
    nan_is_missing = values.dtype.kind == "f" and not getattr(pd.options.future, "distinguish_nan_and_na", True)
    missing = missing | np.isnan(values) if nan_is_missing else missing.copy()
    if is_arrow:
        return pd.arrays.ArrowExtensionArray(sys.modules["pyarrow"].array(values, mask=missing))
    return _NULLABLE[values.dtype.kind](values, missing)


def _on_nullable(call: Call, gaps: dict[int, Any]) -> Task[Any]:
    """`gaps` says which elements are NA, for each input that is nullable."""
    if call.outs:
        raise _LeftToPandas
    missing = functools.reduce(np.logical_or, gaps.values())
    if call.name in OPERATORS:
        missing = functools.reduce(np.logical_or, (pd.isna(x) for x in call.inputs if type(x) is np.ndarray), missing)
    inputs, any_present = list(call.inputs), not missing.all()
    for position in gaps:
        # A gap repeats a value that is there, so that it can raise no warning of its own.
        x, dtype = inputs[position], inputs[position].dtype.numpy_dtype
        filler = dtype.type(x[missing.argmin()] if any_present else 1)
        inputs[position] = x.to_numpy(dtype=dtype, na_value=filler)
    task = _on_plain(call.with_inputs(inputs))
    if call.name == "power":
        # 1 ** NA and NA ** 0 are 1.
        for position, neutral in enumerate((1, 0)):
            missing = missing & ((inputs[position] != neutral) | gaps.get(position, False))
    is_arrow = any(isinstance(call.inputs[position].dtype, pd.ArrowDtype) for position in gaps)
    return _each_result(task if any_present else task.within(_quiet), lambda x: _nullable(x, missing, is_arrow))


def _on_column(call: Call) -> Task[Any]:
    """No input has two dimensions. The results have no labels."""
    inputs, gaps = list(call.inputs), {}
    for position, x in enumerate(inputs):
        if _dtype_of(x) is None:
            continue
        if isinstance(x.dtype, np.dtype):
            inputs[position] = x.to_numpy()
        else:
            inputs[position] = getattr(x, "array", x)
            gaps[position] = inputs[position].isna()
    return _on_nullable(call.with_inputs(inputs), gaps) if gaps else _on_plain(call.with_inputs(inputs))


def _column_of(x: Any, column: int, shape: tuple[int, int]) -> Any:
    if isinstance(x, pd.DataFrame):
        return x.iloc[:, column]
    return np.broadcast_to(x, shape)[:, column] if isinstance(x, np.ndarray) else x


def _on_frames(call: Call, model: pd.DataFrame) -> Task[Any]:
    rows = [x for x in call.inputs if isinstance(x, _PANDAS) and x.ndim == 1]
    if not model.shape[1] or not all(isinstance(x.dtype, np.dtype) and is_numeric(x.dtype) for x in rows):
        raise _LeftToPandas
    call = call.converted(lambda x: x.to_numpy() if any(x is row for row in rows) else x)
    dtypes = [set(x.dtypes) for x in call.inputs if isinstance(x, pd.DataFrame)]
    if all(len(each) == 1 and isinstance(dtype := each.pop(), np.dtype) and is_numeric(dtype) for each in dtypes):
        task = _on_plain(call.converted(lambda x: x.to_numpy() if isinstance(x, pd.DataFrame) else x))
        return _each_result(task, lambda x: model._constructor(x, index=model.index, columns=model.columns, copy=False))

    columns = []
    for column in range(model.shape[1]):
        part = call.converted(functools.partial(_column_of, column=column, shape=model.shape))
        if call.outs:
            raise _LeftToPandas
        is_skipped = call.name == "round" and _stored_dtype(part.inputs[0].dtype) is None
        columns.append(_unrounded(part) if is_skipped else _on_column(part))

    def run() -> Any:
        results = [column.run() for column in columns]
        frames = tuple(_frame_of(parts, model) for parts in zip(*map(as_tuple, results), strict=True))
        return frames if type(results[0]) is tuple else frames[0]

    return Task(run, columns[0].explain)


def _frame_of(columns: Sequence[Any], model: pd.DataFrame) -> Any:
    frame = model._constructor(dict(enumerate(columns)), index=model.index, copy=False)
    frame.columns = model.columns
    return frame


def _name_of_result(inputs: Sequence[Any], is_operator: bool) -> Any:
    """The name that all have. But a function of indexes that is no operator takes the first name that there is."""
    names = [x.name for x in inputs if isinstance(x, (pd.Series, pd.Index))]
    if not is_operator and not any(isinstance(x, pd.Series) for x in inputs):
        return next((name for name in names if name is not None), None)
    return names[0] if len(set(names)) == 1 else None


def _index_of(values: Any, name: Any) -> Any:
    return pd.Index(values.astype(FLOAT32) if values.dtype == np.float16 else values, name=name, copy=False)


def _on_labelled(call: Call) -> Task[Any]:
    for x in call.inputs:
        if not (
            isinstance(x, (*_PANDAS, *_SCALARS))
            or (call.is_fused and type(x) in (str, tuple))
            or (type(x) is np.ndarray and is_numeric(x.dtype))
        ):
            raise _LeftToPandas
    if call.name in _OWN_OPERATORS or _converts_for(call.name, call):
        raise _LeftToPandas
    if not pointwise_results(call, _model_of, functools.partial(_has_own_labels_or_gaps, call)):
        raise _LeftToPandas
    call = _aligned(call)
    ours = [x for x in call.inputs if isinstance(x, _PANDAS)]
    if not ours:
        return call.task()
    model = max(ours, key=lambda x: (x.ndim, isinstance(x, _LABELLED), isinstance(x, pd.Index)))
    shapes = {x.shape for x in call.inputs if hasattr(x, "shape")}
    if len(shapes) > 1 and np.broadcast_shapes(*shapes) != model.shape:
        raise _LeftToPandas

    name = _name_of_result(ours, call.name in OPERATORS)

    def labelled(x: Any) -> Any:
        if isinstance(model, pd.Series):
            x = model._constructor(x, index=model.index, name=name, copy=False)
        elif isinstance(model, pd.Index) and call.name not in COMPARISONS:
            x = _index_of(x, name)
        if isinstance(model, _LABELLED) and sum(isinstance(each, _LABELLED) for each in ours) == 1:
            x.__finalize__(model)
            if x.ndim == 1 and call.name in OPERATORS:
                x.name = name
        return x

    return _each_result(_on_frames(call, model) if isinstance(model, pd.DataFrame) else _on_column(call), labelled)


def _into(call: Call, out: Any) -> Task[Any]:
    """pandas may share the memory of `out` with other objects, so only it can write there."""

    def store(result: Any) -> Any:
        result = out + result if call.request == "add" else result
        chosen = slice(None) if call.where is True else np.broadcast_to(call.where, out.shape)
        out[chosen] = result if call.where is True or out.ndim == 2 else result[chosen]
        return out

    task = call.without_out().task()
    return Task(lambda: out, task.explain) if call.request == "null" else task.then(store)


def _is_on_one_float_series(call: Call) -> bool:
    """The commonest call has nothing to align or check, which takes as long as fifty thousand logarithms."""
    if len(call.inputs) > 1 or call.outs or call.keywords or call.is_fused:
        return False
    (x,) = call.inputs
    return type(x) is pd.Series and isinstance(dtype := x.dtype, np.dtype) and dtype.kind == "f"


def serve(call: Call) -> Task[Any] | None:
    if _is_on_one_float_series(call):
        (x,) = call.inputs
        task = later(call.function, x.values)
        return _each_result(task, lambda y: pd.Series(y, x.index, copy=False).__finalize__(x))
    if call.name == "where":
        # NumPy's is no ufunc: it ignores labels.
        return call.converted(lambda x: np.asarray(x) if isinstance(x, _PANDAS) else x).task()
    if isinstance(call.where, _PANDAS):
        call = call.with_where(np.asarray(call.where))
    if any(isinstance(x, _PANDAS) for x in call.outs):
        return _into(call, call.outs[0]) if len(call.outs) == 1 else None
    try:
        return _on_labelled(
            call.with_inputs(
                np.asarray(x) if type(x) in (list, tuple, range) and not call.is_fused else x for x in call.inputs
            )
        )
    except _LeftToPandas:
        return None


ADAPTER = Adapter(serve)
