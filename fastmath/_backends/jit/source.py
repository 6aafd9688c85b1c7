"""A run of exact steps as a function in LLVM's IR, which `Run` in the runtime's executor.hpp describes."""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple

from ..._core.dtypes import DType
from .elements import VECTOR_BYTES, Elements, Lanes, element_type
from .ir import Module, Operand

#: Of each value in the table of scalars.
SCALAR_BYTES = 8


class Exact(NamedTuple):
    """A step whose result no instruction set can change."""

    #: A row's, or "cast".
    name: str
    inputs: tuple[int, ...]
    result: int


class Run(NamedTuple):
    """Values are a program's numbers."""

    steps: Sequence[Exact]
    arrays: Sequence[int]
    scalars: Sequence[int]
    results: Sequence[int]


def width_of(run: Run, dtypes: Sequence[DType], isa: str) -> int:
    """How many elements it takes at once: more vectors of them, the more its steps wait for each other."""
    depths = dict.fromkeys((*run.arrays, *run.scalars), 0)
    for step in run.steps:
        depths[step.result] = 1 + max(depths[value] for value in step.inputs)
    depth, widest = max(depths.values()), max(4, *(dtypes[value].itemsize for value in depths))
    return VECTOR_BYTES.get(isa, 16) // widest * (2 if len(run.steps) <= 16 else 4 if depth > len(run.steps) / 3 else 1)


def add_function(module: Module, name: str, run: Run, width: int, dtypes: Sequence[DType], isa: str) -> None:
    module.begin_function(f"i32 @{name}(ptr %arrays, ptr %scalars, i64 %count)")
    arrays = {value: module.load("ptr", "%arrays", 8 * i) for i, value in enumerate((*run.arrays, *run.results))}
    scalars = {value: module.offset("%scalars", i * SCALAR_BYTES) for i, value in enumerate(run.scalars)}
    applies: Operand = 1
    for exponent in dict.fromkeys(step.inputs[1] for step in run.steps if step.name == "power"):
        element = element_type(dtypes[exponent])
        is_two = module.value(f"fcmp oeq {element} {module.load(element, scalars[exponent])}, 2.0")
        applies = module.both(applies, is_two)
    last, loop, end = module.subtract("%count", width), module.new_block(), module.new_block()
    index = module.phi(loop, "i64", (0, module.block))
    module.branch(applies, loop, end)

    module.block, vectors, singles = loop, Elements(module, isa, width), Elements(module, isa, 1)
    known: dict[int, Lanes] = {}

    def place(value: int) -> Operand:
        return module.offset(arrays[value], module.multiply(index.name, dtypes[value].itemsize))

    for step in run.steps:
        for value in step.inputs:
            # A scalar is read again at each use, so that it takes no register.
            if value in scalars:
                known[value] = vectors.repeated(singles.load(scalars[value], dtypes[value]))
            elif value not in known:
                known[value] = vectors.load(place(value), dtypes[value])
        operands, dtype = [known[value] for value in step.inputs], dtypes[step.result]
        result = vectors.cast(operands[0], dtype) if step.name == "cast" else vectors.apply(step.name, *operands)
        known[step.result] = result
        if step.result in arrays:
            vectors.store(result, place(step.result))
    index.sources.append((module.least(module.add(index.name, width), last), loop))
    module.branch(module.compare("eq", index.name, last), end, loop)
    module.block = end
    module.do(f"ret i32 {module.select(applies, 1, 0, 'i32')}")
