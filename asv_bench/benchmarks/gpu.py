"""The GPU's benchmarks, beside CuPy's own functions. asv skips them where there is no GPU."""

from __future__ import annotations

import importlib
import time
from collections.abc import Callable
from functools import partial
from typing import Any

import fastmath as fm
from fastmath._bench.calls import Call, array_count, as_tuple, bind_parts, takes_out, timed_dtypes
from fastmath._bench.timing import typical_inputs
from fastmath._table import OPERATIONS

LARGE = 1 << 28
DTYPES = ["float32", "float16"]
#: The dtypes that each is timed on.
FUNCTIONS = {name: timed_dtypes(row, DTYPES) for name, row in OPERATIONS.items() if hasattr(fm, name)}
_CUPYS_SPECIAL = {"erf": "erf", "sigmoid": "expit", "logsigmoid": "log_expit"}


def cupy_with_a_gpu() -> Any:
    try:
        cupy = importlib.import_module("cupy")
        if cupy.is_available():
            return cupy
    except (ImportError, RuntimeError):
        pass
    raise NotImplementedError("this needs CuPy and an NVIDIA GPU")


def inputs_for(name: str, dtype: str, count: int) -> list[Any]:
    cupy = cupy_with_a_gpu()
    row = OPERATIONS[name]
    pieces = typical_inputs(row, dtype, min(count, 1 << 20))[: array_count(row)]
    return [cupy.tile(cupy.asarray(x), count // x.size) for x in pieces]


def cupys_call(name: str, inputs: list[Any], out: Any) -> Call:
    """Raises LookupError if CuPy has neither the function nor its parts."""
    module = importlib.import_module("cupyx.scipy.special") if name in _CUPYS_SPECIAL else cupy_with_a_gpu()
    if not (function := getattr(module, _CUPYS_SPECIAL.get(name, name), None)):
        return bind_parts(OPERATIONS[name], lambda part, out: cupys_call(part, inputs, out), out)
    # By position, as CuPy's ufuncs take several.
    return partial(function, *inputs, *(as_tuple(out) if out is not None and takes_out(function) else ()))


def device_seconds(call: Callable[[], Any], repeats: int = 5) -> float:
    """The least time between two CUDA events around a call. A call is kept in flight, so its launch is not counted."""
    cuda, times = cupy_with_a_gpu().cuda, []
    for _ in range(repeats):
        start, end = cuda.Event(), cuda.Event()
        call()
        start.record()
        call()
        end.record()
        end.synchronize()
        times.append(cuda.get_elapsed_time(start, end) / 1000)
    return min(times)


def launch_seconds(call: Callable[[], Any], count: int = 200) -> float:
    """The host's time for a call on so few elements that the GPU keeps up."""
    times = []
    for _ in range(5):
        cupy_with_a_gpu().cuda.Device().synchronize()
        start = time.perf_counter()
        for _ in range(count):
            call()
        times.append((time.perf_counter() - start) / count)
    return min(times)


class Gpu:
    params = (DTYPES,)
    param_names = ("dtype",)
    unit = "seconds"

    def setup(self, dtype: str) -> None:
        cupy_with_a_gpu()

    def _large(self, name: str, dtype: str) -> float:
        inputs, function = inputs_for(name, dtype, LARGE), getattr(fm, name)
        return device_seconds(partial(function, *inputs, out=function(*inputs)))

    def track_add(self, dtype: str) -> float:
        return self._large("add", dtype)

    def track_log(self, dtype: str) -> float:
        return self._large("log", dtype)

    def track_exp(self, dtype: str) -> float:
        return self._large("exp", dtype)

    def track_sin(self, dtype: str) -> float:
        return self._large("sin", dtype)

    def track_launch(self, dtype: str) -> float:
        return launch_seconds(partial(fm.log, *inputs_for("log", dtype, 8)))
