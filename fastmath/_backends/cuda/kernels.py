"""The two ElementwiseKernels of a graph: one for any strides, and one with wide loads for contiguous arrays."""

from __future__ import annotations

import sys
from collections.abc import Sequence
from typing import Any

import numpy as np

from ..._core.dtypes import DType, is_half
from ..._core.settings import DEFAULTS, Settings
from ..._graph.rewrites import LoopGraph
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
    """Both take the inputs, then the mask or the count, then the outputs. They compile on first use."""

    def __init__(self, graph: LoopGraph, name: str, settings: Settings = DEFAULTS) -> None:
        self._name, self._adds, self._preamble = name, graph.adds, preamble(graph, settings)
        self.input_dtypes, self.output_dtypes = graph.input_dtypes, graph.output_dtypes
        self._made: dict[tuple[Any, ...], Any] = {}

    def strided(self, are_arrays: tuple[bool, ...], masked: bool) -> Any:
        if (are_arrays, masked) not in self._made:
            inputs, outputs = self._declarations(are_arrays, raw=False)
            call = self._element(
                [f"as_stored<{type_of(dtype)}>(x{i})" for i, dtype in enumerate(self.input_dtypes)],
                [f"as_stored<{type_of(dtype)}>(y{i})" for i, dtype in enumerate(self.output_dtypes)],
            )
            inputs, body = ([*inputs, "bool chosen"], f"if (chosen) {call}") if masked else (inputs, call)
            self._made[are_arrays, masked] = elementwise_kernel(self._name, inputs, outputs, body, self._preamble)
        return self._made[are_arrays, masked]

    def wide(self, are_arrays: tuple[bool, ...]) -> tuple[Any, int]:
        """The kernel, and how many elements a thread takes. Each array must be aligned to that many."""
        if are_arrays not in self._made:
            array_dtypes = [dtype for dtype, is_array in zip(self.input_dtypes, are_arrays, strict=True) if is_array]
            width = WIDEST_LOAD // max(dtype.itemsize for dtype in array_dtypes + self.output_dtypes)
            inputs, outputs = self._declarations(are_arrays, raw=True)
            body = self._wide_body(are_arrays, width)
            kernel = elementwise_kernel(f"{self._name}_wide", [*inputs, "int64 count"], outputs, body, self._preamble)
            self._made[are_arrays] = kernel, width
        return self._made[are_arrays]  # type: ignore[no-any-return]

    def _declarations(self, are_arrays: tuple[bool, ...], raw: bool) -> tuple[list[str], list[str]]:
        return (
            [declaration(f"x{i}", dtype, are_arrays[i], raw) for i, dtype in enumerate(self.input_dtypes)],
            [declaration(f"y{i}", dtype, True, raw) for i, dtype in enumerate(self.output_dtypes)],
        )

    def _element(self, inputs: list[str], outputs: list[str]) -> str:
        return f"element({', '.join(inputs + outputs * (1 + self._adds))});"

    def _wide_body(self, are_arrays: tuple[bool, ...], width: int) -> str:
        inputs = {f"x{i}": type_of(dtype) for i, dtype in enumerate(self.input_dtypes)}
        outputs = {f"y{i}": type_of(dtype) for i, dtype in enumerate(self.output_dtypes)}
        arrays = {name: inputs[name] for name, is_array in zip(inputs, are_arrays, strict=True) if is_array} | outputs
        in_memory = {name: f"Pack<{element}, {width}>::at({name}_data, i)" for name, element in arrays.items()}

        def call(suffix: str) -> str:
            values = [name + suffix if name in arrays else f"as_stored<{inputs[name]}>({name})" for name in inputs]
            return self._element(values, [name + suffix for name in outputs])

        def pack(name: str) -> str:
            is_read = name in inputs or self._adds
            return (
                f"auto {name}_pack = {in_memory[name]};" if is_read else f"Pack<{arrays[name]}, {width}> {name}_pack;"
            )

        lines = [
            *(f"auto* const {name}_data = &as_stored<{element}>({name}[0]);" for name, element in arrays.items()),
            f"if ((i64(i) + 1) * {width} <= count) {{",
            *(f"  {pack(name)}" for name in arrays),
            f"  UNROLLED for (int k = 0; k < {width}; k++) {call('_pack.elements[k]')}",
            *(f"  {in_memory[name]} = {name}_pack;" for name in outputs),
            "} else {",
            f'  _Pragma("unroll 1") for (i64 k = i64(i) * {width}; k < count; k++) {call("_data[k]")}',
            "}",
        ]
        return "\n".join(lines)
