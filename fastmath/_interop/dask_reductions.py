"""Reductions of Dask's arrays: each node of their graph becomes a lazy array.

A chunk cannot be visited twice, so it hands on the state of the exact fold. Dask's own serve for integer sums.
"""

from __future__ import annotations

import functools
import math
from typing import Any

import dask.array as da

from .._core import settings
from .._core.dtypes import FLOAT64, DType, is_float
from .._core.errors import Unsupported, errstate
from .._core.own_numpy import np
from .._core.protocol import Call, as_tuple, library_of
from .._core.scalars import is_number
from .._core.tasks import Task
from .._executor.planning import shared_plan
from .._functions.ufunc import UFUNCS
from .._graph import promotion
from .._graph.folding import Folding
from .._graph.graph import Graph, needed_for
from .._graph.loop_graph import LoopGraph
from .._graph.nodes import Cast, Constant, Folded, Input, Map, Node, Reduce, Scan, View
from . import dask_extremes
from .dask import CallersOptions

#: A state is up to 200 words, so chunks are first joined until they give each about as many terms.
_LEAST_TERMS = 256


def _rounds(node: Node) -> bool:
    return isinstance(node, Folded) and node.folding.row.rounds and is_float(node.dtype)


def _plan(kind: type[Folded], folding: Folding, dtype: DType) -> Any:
    graph = LoopGraph([dtype])
    graph.fold(kind, folding, graph.inputs)
    return shared_plan(graph, settings.current().for_plans)


def _whole(options: CallersOptions, kind: type[Folded], folding: Folding, chunk: Any) -> Any:
    outputs: list[Any] = [None]
    with options.in_force():
        _plan(kind, folding, chunk.dtype).launch([np.asarray(chunk)], outputs, settings.current())
    return outputs[0][()]


def _states(options: CallersOptions, folding: Folding, chunk: Any, **_: Any) -> Any:
    with options.in_force():
        return _plan(Reduce, folding, chunk.dtype).exact_states([np.asarray(chunk)], settings.current())


def _merged(states: Any, axis: tuple[int, ...], keepdims: bool) -> Any:
    words = np.ascontiguousarray(states["words"].sum(axis, keepdims=keepdims))
    return words.view(states.dtype)[..., 0]


def _finished(options: CallersOptions, folding: Folding, term: DType, states: Any, axis: Any, keepdims: bool) -> Any:
    with options.in_force():
        return _plan(Reduce, folding, term).finish_exactly(_merged(states, axis, keepdims))[()]


def _with_long_chunks(x: da.Array, axes: tuple[int, ...]) -> da.Array:
    if math.isnan(x.size) or x.size == 0 or math.prod(x.chunksize[axis] for axis in axes) >= _LEAST_TERMS:
        return x
    chunks: dict[int, int | str] = dict.fromkeys(range(x.ndim), "auto")
    terms = 1
    for axis in reversed(axes):
        length = min(x.shape[axis], max(x.chunksize[axis], -(-_LEAST_TERMS // terms)))
        chunks[axis], terms = length, terms * length
    return x.rechunk(chunks)


def _reduced(x: da.Array, folding: Folding) -> Any:
    axes, options, kept = folding.axes(x.shape), CallersOptions.now(), folding._replace(keepdims=True)
    x, meta = _with_long_chunks(x, axes), np.empty((0,) * len(folding.result_shape(x.shape)), x.dtype)
    if all(x.numblocks[axis] == 1 for axis in axes):
        dropped = () if folding.keepdims else axes
        chunks = [(1,) if axis in axes else each for axis, each in enumerate(x.chunks) if axis not in dropped]
        whole = functools.partial(_whole, options, Reduce, folding)
        return x.map_blocks(whole, chunks=tuple(chunks), drop_axis=dropped, meta=meta, token=folding.row.name)
    first, last = functools.partial(_states, options, kept), functools.partial(_finished, options, kept, x.dtype)
    return da.reduction(x, first, last, axes, folding.keepdims, x.dtype, None, _merged, folding.row.name, meta=meta)


def _scanned(x: da.Array, folding: Folding) -> Any:
    """Across chunks, the sums so far are carried in float64."""
    (axis,), options = folding.axes(x.shape), CallersOptions.now()
    if x.numblocks[axis] == 1:
        return x.map_blocks(functools.partial(_whole, options, Scan, folding), meta=x._meta, token="cumsum")
    whole = functools.partial(_whole, options, Scan, folding._replace(to_odd=False))
    within = x.astype(FLOAT64).map_blocks(whole, meta=x._meta.astype(FLOAT64), token="cumsum")
    return da.reductions.cumreduction(_itself, np.add, 0, within, axis, FLOAT64).astype(x.dtype)


def _itself(chunk: Any, **_: Any) -> Any:
    return chunk


def _lazily(node: Node, operands: list[Any], warns: bool) -> Any:
    if isinstance(node, Map):
        with errstate(all=None if warns else "ignore"):
            return UFUNCS[node.row.name](*operands)
    (x,) = operands
    if isinstance(node, Cast):
        return node.dtype.type(x) if is_number(x) else x.astype(node.dtype)
    if isinstance(node, View):
        return node.viewing.function(x)
    assert isinstance(node, Folded)
    if _rounds(node):
        return (_scanned if isinstance(node, Scan) else _reduced)(x, node.folding)
    if dask_extremes.serves(x, node.folding):
        return dask_extremes.reduced(x, node.folding)
    return getattr(da, node.folding.row.name)(x, node.folding.axis, keepdims=node.folding.keepdims).astype(node.dtype)


def reduce(call: Call) -> Task[Any] | None:
    function: Any = call.function
    arrays = function._binding.arrays_in(*call.inputs, call.keywords)
    lazy = [x for x in arrays.values() if library_of(x) == "dask"]
    are_plain = all(type(x) is np.ndarray or is_number(x) or library_of(x) == "dask" for x in arrays.values())
    if not are_plain or call.keywords.get("out") is not None or any(type(x._meta) is not np.ndarray for x in lazy):
        return None
    graph = Graph()
    nodes = {name: graph.input(promotion.kind_of(x), np.ndim(x), name) for name, x in arrays.items()}
    try:
        results = function._binding.build(graph, nodes, call.keywords)
    except Unsupported:
        return None
    steps = needed_for(as_tuple(results))
    folds = [node for node in steps if isinstance(node, Folded)]
    if any(isinstance(node, Map) and node.name == "from_parts" for node in steps):
        return None
    if not all(_rounds(node) or (isinstance(node, Reduce) and node.folding.row.name != "minmax") for node in folds):
        return None
    if not any(_rounds(node) or (node.folding.row.name != "sum" and not node.folding.is_of_bools) for node in folds):
        return None

    def run() -> Any:
        values = {nodes[name]: x if is_number(x) else da.asarray(x) for name, x in arrays.items()}
        for node in steps:
            if isinstance(node, Constant):
                values[node] = node.value
            elif not isinstance(node, Input):
                values[node] = _lazily(node, [values[x] for x in node.operands], node in graph.reports)
        return tuple(values[x] for x in results) if type(results) is tuple else values[results]

    def explain() -> Any:
        return call.with_inputs([np.ones((1,) * lazy[0].ndim, lazy[0].dtype)])._replace(keywords={}).task().explain()

    return Task(run, explain)
