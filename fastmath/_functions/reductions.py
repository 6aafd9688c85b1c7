"""A reduction or a scan of one array, as a graph."""

from __future__ import annotations

import functools
from typing import Any

from .._core.dtypes import DType
from .._core.tasks import Task
from .._executor.schedule import Schedule
from .._graph.nodes import Graph
from .._table import Fold


@functools.lru_cache(maxsize=256)
def _schedule(row: Fold, scans: bool, dtype: DType, ndim: int, axis: Any, keepdims: bool, asked: Any) -> Schedule:
    graph = Graph()
    x = graph.input(dtype, ndim)
    results = [graph.scan(row, x, axis)] if scans else graph.reduce(row, x, axis, keepdims, asked)
    return Schedule(graph, results, len(results) > 1)


def fold(
    row: Fold, x: Any, axis: Any = None, keepdims: bool = False, dtype: Any = None, scans: bool = False
) -> Task[Any]:
    """For NumPy's or CuPy's array, and axes that are plain integers. Raises Unsupported if there is no loop."""
    schedule = _schedule(row, scans, x.dtype, x.ndim, axis, keepdims, dtype)
    state = [x, *schedule.graph.examples[1:]]
    return Task(lambda: schedule.run(state), lambda: schedule.explain(state))
