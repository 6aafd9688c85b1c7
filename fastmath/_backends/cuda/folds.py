"""The ElementwiseKernels of a fold, whose "elements" are the threads. Each folds a part of one result's terms."""

from __future__ import annotations

import functools
from collections.abc import Sequence
from typing import Any

from ..._core.once import once
from ..._core.settings import DEFAULTS, Settings
from ..._graph.rewrites import LoopGraph
from ..._table import Fold
from .. import simd
from .kernels import WIDEST_LOAD, declaration, elementwise_kernel
from .source import preamble, type_of

_MOST_COPIES_OF_WEIGHTS = 256
_MOST_SLOTS_IN_ALL_COPIES = 1 << 16

#: `terms` are those of a result in this round, and `term_count` those that it has in all.
SIZES = ("int64 results", "int64 terms", "int64 parts", "int64 term_count", "bool adjacent")
#: The rest of a FoldOptions.
OPTIONS = {"initial": "float64", "ddof": "float64", "to_odd": "bool", "about_zero": "bool", "is_strict": "bool"}

# Neighbouring threads read neighbouring elements: one result's terms if those are adjacent, or else adjacent results'.
# A scan's parts are runs of terms instead.
_BODY = """\
using Kind = {kind};
const i64 result = adjacent ? i / parts : i % results, part = adjacent ? i % parts : i / results;
const i64 run = (terms + parts - 1) / parts, end = {scans} && (part + 1) * run < terms ? (part + 1) * run : terms;
const i64 first = {scans} ? part * run : part, step = {scans} ? 1 : parts;
const auto place_of = [&](i64 k) -> ptrdiff_t {{ return adjacent ? result * terms + k : k * results + result; }};
{work}"""
_EACH_TERM = "for (i64 term = first; term < end; term += step)"
_EARLIER = "reinterpret_cast<const Fold::State*>(&as_stored<u64>(earlier[0]))"
_KEEP = "reinterpret_cast<Fold::State*>(&as_stored<u64>(states[0]))[i] = state;"


def table_shape(row: Fold, slots: int, term_count: int) -> tuple[int, int]:
    """How many copies of its totals a tally keeps, and how many totals apart."""
    most = _MOST_COPIES_OF_WEIGHTS if row.name == "weigh" else 1
    return max(1, min(most, min(term_count, _MOST_SLOTS_IN_ALL_COPIES) // slots)), slots


def _stretches(width: int) -> list[tuple[int, str]]:
    """A thread's terms, as packs of some width with their first, step and end. Those that fill no pack come last."""
    if width == 1:
        return [(1, "first, step, end")]
    return [(width, f"first, step, end / {width}"), (1, f"end / {width} * {width} + first, step, end")]


class FoldKernels:
    """Each takes its inputs, `SIZES`, `OPTIONS`, and then its outputs, of which the last marks the unsure results.

    A `width` above 1 needs adjacent terms in contiguous arrays, and each result's first term aligned to that many.
    The kernels of the `exact` fold skip every other result. All compile on first use.
    """

    def __init__(self, graph: LoopGraph, settings: Settings = DEFAULTS, exact: bool = False) -> None:
        assert graph.folding is not None
        self._graph, self._row, self._exact = graph, graph.folding.row, exact
        self._preamble = preamble(graph, settings)
        self.scans, self._terms = graph.outputs[0].form == "scan", [type_of(x.dtype) for x in graph.elements]
        self._results = [f"raw {dtype.name} y{i}" for i, dtype in enumerate(graph.output_dtypes)]
        # The CPU compiles the same structs.
        loops = simd.fold_loops(self._row, self._terms, self.scans, "scalar")
        self.state_size, self.takes_index = loops.exact_state_size if exact else loops.state_size, loops.takes_index
        self.exact = FoldKernels(graph, settings, exact=True) if loops.exact_state_size and not exact else None
        self.first_round = functools.cache(self._first_round)
        self.scan = functools.cache(self._scan)
        self.tally = functools.cache(self._tally)

    def width(self, are_arrays: tuple[bool, ...]) -> int:
        """How many adjacent terms a wide load takes."""
        arrays = [dtype for dtype, is_array in zip(self._graph.input_dtypes, are_arrays, strict=True) if is_array]
        return WIDEST_LOAD // max(dtype.itemsize for dtype in (*arrays, *(x.dtype for x in self._graph.elements)))

    def _first_round(self, are_arrays: tuple[bool, ...], width: int = 1) -> Any:
        """Its outputs are the results, which it gives if there is one part, and the states, which it gives if not."""
        add = "Fold::add_all<{}>(state, {}, options, [&](i64 term) {{ {} return p0; }});"
        lines = [add.format(count, terms, self._packs(are_arrays, count)) for count, terms in _stretches(width)]
        return self._round(self._reading(are_arrays)[0], "\n".join(lines))

    @once
    def later_round(self) -> Any:
        """The same, with the states of an earlier round as its terms."""
        return self._round(["raw uint64 earlier"], f"{_EACH_TERM} Fold::merge(state, {_EARLIER}[place_of(term)]);")

    def _scan(self, are_arrays: tuple[bool, ...]) -> Any:
        """Its last input is the states of a first round with the same parts."""
        inputs, read = self._reading(are_arrays)
        before = f"{_EARLIER}[adjacent ? result * parts + k : k * results + result]"
        work = f"for (i64 k = 0; k < part; k++) Fold::merge(state, {before});\n"
        work += f"{_EACH_TERM} {{ {read} Fold::add(state, t0); {self._storing('at')} }}"
        return self._folding([*inputs, "raw uint64 earlier"], self._results, work)

    def _tally(self, are_arrays: tuple[bool, ...], width: int = 1) -> Any:
        """Its last inputs are the parameters, the number of the table's copies, and the size of each.

        It has neither `OPTIONS` nor unsure results.
        """
        inputs, _ = self._reading(are_arrays)
        table = "&as_stored<Kind::Total>(y0[0]) + i % copies * copy_size"
        work = (
            f"IN_BLOCK u32 in_block[words_in_block];\nKind tally(&as_stored<u8>(parameters[0]), {table}, in_block);\n"
        )
        add = f"tally.add({', '.join(f'p{i}.elements[k]' for i in range(len(self._terms)))});"
        for count, terms in _stretches(width):
            work += f"{{ const i64 span[] = {{{terms}}}; for (i64 term = span[0]; term < span[2]; term += span[1]) {{\n"
            work += f"{self._packs(are_arrays, count)} UNROLLED for (int k = 0; k < {count}; k++) {add} }} }}\n"
        inputs += ["raw uint8 parameters", "int64 copies", "int64 copy_size"]
        return self._kernel([*inputs, *SIZES], self._results, work + "tally.finish();")

    def _reading(self, are_arrays: tuple[bool, ...]) -> tuple[list[str], str]:
        """The inputs' declarations, and the statements that compute the terms t0 and t1."""
        inputs = list(enumerate(zip(self._graph.input_dtypes, are_arrays, strict=True)))
        arguments = [f"as_stored<{type_of(dtype)}>(x{i}{'[at]' * is_array})" for i, (dtype, is_array) in inputs]
        arguments += [f"t{i}" for i in range(len(self._terms))]
        declared = "".join(f"{term} t{i}; " for i, term in enumerate(self._terms))
        read = f"const ptrdiff_t at = place_of(term); {declared}element({', '.join(arguments)});"
        return [declaration(f"x{i}", *pair, raw=True) for i, pair in inputs], read

    def _packs(self, are_arrays: tuple[bool, ...], width: int) -> str:
        """The statements that compute p0 and p1, which are the packs of terms whose number is `term`."""
        lines = [f"Pack<{term}, {width}> p{i};" for i, term in enumerate(self._terms)]
        if width == 1:
            copies = [f"p{i}.elements[0] = t{i};" for i in range(len(self._terms))]
            return " ".join([*lines, self._reading(are_arrays)[1], *copies])
        arguments = []
        for i, (name, is_array) in enumerate(zip(map(type_of, self._graph.input_dtypes), are_arrays, strict=True)):
            place = f"place_of(term * {width}) / {width}"
            lines += [f"const auto in{i} = Pack<{name}, {width}>::at(&as_stored<{name}>(x{i}[0]), {place});"] * is_array
            arguments.append(f"in{i}.elements[k]" if is_array else f"as_stored<{name}>(x{i})")
        arguments += [f"p{i}.elements[k]" for i in range(len(self._terms))]
        return " ".join([*lines, f"UNROLLED for (int k = 0; k < {width}; k++) element({', '.join(arguments)});"])

    def _storing(self, place: str) -> str:
        return " ".join(
            f"as_stored<{type_of(dtype)}>(y{i}[{place}]) = Fold::result<{i}>(state, options, is_unsure);"
            for i, dtype in enumerate(self._graph.output_dtypes)
        )

    def _round(self, inputs: list[str], add: str) -> Any:
        work = f"{add}\nif (parts == 1) {{ {self._storing('result')} }} else {_KEEP}"
        return self._folding(inputs, [*self._results, "raw uint64 states"], work)

    def _folding(self, inputs: list[str], outputs: Sequence[str], work: str) -> Any:
        lines = [
            f"using Fold = {'Exactly' if self._exact else 'Quickly'}<Kind>;",
            f"if ({'unsure[result]' if self._exact else 'true'}) {{",
            f"const FoldOptions options = {{{', '.join(OPTIONS)}, term_count}};",
            "Fold::State state = Fold::start();",
            "u8 is_unsure = 0;",
            work,
            "if (is_unsure) unsure[result] = 1;",
            "}",
        ]
        options = [f"{dtype} {name}" for name, dtype in OPTIONS.items()]
        return self._kernel([*inputs, *SIZES, *options], [*outputs, "raw uint8 unsure"], "\n".join(lines))

    def _kernel(self, inputs: list[str], outputs: Sequence[str], work: str) -> Any:
        kind = f"{self._row.struct}<{', '.join(self._terms)}>"
        body = _BODY.format(kind=kind, scans=str(self.scans).lower(), work=work)
        return elementwise_kernel(self._row.name + "_exactly" * self._exact, inputs, outputs, body, self._preamble)
