"""Time the functions beside CuPy's own on a GPU. Where there is none, count what their kernels do on the simulator.

On a GPU each result is first compared with the CPU's bits, and it needs only NumPy and CuPy. The simulator needs what
the tests do.
"""

from __future__ import annotations

import argparse
import contextlib
import importlib
import sys
from functools import partial

import numpy as np

import fastmath as fm
from asv_bench.benchmarks import gpu
from fastmath._bench.calls import as_tuple, bind, takes_out

from . import simulated_report

CHECKED = 1 << 16


def table_row(name: str, dtype: str, count: int) -> str:
    cupy, ours, inputs = gpu.cupy_with_a_gpu(), getattr(fm, name), gpu.inputs_for(name, dtype, count)
    results = ours(*inputs)
    with np.errstate(all="ignore"), fm.options(backend="simd"):
        on_cpu = ours(*(x[-CHECKED:].get() for x in inputs))
    for result, expected in zip(as_tuple(results), as_tuple(on_cpu), strict=True):
        if not np.array_equal(result[-CHECKED:].get(), expected, equal_nan=True):
            sys.exit(f"{name} on {dtype} differs from the CPU's")
    out = results if takes_out(ours) else None
    seconds = gpu.device_seconds(bind(ours, inputs, out))
    bandwidth = sum(x.nbytes for x in (*inputs, *as_tuple(results))) / seconds
    copy_bandwidth = (
        2 * inputs[0].nbytes / gpu.device_seconds(partial(cupy.copyto, cupy.empty_like(inputs[0]), inputs[0]))
    )
    cells = [name, dtype, f"{seconds * 1e3:.3f}", f"{bandwidth / copy_bandwidth:.0%}", "", ""]
    with contextlib.suppress(LookupError):
        few = [x[:8] for x in inputs]
        launches = [gpu.launch_seconds(call) for call in (partial(ours, *few), gpu.cupys_call(name, few, None))]
        cells[4] = f"{gpu.device_seconds(gpu.cupys_call(name, inputs, out)) / seconds:.2f}"
        cells[5] = f"{launches[0] / launches[1]:.2f}"
    return f"| {' | '.join(cells)} |"


def has_a_gpu() -> bool:
    """It does not import CuPy itself, which must come after the simulator."""
    try:
        runtime = importlib.import_module("cupy_backends.cuda.api.runtime")
    except ImportError:
        sys.exit("this needs CuPy")
    with contextlib.suppress(runtime.CUDARuntimeError):
        return bool(runtime.getDeviceCount())
    return False


def main(parser: argparse.ArgumentParser, words: list[str]) -> None:
    parser.add_argument("functions", nargs="*", help="default: all")
    parser.add_argument("--size", type=int, default=28, help="log2 of the number of elements (default: %(default)s)")
    parser.add_argument("--simulate", action="store_true", help="use the simulator even if there is a GPU")
    arguments = parser.parse_args(words)
    if arguments.simulate or not has_a_gpu():
        return simulated_report.report(arguments.functions)
    if unknown := set(arguments.functions) - set(gpu.FUNCTIONS):
        parser.error(f"unknown functions: {', '.join(sorted(unknown))}")
    cupy = gpu.cupy_with_a_gpu()
    name = cupy.cuda.runtime.getDeviceProperties(cupy.cuda.runtime.getDevice())["name"].decode()
    print(f"{name}, CuPy {cupy.__version__}, 2^{arguments.size} elements.\n")
    print("| Function | dtype | ms | Share of a copy's bandwidth | Speed over CuPy's | Launch time over CuPy's |")
    print(f"|{' --- |' * 6}")
    for function in arguments.functions or gpu.FUNCTIONS:
        for dtype in gpu.FUNCTIONS[function]:
            print(table_row(function, dtype, 1 << arguments.size), flush=True)
