"""The ElementwiseKernels of a fold, whose "elements" are the threads. Each folds a part of one result's terms."""

from __future__ import annotations

import functools
from collections.abc import Sequence
from typing import Any

from ..._graph.rewrites import LoopGraph
from ..._table import Fold
from .. import simd
from .kernels import declaration, elementwise_kernel
from .source import preamble, type_of

_MOST_COPIES_OF_WEIGHTS = 256
_MOST_SLOTS_IN_ALL_COPIES = 1 << 16

#: `terms` are those of a result in this round, and `term_count` those that it has in all.
SIZES = ("int64 results", "int64 terms", "int64 parts", "int64 term_count", "bool adjacent")

# Neighbouring threads read neighbouring elements: one result's terms if those are adjacent, or else adjacent results'.
# A scan's parts are runs of terms instead.
_BODY = """\
using Kind = {kind};
const i64 result = adjacent ? i / parts : i % results, part = adjacent ? i % parts : i / results;
const i64 run = (terms + parts - 1) / parts, end = {scans} && (part + 1) * run < terms ? (part + 1) * run : terms;
{begin}
for (i64 term = {scans} ? part * run : part; term < end; term += {scans} ? 1 : parts) {{
  const ptrdiff_t at = adjacent ? result * terms + term : term * results + result;
  {add}
}}
{finish}"""
_START = "Kind::State state = Kind::start();"
_ADD = "add_term<Kind>(state, t0, term);"
_EARLIER = "reinterpret_cast<const Kind::State*>(&as_stored<u64>(earlier[0]))"
_KEEP = "reinterpret_cast<Kind::State*>(&as_stored<u64>(states[0]))[i] = state;"


def table_shape(row: Fold, slots: int, term_count: int) -> tuple[int, int]:
    """How many copies of its totals a tally keeps, and how many totals apart."""
    most = _MOST_COPIES_OF_WEIGHTS if row.name == "weigh" else 1
    return max(1, min(most, min(term_count, _MOST_SLOTS_IN_ALL_COPIES) // slots)), slots


class FoldKernels:
    """Each takes its inputs, `SIZES`, and then its outputs. They compile on first use."""

    def __init__(self, graph: LoopGraph) -> None:
        assert graph.folding is not None
        self._graph, self._row, self._preamble = graph, graph.folding.row, preamble(graph)
        self.scans, self._terms = graph.outputs[0].form == "scan", [type_of(x.dtype) for x in graph.elements]
        self._results = [f"raw {dtype.name} y{i}" for i, dtype in enumerate(graph.output_dtypes)]
        # The CPU compiles the same struct.
        _, self.state_size, self.takes_index, _ = simd.fold_loops(self._row, self._terms, self.scans, "scalar")
        self.first_round = functools.cache(self._first_round)
        self.scan = functools.cache(self._scan)
        self.tally = functools.cache(self._tally)

    def _first_round(self, are_arrays: tuple[bool, ...]) -> Any:
        """Its outputs are the results, which it gives if there is one part, and the states, which it gives if not."""
        inputs, read = self._reading(are_arrays)
        return self._round(inputs, f"{read} {_ADD}")

    @functools.cached_property
    def later_round(self) -> Any:
        """The same, with the states of an earlier round as its terms."""
        return self._round(["raw uint64 earlier"], f"Kind::merge(state, {_EARLIER}[at]);")

    def _scan(self, are_arrays: tuple[bool, ...]) -> Any:
        """Its last input is the states of a first round with the same parts."""
        inputs, read = self._reading(are_arrays)
        before = f"{_EARLIER}[adjacent ? result * parts + k : k * results + result]"
        begin = f"{_START}\nfor (i64 k = 0; k < part; k++) Kind::merge(state, {before});"
        add = f"{read} {_ADD} {self._storing('at', 'term + 1')}"
        return self._kernel([*inputs, "raw uint64 earlier"], self._results, begin, add, "")

    def _tally(self, are_arrays: tuple[bool, ...]) -> Any:
        """Its last inputs are the parameters, the number of the table's copies, and the size of each."""
        inputs, read = self._reading(are_arrays)
        table = "&as_stored<Kind::Total>(y0[0]) + i % copies * copy_size"
        begin = f"IN_BLOCK u32 in_block[words_in_block];\nKind tally(&as_stored<u8>(parameters[0]), {table}, in_block);"
        add = f"{read} tally.add({', '.join(f't{i}' for i in range(len(self._terms)))});"
        inputs += ["raw uint8 parameters", "int64 copies", "int64 copy_size"]
        return self._kernel(inputs, self._results, begin, add, "tally.finish();")

    def _reading(self, are_arrays: tuple[bool, ...]) -> tuple[list[str], str]:
        """The inputs' declarations, and the statements that compute the terms t0 and t1."""
        inputs = list(enumerate(zip(self._graph.input_dtypes, are_arrays, strict=True)))
        arguments = [f"as_stored<{type_of(dtype)}>(x{i}{'[at]' * is_array})" for i, (dtype, is_array) in inputs]
        arguments += [f"t{i}" for i in range(len(self._terms))]
        declared = "".join(f"{term} t{i}; " for i, term in enumerate(self._terms))
        return [
            declaration(f"x{i}", *pair, raw=True) for i, pair in inputs
        ], f"{declared}element({', '.join(arguments)});"

    def _storing(self, place: str, count: str) -> str:
        stores = [
            f"as_stored<{type_of(dtype)}>(y{i}[{place}]) = result_at<{i}>(found);"
            for i, dtype in enumerate(self._graph.output_dtypes)
        ]
        return f"{{ const auto found = Kind::finish(state, {count}); {' '.join(stores)} }}"

    def _round(self, inputs: list[str], add: str) -> Any:
        finish = f"if (parts == 1) {self._storing('result', 'term_count')} else {_KEEP}"
        return self._kernel(inputs, [*self._results, "raw uint64 states"], _START, add, finish)

    def _kernel(self, inputs: list[str], outputs: Sequence[str], begin: str, add: str, finish: str) -> Any:
        kind = f"{self._row.struct}<{', '.join(self._terms)}>"
        body = _BODY.format(kind=kind, scans=str(self.scans).lower(), begin=begin, add=add, finish=finish)
        return elementwise_kernel(self._row.name, [*inputs, *SIZES], outputs, body, self._preamble)
