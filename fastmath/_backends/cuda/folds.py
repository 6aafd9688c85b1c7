"""Reductions of a graph's one output. Each thread folds a share of one result's terms, and later rounds merge them."""

from __future__ import annotations

import functools
import math
import sys
from collections.abc import Sequence
from typing import Any

import numpy as np

from ..._dtypes import FLOAT64, DType
from ..._graph import Graph
from .kernels import declaration, elementwise_kernel
from .source import preamble, type_of

_ENOUGH_THREADS = 1 << 18
_MERGED_AT_ONCE = 64

# Neighbouring threads read neighbouring elements: one result's terms if those are adjacent, or else adjacent results'.
_BODY = """\
using Kind = {kind};
const i64 result = adjacent ? i / parts : i % results, part = adjacent ? i % parts : i / results;
Kind::Total total = Kind::start(), lost = 0;
for (i64 term = part; term < terms; term += parts) {{
  const ptrdiff_t at = adjacent ? result * terms + term : term * results + result;
  {add}
}}
if (parts == 1) {{
  as_stored<Kind::Element>(y[result]) = Kind::finish(total, lost, divisor);
}} else {{
  as_stored<Kind::Total>(totals[i]) = total;
  as_stored<Kind::Total>(losses[i]) = lost;
}}"""
_MERGE = """\
Kind::add(total, lost, as_stored<Kind::Total>(x0[at]));
  if constexpr (Kind::has_errors) lost += as_stored<Kind::Total>(x1[at]);"""
SCALARS = ("int64 results", "int64 terms", "int64 parts", "bool adjacent", "float64 divisor")


class Folder:
    """`name` is "sum", "min" or "max"."""

    def __init__(self, graph: Graph, name: str, are_arrays: tuple[bool, ...]) -> None:
        self._graph, self._name, self._are_arrays = graph, name, are_arrays
        self._dtype = graph.dtype(graph.outputs[0])
        self._total = FLOAT64 if name == "sum" and self._dtype.kind == "f" else self._dtype

    def _kernel(self, dtypes: Sequence[DType], are_arrays: Sequence[bool], add: str) -> Any:
        inputs = [declaration(f"x{i}", *pair, raw=True) for i, pair in enumerate(zip(dtypes, are_arrays, strict=True))]
        outputs = [f"raw {self._dtype.name} y", f"raw {self._total.name} totals", f"raw {self._total.name} losses"]
        body = _BODY.format(kind=f"{self._name.capitalize()}Of<{type_of(self._dtype)}>", add=add)
        return elementwise_kernel(self._name, [*inputs, *SCALARS], outputs, body, preamble(self._graph, "folds.hpp"))

    @functools.cached_property
    def first_round(self) -> Any:
        dtypes = [node.dtype for node in self._graph.nodes[: self._graph.input_count]]
        elements = "".join(
            f"as_stored<{type_of(dtype)}>(x{i}{'[at]' * self._are_arrays[i]}), " for i, dtype in enumerate(dtypes)
        )
        add = f"Kind::Element x;\n  element({elements}x);\n  Kind::add(total, lost, Kind::term(x));"
        return self._kernel(dtypes, self._are_arrays, add)

    @functools.cached_property
    def later_round(self) -> Any:
        return self._kernel([self._total] * 2, [True, True], _MERGE)

    def __call__(self, inputs: list[Any], shape: tuple[int, ...], axes: tuple[int, ...], divisor: int) -> Any:
        """The results in C order, as one dimension."""
        cupy = sys.modules["cupy"]
        kept = [axis for axis in range(len(shape)) if axis not in axes]
        terms, results = (math.prod(shape[axis] for axis in each) for each in (axes, kept))
        adjacent = len(shape) - 1 in axes
        order = [*kept, *sorted(axes)] if adjacent else [*sorted(axes), *kept]
        inputs = [
            cupy.broadcast_to(x, shape).transpose(order) if is_array else x
            for x, is_array in zip(inputs, self._are_arrays, strict=True)
        ]
        y, kernel = cupy.empty(results, self._dtype), self.first_round
        parts = max(1, min(_ENOUGH_THREADS // results, terms // 8))
        while True:
            states = [cupy.empty(results * parts if parts > 1 else 1, self._total) for _ in range(2)]
            sizes = (*map(np.int64, (results, terms, parts)), np.bool_(adjacent), np.float64(divisor))
            kernel(*inputs, *sizes, y, *states, size=results * parts)
            if parts == 1:
                return y
            kernel, inputs, terms, parts = self.later_round, states, parts, -(-parts // _MERGED_AT_ONCE)
