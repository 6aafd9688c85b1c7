"""Times one workload on several libraries.

Each library runs in a process of its own, because MKL stops threading once PyTorch is loaded. They take
turns, and those that wait are stopped so that their idle threads cannot spin. A peer other than NumPy that
is more than 1 ULP off on the timed input is shown with its error, and does not count as the fastest.
"""

from __future__ import annotations

import contextlib
import math
import multiprocessing
import os
import signal
import time
import timeit
from collections.abc import Callable, Iterator, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from multiprocessing.connection import Connection
from typing import Any

import numpy as np

from asv_bench.benchmarks.workloads import EVERYTHING, Workload
from fastmath._bench.calls import as_out, as_tuple
from fastmath._bench.timing import best_seconds

from . import checks, peers
from .results import Result

#: A peer that takes this many times as long as the fastest one is out of the running.
FAR_BEHIND = 3.0


def _seconds_keeping_results(call: Callable[[], Any]) -> float:
    kept = [call() for _ in range(8)]  # uses up whatever freed memory a library holds
    start = time.perf_counter()
    kept += [call() for _ in range(4)]
    return (time.perf_counter() - start) / 4


class Library:
    """It takes on one workload at a time."""

    def __init__(self, library: str) -> None:
        self.library = library

    def ask(self, method: str, *arguments: Any) -> Any:
        with np.errstate(all="ignore"):
            return getattr(self, method)(*arguments)

    def describe(self, label: str) -> tuple[tuple[int, ...], list[np.dtype], tuple[np.ndarray, ...], int, int]:
        """The results' shape, dtypes and right values, the count of elements and the bytes read and written."""
        work = EVERYTHING[label]
        inputs = work.inputs()
        models = as_tuple(
            peers.whole_or_in_parts("fastmath", work._replace(keywords=()), inputs, None, np.dtype(float))()
        )
        shape, dtypes = models[0].shape, [model.dtype for model in models]
        moved = sum(getattr(x, "nbytes", 0) for x in (*inputs, *models))
        return shape, dtypes, checks.expected(work, inputs, shape, dtypes[0]), np.broadcast(*inputs).size, moved

    def enter(self, label: str, shape: tuple[int, ...], dtypes: list[np.dtype]) -> list[np.ndarray] | None:
        """A sample of each result, or None if the library has no such function."""
        self.work, self.last_seconds = EVERYTHING[label], None
        out = as_out([np.zeros(shape, dtype) for dtype in dtypes]) if self.work.result == "out" else None
        try:
            self.call = peers.whole_or_in_parts(self.library, self.work, self.work.inputs(), out, dtypes[0])
        except LookupError:
            if self.library == "fastmath":
                raise
            return None
        results = [np.asarray(result) for result in as_tuple(self.call())]
        for result, dtype in zip(results, dtypes, strict=True):
            # Some peers' reductions give a Python number, or another width of index.
            if result.shape != shape or (result.dtype != dtype and not self.work.is_reduction):
                raise TypeError(f"its result is {result.dtype}{list(result.shape)}, not {dtype}{list(shape)}")
        return [checks.sample(x, shape).astype(dtype) for x, dtype in zip(results, dtypes, strict=True)]

    def seconds(self, budget: float) -> float:
        if self.work.result == "kept":
            # The first time, a virtual machine may have to get the pages from its host.
            return min(_seconds_keeping_results(self.call) for _ in range(2))
        if self.last_seconds is None or self.last_seconds > budget:
            # So long a call needs no warming up.
            self.last_seconds = timeit.timeit(self.call, number=1)
            if self.last_seconds > budget:
                return self.last_seconds
        self.last_seconds = best_seconds(self.call, budget)
        return self.last_seconds

    def leave(self) -> None:
        self.call = None

    def copy_seconds(self, moved: int) -> float:
        """To read and write this many bytes in all, by the better of one thread and one for each core."""
        source, cores = np.ones(moved // 2, np.uint8), len(os.sched_getaffinity(0))
        target = source.copy()
        parts = np.array_split(target, cores), np.array_split(source, cores)
        with ThreadPoolExecutor(cores) as pool:
            ways = lambda: np.copyto(target, source), lambda: list(pool.map(np.copyto, *parts))
            return min(best_seconds(way, 0.01 + moved * 3e-10) for way in ways[:cores])


def _serve(library: str, connection: Connection) -> None:
    timed = Library(library)
    while True:
        question = connection.recv()
        try:
            connection.send(timed.ask(*question))
        except Exception as error:
            connection.send(RuntimeError(f"{type(error).__name__}: {error}"))


class Runner:
    """A library in a process of its own."""

    def __init__(self, library: str, all_cores: bool) -> None:
        context, cpus = multiprocessing.get_context("spawn"), os.sched_getaffinity(0)
        self.connection, theirs = context.Pipe()
        for prefix in ("OMP", "MKL", "NUMEXPR", "NUMBA", "FASTMATH"):
            os.environ[f"{prefix}_NUM_THREADS"] = str(len(cpus) if all_cores else 1)
        os.sched_setaffinity(0, cpus if all_cores else {max(cpus)})  # JAX goes by nothing else
        self.process = context.Process(target=_serve, args=(library, theirs), daemon=True)
        self.process.start()
        os.sched_setaffinity(0, cpus)
        theirs.close()

    def ask(self, *question: Any) -> Any:
        os.kill(self.process.pid, signal.SIGCONT)
        self.connection.send(question)
        answer = self.connection.recv()
        os.kill(self.process.pid, signal.SIGSTOP)
        if isinstance(answer, Exception):
            raise answer
        return answer


@contextlib.contextmanager
def started(libraries: Sequence[str], all_cores: bool) -> Iterator[dict[str, Runner]]:
    runners = {library: Runner(library, all_cores) for library in libraries}
    try:
        yield runners
    finally:
        for runner in runners.values():
            runner.process.kill()
            runner.process.join()


def compare(work: Workload, runners: Mapping[str, Runner | Library], rounds: int, budget: float) -> Result:
    """Check each library's result, and then time them in turn, for `budget` seconds a round."""
    shape, dtypes, references, size, moved = runners["fastmath"].ask("describe", work.label)
    result = Result(work.label, size, moved, checks.bound(work), checks.peer_bound(work))
    for name, runner in runners.items():
        if name != "fastmath" and work.peers and name not in work.peers:
            continue
        try:
            values = runner.ask("enter", work.label, shape, dtypes)
        except RuntimeError as error:
            if name == "fastmath":
                raise
            result.failures[name] = str(error).partition("\n")[0]
            continue
        if values is not None:
            result.errors[name] = checks.worst_error(work, values, references)

    running = list(result.errors)
    for _ in range(math.ceil(rounds / 3) if work.result == "kept" else rounds):
        for name in running:
            result.seconds[name] = min(result.seconds.get(name, math.inf), runners[name].ask("seconds", budget))
        running = [name for name in running if result.seconds[name] < budget or not result.is_behind(name, FAR_BEHIND)]
    for runner in runners.values():
        runner.ask("leave")
    return result
