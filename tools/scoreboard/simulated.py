"""What the tests' simulator can measure of a call on CuPy's arrays, with no GPU."""

from __future__ import annotations

import atexit
import importlib
import os
import shutil
import statistics
import sys
import tempfile
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any, NamedTuple, TypeAlias

Call: TypeAlias = Callable[[], Any]

_TURNS, _CALLS_IN_A_TURN = 200, 50


class Target(NamedTuple):
    """A row of the table of targets."""

    what: str
    wanted: str
    found: str
    is_met: bool


def _microseconds(call: Call) -> float:
    start = time.thread_time()
    for _ in range(_CALLS_IN_A_TURN):
        call()
    return 1e6 * (time.thread_time() - start) / _CALLS_IN_A_TURN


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
        """The thread's CPU time for a repeated call, which may be `most` times CuPy's. No kernel is executed.

        The two take short turns, and the ratio is the median of those, since a machine's speed drifts.
        """
        with self.simulator.timing_the_host():
            turns = [(_microseconds(ours), _microseconds(cupys)) for _ in range(_TURNS)]
        ratio = statistics.median(mine / theirs for mine, theirs in turns)
        found = f"{ratio:.2f} times CuPy's {statistics.median(theirs for _, theirs in turns):.1f} µs"
        return Target(f"Host time of {what}", f"at most {most:g} times CuPy's", found, ratio <= most)


class Work(NamedTuple):
    """A call whose kernels get a row each. Bytes and instructions are divided by its `elements`."""

    label: str
    call: Call
    elements: int
