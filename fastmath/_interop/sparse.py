"""SciPy's sparse arrays and matrices. A result is sparse if it is zero wherever all the sparse inputs are."""

from __future__ import annotations

import functools
from collections.abc import Callable
from typing import Any

from scipy import sparse

from .._core.dtypes import FLOAT32
from .._core.errors import errstate
from .._core.own_numpy import np
from .._core.protocol import Adapter, Call, as_tuple, map_results
from .._core.tasks import Task
from .._functions.extremes import by_its_own_rules
from .calls import pointwise_results

_COMPRESSED = ("csr", "csc", "bsr")


def _model_of(x: Any) -> Any:
    return np.empty((0,) * x.ndim, x.dtype) if sparse.issparse(x) else x


def _has_own_rules(frozen: Any) -> bool:
    """A matrix's `*` and `**` are not element-wise, and no product or quotient looks at the zeros."""
    return any(
        step.is_operator
        and step.row.name in ("multiply", "divide", "power")
        and (step.row.name != "multiply" or not step.scalars or not np.isfinite(step.scalars[0]))
        for step in frozen.steps()
    )


def _with_sparse_inputs(call: Call, convert: Callable[[Any], Any]) -> Call:
    return call.with_inputs(convert(x) if sparse.issparse(x) else x for x in call.inputs)


def _without_duplicates(x: Any) -> Any:
    """Entries at one place stand for their sum, and f(a + b) is not f(a) + f(b)."""
    if not x.has_canonical_format:
        x = x.copy()
        x.sum_duplicates()
    return x


def _each_result(task: Task[Any], convert: Callable[[Any], Any]) -> Task[Any]:
    return task.then(functools.partial(map_results, convert))


def _on_compressed(call: Call, model: Any) -> Task[Any]:
    x = _without_duplicates(model)
    task = _with_sparse_inputs(call, lambda _: x.data).task()
    return _each_result(task, lambda data: type(x)((data, x.indices.copy(), x.indptr.copy()), shape=x.shape))


def _on_union(call: Call, model: Any) -> Task[Any]:
    """On the places where any sparse input has an entry."""
    entries = {i: _without_duplicates(x.tocoo()) for i, x in enumerate(call.inputs) if sparse.issparse(x)}
    places = {i: np.ravel_multi_index(x.coords, model.shape) for i, x in entries.items()}
    union = functools.reduce(np.union1d, places.values())
    coordinates = np.unravel_index(union, model.shape)
    inputs = [np.broadcast_to(x, model.shape)[coordinates] if type(x) is np.ndarray else x for x in call.inputs]
    for i, x in entries.items():
        if len(entries) == 1:
            inputs[i] = x.data
        else:
            inputs[i] = np.zeros(len(union), x.dtype)
            inputs[i][np.searchsorted(union, places[i])] = x.data
    kind = sparse.coo_array if isinstance(model, sparse.sparray) else sparse.coo_matrix
    task = call.with_inputs(inputs).task()
    return _each_result(task, lambda data: kind((data, coordinates), shape=model.shape).asformat(model.format))


def _in_float32(call: Call) -> Call:
    if call.name == "ldexp":  # whose exponent must stay an integer
        return call._replace(keywords=call.keywords | {"dtype": FLOAT32})
    return _with_sparse_inputs(call, lambda x: x.astype(FLOAT32))


def serve(call: Call) -> Task[Any] | None:
    if any(map(sparse.issparse, call.outs)):
        raise TypeError("out cannot be a sparse array: use the result that the function returns")
    if not call.is_fused:
        call = call.with_inputs(np.asarray(x) if type(x) in (list, tuple, range) else x for x in call.inputs)
    if not pointwise_results(call, _model_of, _has_own_rules):
        return None
    dense = functools.partial(call.converted, lambda x: x.toarray() if sparse.issparse(x) else x)
    models = [x for x in call.inputs if sparse.issparse(x)]
    others = [x for x in call.inputs if hasattr(x, "shape") and not sparse.issparse(x)]
    shape = np.broadcast_shapes(*(x.shape for x in (*models, *others)))
    has_subclass = any(not (type(x) is np.ndarray or isinstance(x, np.generic)) for x in others)
    if call.outs or call.where is not True or has_subclass or any(x.shape != shape for x in models):
        return dense().task()

    with errstate(all="ignore"):
        at_zero = as_tuple(_with_sparse_inputs(call, lambda x: np.zeros((), x.dtype)).run())
    if any(x.any() for x in at_zero):
        return dense().task()
    if any(x.dtype == np.float16 for x in at_zero):  # which SciPy cannot store
        call = _in_float32(call)
        models = [x for x in call.inputs if sparse.issparse(x)]
    is_alone = all(x is models[0] for x in models) and not any(x.ndim for x in others)
    return (_on_compressed if is_alone and models[0].format in _COMPRESSED else _on_union)(call, models[0])


def summarise(call: Call) -> Task[Any] | None:
    return by_its_own_rules(call.inputs[0], call.keywords) if call.name == "minmax" else None


ADAPTER = Adapter(serve, summarise)
