"""The RawKernel of several folds and maps along the same rows, which it keeps in shared memory."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

from ..._core.dtypes import DType
from ..._core.settings import Settings
from ..._graph.loop_graph import LoopGraph
from . import headers
from .fold_source import Form, kind_of, parameters, raw_kernel, row_of, terms_struct
from .folds import THREADS_IN_BLOCK
from .source import element_function, headers_of, type_of


class RowStage(NamedTuple):
    """What would otherwise be a launch."""

    graph: LoopGraph
    #: For each input: the position of an operand of the kernel, or else that of an earlier stage and of its output.
    reads: tuple[int | tuple[int, int], ...]
    #: For each output: the position of the operand that it is stored in, if it is stored.
    writes: tuple[int | None, ...]
    #: Whether it has one element for each row, and not one for each term.
    is_per_row: bool


def _options(graph: LoopGraph, count: str) -> str:
    assert graph.folding is not None
    *values, _ = graph.folding.options(False).values()
    words = [str(x).lower() if isinstance(x, bool) else _float(float(x)) for x in values]
    return f"FoldOptions{{{', '.join(words)}, {count}}}"


def _float(x: float) -> str:
    return x.hex().replace("inf", "bit_cast<f64>(Format<f64>::infinity)")


def _statements(number: int, stage: RowStage, width: int) -> Iterator[str]:
    """The operands' rows are r0, r1 and so on. It declares y{number}_0 and so on, if it has a value for each row."""
    graph, terms = stage.graph, f"terms{number}"
    rows = [
        f"r{read}" if isinstance(read, int) else f"Uniform<{type_of(dtype)}>{{y{read[0]}_{read[1]}}}"
        for read, dtype in zip(stage.reads, graph.input_dtypes, strict=True)
    ]
    yield f"const auto {terms} = Terms{number}_of(layout.folded, {', '.join(rows)});"
    outputs = {f"y{number}_{i}": type_of(dtype) for i, dtype in enumerate(graph.output_dtypes)}
    stores = [(name, write) for name, write in zip(outputs, stage.writes, strict=True) if write is not None]
    if not (graph.folding or stage.is_per_row):
        yield "row.for_each_pack([&](int term) {"
        yield f"  const auto loaded = {terms}.load<{width}>(term);"
        yield from (f"  Pack<{element}, {width}> {name};" for name, element in outputs.items())
        elements = ", ".join(f"{name}.elements[k]" for name in outputs)
        yield f"  UNROLLED for (int k = 0; k < {width}; k++) {terms}.compute(loaded, k, {elements});"
        yield from (f"  r{write}.store({{term}}, {name});" for name, write in stores)
        yield "});"
        return
    yield from (f"Stored<{element}> {name};" for name, element in outputs.items())
    if graph.folding:
        method, count = ("fold_one", "1") if stage.is_per_row else ("fold", "layout.folded.of[0]")
        yield f"row.{method}<{kind_of(graph)}>({terms}, {_options(graph, count)}, {', '.join(outputs)});"
    else:
        yield f"{terms}.compute({terms}.load<1>(0), 0, {', '.join(outputs)});"
    yield from (f"if (row.length && team.rank == 0) r{write}.at({{0}}) = {name};" for name, write in stores)


def rows_kernel(
    stages: Sequence[RowStage], dtypes: Sequence[DType], form: Form, on_chip: Sequence[int], settings: Settings
) -> Any:
    """It takes the operands, whose `dtypes` these are, and one struct of a `RowsJob` and a `Layout`.

    The inputs `on_chip` are copied to shared memory first.
    """
    lines, bytes_before = [], 0
    for position, dtype in enumerate(dtypes):
        row = row_of(form, position, dtype)
        if position in on_chip:
            copy = f"Packed<{type_of(dtype)}, 1>{{row.place_of_copy(job, {bytes_before}, {dtype.itemsize})}}"
            lines += [f"const auto r{position} = {copy};", f"row.copy({row}, r{position});"]
            bytes_before += dtype.itemsize
        else:
            lines.append(f"const auto r{position} = {row};")
    lines += ["__syncthreads();", *(x for i, stage in enumerate(stages) for x in _statements(i, stage, form.width))]
    needed = dict.fromkeys(header for stage in stages for header in headers_of(stage.graph, settings))
    definitions = "\n".join(
        element_function(stage.graph, settings, f"element{i}")
        + terms_struct(f"Terms{i}", stage.graph, form, f"element{i}")
        for i, stage in enumerate(stages)
    )
    body = "\n  ".join(lines)
    source = f"""{headers.inlined([*needed, "folds/cuda/rows.hpp"])}
namespace fastmath {{
{definitions}

struct Numbers {{
  RowsJob job;
  {form.layout_type} layout;
}};

extern "C" __global__ void __launch_bounds__({THREADS_IN_BLOCK}, 2)
fastmath_rows({", ".join(parameters(form, dtypes))}, Numbers numbers) {{
  const RowsJob job = numbers.job;
  const auto layout = numbers.layout;
  const Row<{form.width}> row(job, layout.folded.of[0]);
  const Team& team = row.team;
  const auto indices = indices_of(lesser(team.result, job.rows - 1), layout.kept);
  {body}
}}
}}  // namespace fastmath
"""
    return raw_kernel("rows", source)
