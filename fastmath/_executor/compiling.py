"""Orders a program's steps so that the exact ones form long runs, and has those compiled."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

from .._backends import jit
from .._backends.jit import source
from .._backends.jit.code import Code
from .._backends.jit.ir import Module
from .._backends.jit.source import Exact, Run
from .fastmath_core import Program
from .lowering import Lowering

#: LLVM's time grows faster than a run's length.
LONGEST_RUN = 400


class Compiled(NamedTuple):
    #: None if nothing was compiled.
    program: Program | None
    remark: str
    #: How many steps were compiled, and how many there are.
    counts: tuple[int, int] | None = None


def compile_program(lowering: Lowering, program: Program, scalars: Mapping[int, Any]) -> Compiled:
    """`scalars` are the inputs that have one value, with those that they have now."""
    if obstacle := jit.obstacle():
        return Compiled(None, f"its steps run one by one, because {obstacle}")
    from .._backends.jit import llvm

    uniform, exact = set(scalars), {}
    for index, step in enumerate(lowering.steps):
        if uniform.issuperset(step.inputs):
            uniform.update(step.results)
        elif step.exact and (step.exact != "power" or scalars.get(step.inputs[1]) == 2):
            exact[index] = Exact(step.exact, tuple(step.inputs), step.results[0])
    order, spans = _ordered(lowering, exact)
    if not spans:
        return Compiled(None, "it has no run of exact steps to compile")

    last_use = {value: place for place, index in enumerate(order) for value in lowering.steps[index].inputs}
    last_use |= dict.fromkeys(lowering.elements, len(order))
    module, described = Module(), []
    for span in spans:
        steps = [exact[order[place]] for place in span]
        made = {step.result for step in steps}
        read = dict.fromkeys(value for step in steps for value in step.inputs if value not in made)
        results = [step.result for step in steps if last_use.get(step.result, -1) >= span.stop]
        run = Run(steps, [x for x in read if x not in uniform], [x for x in read if x in uniform], results)
        width = source.width_of(run, lowering.dtypes, lowering.isa)
        source.add_function(module, f"run{span.start}", run, width, lowering.dtypes, lowering.isa)
        described.append((span.start, span.stop, width, run.arrays, run.scalars, run.results))
    code = Code(llvm.compile_module(module.text(), lowering.isa))
    runs = [(code.addresses[f"run{each[0]}"], *each) for each in described]
    counts = sum(map(len, spans)), len(order)
    remark = f"{counts[0]} of its {counts[1]} steps are compiled, as {len(spans)} loop{'s' * (len(spans) > 1)}"
    return Compiled(program.with_runs(order, lowering.slots(order, spans), runs, code), remark, counts)


def _ordered(lowering: Lowering, exact: Mapping[int, Exact]) -> tuple[list[int], list[range]]:
    """The steps' indices, and the places of the runs among them. A step comes as early as its kind allows."""
    levels: dict[int, int] = {}
    by_level: dict[int, list[int]] = {}
    for index, step in enumerate(lowering.steps):
        level = max([levels.get(value, 0) for value in step.inputs], default=0)
        level += level % 2 != (index in exact)  # the odd levels are the exact steps'
        levels |= dict.fromkeys(step.results, level)
        by_level.setdefault(level, []).append(index)
    order: list[int] = []
    spans: list[range] = []
    for level, indices in sorted(by_level.items()):
        places = range(len(order), len(order) + len(indices))
        spans += _cut(places) if level % 2 else []
        order += indices
    return order, spans


def _cut(places: range) -> Sequence[range]:
    pieces = [places[start : start + LONGEST_RUN] for start in range(0, len(places), LONGEST_RUN)]
    return [piece for piece in pieces if len(piece) > 1]
