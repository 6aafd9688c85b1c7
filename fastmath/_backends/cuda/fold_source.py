"""The C++ through which a fold's kernel reads its arrays. `_kernels/folds/cuda/operands.hpp` has its parts."""

from __future__ import annotations

import sys
from collections.abc import Sequence
from typing import Any, Literal, NamedTuple, TypeAlias

from ..._core.cache import Cache, cached
from ..._core.dtypes import DType
from ..._graph.loop_graph import LoopGraph
from ..._graph.nodes import Map
from .kernels import OPTIONS
from .source import type_of

#: scalar   comes from the host
#: uniform  is an array with one value for all the terms of a result
#: packed   has each pack of terms in one aligned piece
#: strided  is any other. If packs are wider than 1, it has one value for each.
Access: TypeAlias = Literal["scalar", "uniform", "packed", "strided"]

#: A thread loads so many terms before it waits for the first. Each is a copy of the graph's code, which must compile.
_TERMS_IN_FLIGHT, _COSTLY_TERMS_IN_FLIGHT = 16, 4
_MOST_COST_OF_A_CHEAP_TERM = 6


class Form(NamedTuple):
    """All that a kernel's source depends on, apart from its graph."""

    #: For each operand. The outputs are last.
    accesses: tuple[Access, ...]
    #: How many axes number the results, and how many the terms, once those that can be are merged.
    kept: int = 1
    folded: int = 1
    #: How many consecutive terms are loaded at once.
    width: int = 1

    def narrowed(self) -> Form:
        """For the same arrays, a term at a time."""
        return self._replace(accesses=tuple(["strided" if x == "packed" else x for x in self.accesses]), width=1)

    @property
    def layout_type(self) -> str:
        return f"Layout<{self.kept}, {self.folded}, {len(self.accesses)}>"


@cached(Cache(512))
def raw_kernel(name: str, source: str) -> Any:
    """It compiles on first use."""
    return sys.modules["cupy"].RawKernel(source, f"fastmath_{name}", OPTIONS)


def parameters(form: Form, dtypes: Sequence[DType]) -> list[str]:
    """The declarations of the operands, which are x0, x1 and so on."""
    pairs = enumerate(zip(form.accesses, dtypes, strict=True))
    return [f"Stored<{type_of(dtype)}> x{i}" if access == "scalar" else f"char* x{i}" for i, (access, dtype) in pairs]


def row_of(form: Form, position: int, dtype: DType) -> str:
    """An operand's elements for one result, given the `layout` and that result's `indices`."""
    access, element, strides = form.accesses[position], type_of(dtype), f"layout.strides[{position}]"
    start = f"row_of(x{position}, {strides}, indices)"
    if access == "scalar":
        return f"Uniform<{element}>{{x{position}}}"
    if access == "uniform":
        return f"Uniform<{element}>{{*reinterpret_cast<Stored<{element}>*>({start})}}"
    return f"{access.title()}<{element}, {form.folded}>{{{start}, {strides}.folded}}"


def terms_struct(name: str, graph: LoopGraph, form: Form, element: str = "element") -> str:
    """A template over the types of the inputs' rows, and `{name}_of(lengths, rows...)`, which makes one."""
    types = [type_of(dtype) for dtype in graph.input_dtypes]
    cost = sum(node.row.cost for node in graph.nodes if isinstance(node, Map))
    in_flight = _TERMS_IN_FLIGHT if cost <= _MOST_COST_OF_A_CHEAP_TERM else _COSTLY_TERMS_IN_FLIGHT

    def each(pattern: str, separator: str = ", ") -> str:
        return separator.join(pattern.format(i=i, type=element_type) for i, element_type in enumerate(types))

    return f"""
template <{each("class Row{i}")}> struct {name} {{
  static constexpr int width = {form.width};
  static constexpr int packs_in_flight = {max(1, min(in_flight // form.width, 8 if form.width == 1 else 4))};
  template <int N> struct Loaded {{ {each("Pack<{type}, N> x{i};", " ")} }};
  Axes<{form.folded}> lengths;
  {each("Row{i} x{i};", " ")}

  template <int N> KERNEL Loaded<N> load(i64 term) const {{
    const auto at = indices_of(term, lengths);
    return {{{each("x{i}.template load<N>(at)")}}};
  }}

  template <int N, class... Term> static KERNEL void compute(const Loaded<N>& loaded, int k, Term&... terms) {{
    {element}({each("loaded.x{i}.elements[k]")}, terms...);
  }}
}};

template <class... Rows> KERNEL {name}<Rows...> {name}_of(Axes<{form.folded}> lengths, Rows... rows) {{
  return {{lengths, rows...}};
}}"""


def call_struct(graph: LoopGraph, form: Form) -> str:
    """`Call`, whose members are a kernel's parameters: the operands, the scratch memory, the job and the layout."""
    dtypes, count = operand_dtypes(graph), len(graph.input_dtypes)
    rows = [row_of(form, position, dtype) for position, dtype in enumerate(dtypes)]
    outputs = "".join(f"\n    if constexpr (Position == {i}) return {row};" for i, row in enumerate(rows[count:]))
    return f"""{terms_struct("Terms", graph, form)}

struct Numbers {{
  Job job;
  {form.layout_type} layout;
}};

struct Call {{
  static constexpr int output_count = {len(dtypes) - count};
  {"; ".join(parameters(form, dtypes))};
  char* scratch;
  Job job;
  {form.layout_type} layout;

  KERNEL auto terms(i64 result) const {{
    const auto indices = indices_of(result, layout.kept);
    return Terms_of(layout.folded, {", ".join(rows[:count])});
  }}

  template <int Position> KERNEL auto output(i64 result) const {{
    const auto indices = indices_of(result, layout.kept);{outputs}
  }}
}};"""


def operand_dtypes(graph: LoopGraph) -> list[DType]:
    """The inputs' and then the outputs'. A tally's table is neither."""
    assert graph.folding is not None
    return graph.input_dtypes + (graph.output_dtypes if graph.folding.row.result_codes else [])


def kind_of(graph: LoopGraph) -> str:
    """The type of its fold."""
    assert graph.folding is not None
    return f"{graph.folding.row.struct}<{', '.join(type_of(x.dtype) for x in graph.elements)}>"
