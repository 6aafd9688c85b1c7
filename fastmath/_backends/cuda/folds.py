"""The RawKernels of a graph that ends in a fold. Their code is in `_kernels/folds/cuda/`."""

from __future__ import annotations

from typing import Any, Literal, TypeAlias

from ..._core.settings import DEFAULTS, Settings
from ..._graph.loop_graph import LoopGraph
from ..._table import Fold
from .. import simd
from . import headers
from .fold_source import Form, call_struct, kind_of, operand_dtypes, parameters, raw_kernel
from .source import element_function, headers_of, type_of

#: As teams.hpp has it.
THREADS_IN_BLOCK = 256

_MOST_COPIES_OF_WEIGHTS = 256
_MOST_SLOTS_IN_ALL_COPIES = 1 << 16
#: A fold with a larger one needs more registers.
_MOST_BYTES_OF_A_SMALL_STATE = 64

Step: TypeAlias = Literal[
    "fold_parts",
    "merge_parts",
    "scan_states",
    "scan_parts",
    "scan_short_rows",
    "reduce_exactly",
    "sum_parts_exactly",
    "scan_exactly",
]

#: For each step's function: its header, and how many of its blocks must have the registers to run at once.
_STEPS: dict[Step, tuple[str, int]] = {
    "fold_parts": ("reductions.hpp", 3),
    "merge_parts": ("reductions.hpp", 1),
    "scan_states": ("scans.hpp", 1),
    "scan_parts": ("scans.hpp", 4),
    "scan_short_rows": ("scans.hpp", 4),
    "reduce_exactly": ("exact.hpp", 1),
    "sum_parts_exactly": ("exact.hpp", 1),
    "scan_exactly": ("exact.hpp", 1),
}


def table_shape(row: Fold, slots: int, term_count: int) -> tuple[int, int]:
    """How many copies of its totals a tally keeps, and how many totals apart."""
    most = _MOST_COPIES_OF_WEIGHTS if row.name == "weigh" else 1
    return max(1, min(most, min(term_count, _MOST_SLOTS_IN_ALL_COPIES) // slots)), slots


class FoldKernels:
    """Each takes the inputs, the outputs, scratch memory, and one struct of a `Job` and a `Layout`."""

    def __init__(self, graph: LoopGraph, settings: Settings = DEFAULTS) -> None:
        """Raises Unsupported if the graph holds a dtype that has no kernels."""
        assert graph.folding is not None
        self._graph, self._row = graph, graph.folding.row
        self._headers, self._element = headers_of(graph, settings), element_function(graph, settings)
        self.scans, self._terms = graph.scans, [type_of(x.dtype) for x in graph.elements]
        # The CPU compiles the same structs.
        loops = simd.fold_loops(self._row, self._terms, self.scans, "scalar")
        self.state_size, self.exact_state_size = loops.state_size, loops.exact_state_size
        self.takes_index = loops.takes_index

    def step(self, step: Step, form: Form) -> Any:
        header, blocks = _STEPS[step]
        blocks = min(blocks, 2) if self.state_size > _MOST_BYTES_OF_A_SMALL_STATE else blocks
        form = form if step == "fold_parts" else form.narrowed()
        bounds = f"__launch_bounds__({THREADS_IN_BLOCK}, {blocks})"
        return self._kernel(f"{self._row.name}_{step}", header, form, bounds, f"{step}<{kind_of(self._graph)}>(call);")

    def tally(self, form: Form) -> Any:
        """Its scratch memory is the table. It also takes the parameters, and the table's copies and their size."""
        more = ", const u8* parameters, u32 copies, i64 copy_size"
        tallying = f"Tallying<{', '.join([kind_of(self._graph), *self._terms])}>"
        work = f"{tallying}::run(call, parameters, scratch, copies, copy_size);"
        return self._kernel(self._row.name, "tally.hpp", form, "", work, more)

    def _kernel(self, name: str, header: str, form: Form, bounds: str, work: str, more: str = "") -> Any:
        operands = parameters(form, operand_dtypes(self._graph))
        source = f"""{headers.inlined([*self._headers, f"folds/cuda/{header}"])}
namespace fastmath {{
{self._element}
{call_struct(self._graph, form)}

extern "C" __global__ void {bounds} fastmath_{name}({", ".join(operands)}, char* scratch, Numbers numbers{more}) {{
  const Call call = {{{"".join(f"x{i}, " for i in range(len(operands)))}scratch, numbers.job, numbers.layout}};
  {work}
}}
}}  // namespace fastmath
"""
        return raw_kernel(name, source)
