"""The reductions' and scans' rows of the simulated GPU's scoreboard."""

from __future__ import annotations

from collections.abc import Iterator
from functools import partial
from typing import Any

import numpy as np

import fastmath as fm

from .simulated import Bench, Target, Work

#: Enough for the tiles of a large scan. A thread of a larger sum takes more terms, and so fewer instructions for each.
_SHAPE = (2048, 2048)
_FLOATS = ("float32", "float64")
_OF_ALL_TERMS = ("sum", "mean", "var", "nanstd", "max", "argmax", "cumsum")
_THREADS_OF_AN_H100 = 132 * 1024


@fm.fuse
def _layer_norm(x: Any) -> Any:
    return (x - x.mean(-1, keepdims=True)) / np.sqrt(x.var(-1, keepdims=True) + 1e-5)


_OF_ROWS = {name: partial(getattr(fm, name), axis=-1) for name in ("softmax", "log_softmax", "logsumexp")}
_OF_ROWS["layer_norm"] = partial(_layer_norm)


def _normal(bench: Bench, shape: tuple[int, ...], dtype: str) -> Any:
    return bench.cupy.asarray(np.random.default_rng(0).normal(size=shape).astype(dtype))


def works(bench: Bench) -> Iterator[Work]:
    for dtype in _FLOATS:
        x, rows = _normal(bench, _SHAPE, dtype), _normal(bench, (64, 4096), dtype)
        for name in _OF_ALL_TERMS:
            yield Work(f"{name} {dtype}", partial(getattr(fm, name), x), x.size)
        for name in ("sum", "cumsum"):
            yield Work(f"{name} {dtype}, columns", partial(getattr(fm, name), x, 0), x.size)
        for name, function in _OF_ROWS.items():
            yield Work(f"{name} {dtype}", partial(function, rows), rows.size)


def targets(bench: Bench) -> Iterator[Target]:
    for dtype in _FLOATS:
        x = _normal(bench, (512, 512), dtype)
        for name in ("sum", "var"):
            ours, what = partial(getattr(fm, name), x), f"`{name}` of {dtype}"
            stacks = [launch.kernel.resources.stack_bytes for launch in bench.launches(ours)]
            found, is_met = f"{len(stacks)} launches, {max(stacks)} bytes", len(stacks) <= 3 and max(stacks) <= 256
            yield Target(what, "at most 3 launches and 256 bytes of stack", found, is_met)
            yield bench.host_time(what, ours, partial(getattr(bench.cupy, name), x), 3)
    for shape in ((1 << 26,), (8192, 8192)):
        with bench.simulator.skipping():
            launches = bench.launches(partial(fm.cumsum, bench.cupy.empty(shape, "float32"), -1))
        threads = min(launch.threads for launch in launches if not launch.name.endswith(("states", "exactly")))
        wanted = f"at least {_THREADS_OF_AN_H100:,} threads"
        yield Target(f"`cumsum` of shape {shape}", wanted, f"{threads:,}", threads >= _THREADS_OF_AN_H100)
    for name, function in _OF_ROWS.items():
        function(x := _normal(bench, (8, 4096), "float32"))
        reads = bench.bytes_loaded(x) / x.nbytes
        yield Target(f"Reads of its input by `{name}`", "1", f"{reads:g}", reads == 1)
