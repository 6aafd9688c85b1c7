"""What the tests' simulator can measure of a call on CuPy's arrays, with no GPU."""

from __future__ import annotations

import atexit
import importlib
import math
import os
import shutil
import sys
import tempfile
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any, NamedTuple, TypeAlias

Call: TypeAlias = Callable[[], Any]

_TURNS, _CALLS_IN_A_TURN = 40, 50


class Target(NamedTuple):
    """A row of the table of targets."""

    what: str
    wanted: str
    found: str
    is_met: bool


class Bench:
    """The simulator with an empty cache of kernels. There can be one in a process, made before CuPy is imported."""

    def __init__(self) -> None:
        sys.path.append(str(Path(__file__).parents[2] / "tests"))
        package = importlib.import_module("support.simulator")
        self.simulator, self.bytes_loaded = package.install(), package.bytes_loaded
        os.environ["CUPY_CACHE_DIR"] = cache = tempfile.mkdtemp()
        atexit.register(shutil.rmtree, cache)
        self.cupy = package.import_cupy()
        #: By label, how long each `first_call` spent compiling.
        self.compile_seconds: dict[str, float] = {}

    def launches(self, call: Call) -> list[Any]:
        self.simulator.log.clear()
        call()
        return list(self.simulator.launches)

    def first_call(self, label: str, call: Call) -> list[Any]:
        """Its launches. Each new kernel is also compiled as it would be for an H100, to machine code, and timed."""
        compiler, seconds = self.cupy.cuda.compiler, []
        for_simulator = compiler._compile_using_nvrtc_no_warning

        def compile_twice(source: str, options: tuple[str, ...], *others: Any) -> Any:
            start = time.process_time()
            for_h100 = (*options, "-arch=sm_90", "--device-as-default-execution-space")
            compiler._NVRTCProgram(source, method="cubin").compile(for_h100)
            seconds.append(time.process_time() - start)
            return for_simulator(source, options, *others)

        compiler._compile_using_nvrtc_no_warning = compile_twice
        try:
            return self.launches(call)
        finally:
            compiler._compile_using_nvrtc_no_warning = for_simulator
            self.compile_seconds[label] = sum(seconds)

    def host_time(self, what: str, ours: Call, cupys: Call, most: float) -> Target:
        """The thread's least CPU time for a repeated call, which may be `most` times CuPy's. No kernel is executed."""
        best = [math.inf, math.inf]
        with self.simulator.timing_the_host():
            for _ in range(_TURNS):
                for side, call in enumerate((ours, cupys)):
                    start = time.thread_time()
                    for _ in range(_CALLS_IN_A_TURN):
                        call()
                    best[side] = min(best[side], 1e6 * (time.thread_time() - start) / _CALLS_IN_A_TURN)
        found = f"{best[0] / best[1]:.2f}: {best[0]:.1f} µs to {best[1]:.1f}"
        return Target(f"Host time of {what}", f"at most {most:g} times CuPy's", found, best[0] <= most * best[1])


class Work(NamedTuple):
    """A call whose kernels get a row each. Bytes and instructions are divided by its `elements`."""

    label: str
    call: Call
    elements: int
