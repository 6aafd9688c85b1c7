"""Intel MKL's vector math library. Importing this does not load it."""

from __future__ import annotations

import ctypes

from ..._table import Operation
from .. import Loop, simd
from . import library, loops


def address(symbol: str) -> int:
    return ctypes.cast(getattr(library.status().library, symbol), ctypes.c_void_p).value or 0


def function(operation: Operation, element: str, entry: int | None = None) -> loops.Function:
    """VML's function in the form that takes its mode with each call, or `entry` in its place."""
    prefix, size = {"f32": ("vms", 4), "f64": ("vmd", 8)}[element]
    return loops.Function(
        entry or address(f"{prefix}{operation.mkl}"),
        operation.input_count,
        size,
        address("MKL_Set_Num_Threads_Local"),
        address("vmlGetMode"),
        address("vmlSetMode"),
    )


def operation_loop(operation: Operation, element: str, isa: str) -> Loop:
    screen, mend = (simd.kernel_loop(operation, element, isa, variant).address for variant in ("_screen", "_mend"))
    return function(operation, element).loop(screen, mend, 2 * operation.cost)
