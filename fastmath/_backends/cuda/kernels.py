"""The ElementwiseKernels of a graph: wide ones for dense outputs, and strided ones for any other and for a mask."""

from __future__ import annotations

import sys
from collections.abc import Sequence
from typing import Any

from ..._core.dtypes import DType, is_half
from ..._core.own_numpy import np
from ..._core.settings import DEFAULTS, Settings
from ..._graph.loop_graph import LoopGraph
from . import wide
from .source import preamble, type_of

#: Contraction would give other bits than the CPU's.
OPTIONS = ("--std=c++17", "--fmad=false")
WIDEST_LOAD = 16


def elementwise_kernel(name: str, inputs: Sequence[str], outputs: Sequence[str], body: str, source: str) -> Any:
    """`inputs` and `outputs` are CuPy's declarations. The body sees the names of the namespace fastmath."""
    return sys.modules["cupy"].ElementwiseKernel(
        ", ".join(inputs),
        ", ".join(outputs),
        f"using namespace fastmath;\n{body}",
        f"fastmath_{name}",
        preamble=source,
        options=OPTIONS,
        no_return=True,
    )


def scalar(value: Any, dtype: DType) -> np.generic:
    """A scalar as a kernel takes it: a half goes as its bits. Raises NumPy's error if an integer does not fit."""
    typed: np.generic = dtype.type(value)
    return typed.view(np.uint16) if dtype.itemsize == 2 and is_half(dtype) else typed


def declaration(name: str, dtype: DType, is_array: bool, raw: bool = False) -> str:
    if is_array:
        return f"{'raw ' * raw}{dtype.name} {name}"
    return f"{'uint16' if is_half(dtype) else dtype.name} {name}"


class Kernels:
    """Both take the inputs, then the mask or the layout's numbers, then the outputs. They compile on first use."""

    def __init__(self, graph: LoopGraph, name: str, settings: Settings = DEFAULTS) -> None:
        self._name, self._adds, self._preamble = name, graph.adds, preamble(graph, settings)
        self.input_dtypes, self.output_dtypes = graph.input_dtypes, graph.output_dtypes
        self._made: dict[tuple[Any, ...], Any] = {}

    def strided(self, are_arrays: tuple[bool, ...], masked: bool) -> Any:
        if (are_arrays, masked) not in self._made:
            inputs, outputs = self._declarations(are_arrays, raw=False)
            call = self._call([f"as_stored<{element}>({name})" for name, element in self._types().items()])
            inputs, body = ([*inputs, "bool chosen"], f"if (chosen) {call}") if masked else (inputs, call)
            self._made[are_arrays, masked] = elementwise_kernel(self._name, inputs, outputs, body, self._preamble)
        return self._made[are_arrays, masked]

    def width(self, are_arrays: tuple[bool, ...]) -> int:
        """How many elements a thread of a wide kernel takes."""
        array_dtypes = [dtype for dtype, is_array in zip(self.input_dtypes, are_arrays, strict=True) if is_array]
        return WIDEST_LOAD // max(dtype.itemsize for dtype in array_dtypes + self.output_dtypes)

    def wide(self, layout: wide.Layout) -> Any:
        if layout not in self._made:
            are_arrays = tuple([access != wide.SCALAR for access in layout.inputs])
            inputs, outputs = self._declarations(are_arrays, raw=True)
            body = wide.body(layout, self._types(), self.width(are_arrays), self._adds, self._call)
            name, inputs = f"{self._name}_wide", inputs + layout.numbers()
            self._made[layout] = elementwise_kernel(name, inputs, outputs, body, self._preamble)
        return self._made[layout]

    def _declarations(self, are_arrays: tuple[bool, ...], raw: bool) -> tuple[list[str], list[str]]:
        return (
            [declaration(f"x{i}", dtype, are_arrays[i], raw) for i, dtype in enumerate(self.input_dtypes)],
            [declaration(f"y{i}", dtype, True, raw) for i, dtype in enumerate(self.output_dtypes)],
        )

    def _types(self) -> dict[str, str]:
        """By the name of each input and output."""
        inputs = {f"x{i}": type_of(dtype) for i, dtype in enumerate(self.input_dtypes)}
        return inputs | {f"y{i}": type_of(dtype) for i, dtype in enumerate(self.output_dtypes)}

    def _call(self, elements: list[str]) -> str:
        """The statement that computes the outputs' elements, which follow the inputs'."""
        totals = elements[len(self.input_dtypes) :] if self._adds else []
        return f"element({', '.join(elements + totals)});"
