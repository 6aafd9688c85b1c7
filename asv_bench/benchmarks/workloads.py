"""What is timed. asv and tools/race.py both read this."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from fastmath._bench.timing import IN_CACHE, LARGE, typical_inputs
from fastmath._table import OPERATIONS

FLOATS = ("float32", "float64")


class Workload(NamedTuple):
    group: str
    name: str
    function: str
    inputs: Callable[[], list[Any]]
    #: Where the result goes: into "out", into a "new" array, or into a new one that is "kept" alive.
    result: str = "out"
    all_cores: bool = False
    #: Whether the only peer is NumPy.
    against_numpy: bool = False
    keywords: tuple[tuple[str, Any], ...] = ()
    options: tuple[tuple[str, Any], ...] = ()

    @property
    def label(self) -> str:
        return f"{self.group}: {self.name}"


def typical(function: str, dtype: str, count: int = IN_CACHE) -> Callable[[], list[Any]]:
    return partial(typical_inputs, OPERATIONS[function], dtype, count)


def _changed(inputs: Callable[[], list[Any]], change: Callable[[Any], Any]) -> Callable[[], list[Any]]:
    return lambda: [change(x) for x in inputs()]


def _half_special(x: Any) -> Any:
    random = np.random.default_rng(1)
    return np.where(random.random(x.size) < 0.5, x, random.choice([0, -1, np.nan], x.size)).astype(x.dtype)


def _in_cache() -> Iterator[Workload]:
    for function, row in OPERATIONS.items():
        for dtype in FLOATS if "f32" in row.dtypes else ():
            yield Workload("in cache", f"{function} {dtype}", function, typical(function, dtype))
    yield Workload("in cache", "log float16", "log", typical("log", "float16"))


def _large(function: str, name: str, inputs: Callable[[], list[Any]], **more: Any) -> Iterator[Workload]:
    for result in ("new", "out", "kept"):
        yield Workload("large", f"{name}, {result}", function, inputs, result, all_cores=True, **more)


def _logarithms() -> Iterator[Workload]:
    awkward = partial(Workload, "awkward", function="log", against_numpy=True)
    for dtype in FLOATS:
        x, twice = typical("log", dtype), typical("log", dtype, 2 * IN_CACHE)
        transposed = _changed(x, lambda x: x.reshape(256, 256).T)
        yield from _large("log", f"log {dtype}", typical("log", dtype, LARGE))
        yield awkward(f"log {dtype} x[::2]", inputs=_changed(twice, lambda x: x[::2]))
        yield awkward(f"log {dtype} transposed", inputs=transposed, result="new")
        yield awkward(f"log {dtype} transposed, out in C order", inputs=transposed)
        yield awkward(f"log {dtype} req=add", inputs=x, keywords=(("req", "add"),))
        yield awkward(f"log {dtype} half zero, negative or NaN", inputs=_changed(x, _half_special))
        yield Workload("8 elements", f"log {dtype}", "log", typical("log", dtype, 8), "new", against_numpy=True)
    yield awkward("log int32", inputs=_changed(typical("log", "int32"), lambda x: x + 1))


WORKLOADS = {workload.label: workload for source in (_in_cache, _logarithms) for workload in source()}
