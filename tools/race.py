"""Race fastmath against the peers that are installed, and print a Markdown table.

Each library runs in a process of its own, because MKL stops threading once PyTorch is loaded. They take
turns, and those that wait are stopped so that their idle threads cannot spin. A peer other than NumPy that
is more than 1 ULP off on the timed input is shown with its error, and does not count as the fastest.
"""

from __future__ import annotations

import argparse
import multiprocessing
import os
import re
import signal
import sys
import time
from collections.abc import Callable
from multiprocessing.connection import Connection
from pathlib import Path
from typing import Any

sys.path.insert(0, str(Path(__file__).resolve().parent.parent / "asv_bench"))

import numpy as np
import peers
from benchmarks.workloads import WORKLOADS, Workload
from references import WIDE

from fastmath._bench.errors import ulp_errors, wide_reference
from fastmath._bench.timing import best_seconds
from fastmath._config import cpu_name
from fastmath._table import OPERATIONS

ROUNDS = 5
CHECKED = 1 << 16


def worst_error(work: Workload, inputs: list[Any], result: np.ndarray) -> float:
    sample = [np.ravel(x)[:CHECKED] if isinstance(x, np.ndarray) else x for x in inputs]
    result = np.ravel(result)[:CHECKED]
    if work.function in OPERATIONS and result.dtype.kind == "f":
        row = OPERATIONS[work.function]
        return float(ulp_errors(result, wide_reference(row, sample, result.dtype, WIDE), row.absolute_below).max())
    expected = getattr(np, work.function)(*sample)
    if result.dtype.kind != "f":
        return 0.0 if np.array_equal(result, expected) else np.inf
    return float(ulp_errors(result, expected.astype(np.longdouble)).max())


def prepare(library: str, work: Workload) -> tuple[Callable[[], Any], float, int]:
    inputs = work.inputs()
    model = peers.fastmath(work._replace(keywords=()), inputs, None, np.dtype(float))()
    out = np.zeros(model.shape, model.dtype) if work.result == "out" else None
    call = getattr(peers, library)(work, inputs, out, model.dtype)
    result = np.asarray(call())
    if result.dtype != model.dtype:
        raise LookupError(work.name)
    return call, worst_error(work, inputs, result), model.size


def seconds_keeping_results(call: Callable[[], Any]) -> float:
    kept = [call() for _ in range(8)]  # uses up whatever freed memory a library holds
    start = time.perf_counter()
    kept += [call() for _ in range(4)]
    return (time.perf_counter() - start) / 4


def serve(library: str, connection: Connection) -> None:
    np.seterr(all="ignore")
    while True:
        work = WORKLOADS[connection.recv()]
        try:
            call, error, size = prepare(library, work)
        except Exception:
            if library == "fastmath":
                raise
            connection.send(None)  # the peer has no such function, or not for this dtype
            continue
        connection.send(error)
        while connection.recv():
            budget = 0.1 if work.all_cores else 0.03
            seconds = seconds_keeping_results(call) if work.result == "kept" else best_seconds(call, budget)
            connection.send(seconds / size * 1e9)
        del call


class Runner:
    """A library's process."""

    def __init__(self, library: str, all_cores: bool) -> None:
        context, cpus = multiprocessing.get_context("spawn"), os.sched_getaffinity(0)
        self.connection, theirs = context.Pipe()
        for variable in ("OMP_NUM_THREADS", "MKL_NUM_THREADS", "NUMEXPR_NUM_THREADS", "NUMBA_NUM_THREADS"):
            os.environ[variable] = str(len(cpus) if all_cores else 1)
        os.sched_setaffinity(0, cpus if all_cores else {max(cpus)})  # JAX goes by nothing else
        self.process = context.Process(target=serve, args=(library, theirs), daemon=True)
        self.process.start()
        os.sched_setaffinity(0, cpus)
        theirs.close()

    def ask(self, message: object) -> Any:
        os.kill(self.process.pid, signal.SIGCONT)
        self.connection.send(message)
        answer = self.connection.recv()
        os.kill(self.process.pid, signal.SIGSTOP)
        return answer


def race(work: Workload, runners: dict[str, Runner]) -> str:
    entered = ["fastmath", "numpy"] if work.against_numpy else list(runners)
    errors = {name: error for name in entered if (error := runners[name].ask(work.label)) is not None}
    times = dict.fromkeys(errors, np.inf)
    for _ in range(ROUNDS):
        times = {name: min(best, runners[name].ask(True)) for name, best in times.items()}
    for name in times:
        runners[name].connection.send(False)

    counted = [name for name in times if name == "numpy" or (name != "fastmath" and errors[name] <= 1)]
    fastest = min(counted, key=times.__getitem__, default=None)
    ratio = f"**{times[fastest] / times['fastmath']:.2f}**" if fastest else ""
    cells = [
        "" if name not in times else f"{times[name]:.3g}" + (f" ({errors[name]:.2g} ULP)" if errors[name] > 1 else "")
        for name in runners
    ]
    return f"| {work.label} | {ratio} | {' | '.join(cells)} |"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("pattern", nargs="?", default="", help="a regular expression for the workloads' labels")
    parser.add_argument("--peers", nargs="+", help="default: all that are installed")
    arguments = parser.parse_args()
    libraries = ["fastmath", *(arguments.peers or peers.installed())]
    print(f"{cpu_name()}, {len(os.sched_getaffinity(0))} cores. Nanoseconds an element.\n")
    print(f"| Work | Ratio | {' | '.join(libraries)} |\n|{' --- |' * (len(libraries) + 2)}")
    for all_cores in (False, True):
        chosen = [w for w in WORKLOADS.values() if w.all_cores == all_cores and re.search(arguments.pattern, w.label)]
        runners = {library: Runner(library, all_cores) for library in libraries if chosen}
        try:
            for work in chosen:
                print(race(work, runners), flush=True)
        finally:
            for runner in runners.values():
                runner.process.kill()


if __name__ == "__main__":
    main()
