"""What is timed. asv and the scoreboard both read this."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from functools import cache, lru_cache, partial
from typing import Any, NamedTuple

import numpy as np

import fastmath as fm
from fastmath._bench.calls import FLOATS, array_count, operand_dtypes, takes_out, timed_dtypes
from fastmath._bench.timing import IN_CACHE, LARGE
from fastmath._table import OF_COMPLEX, OPERATIONS

from . import reductions
from .bodies import BODIES
from .expressions import EXPRESSIONS

SIZES = (8, 1 << 7, 1 << 10, 1 << 13, IN_CACHE, 1 << 18, 1 << 20, 1 << 22, LARGE, 1 << 26)

#: The peer that calls fastmath once for each result. It runs only where a workload names it.
PARTS = "parts"

#: The group that runs in cache under ``float32_accuracy="correct"``.
CORRECT = "correctly rounded"

Inputs = Callable[[], list[Any]]


class Workload(NamedTuple):
    group: str
    name: str
    #: One of fastmath's, a key of EXPRESSIONS or BODIES, or one of `reductions.NAMES`.
    function: str
    inputs: Inputs
    #: Where the result goes: into "out", into a "new" array, or into a new one that is "kept" alive.
    result: str = "out"
    all_cores: bool = False
    #: The only peers to time. By default, all.
    peers: tuple[str, ...] = ()
    keywords: tuple[tuple[str, Any], ...] = ()
    options: tuple[tuple[str, Any], ...] = ()
    #: For a reduction.
    axis: int | None = None

    @property
    def is_reduction(self) -> bool:
        return self.function in reductions.NAMES

    @property
    def label(self) -> str:
        return f"{self.group}: {self.name}"

    @property
    def is_first_call(self) -> bool:
        return self.group == "first call"


class Point(NamedTuple):
    """A place in the grid of every function at every size."""

    function: str
    dtype: str
    size: int
    all_cores: bool


def _drawn(interval: tuple[float, float], dtype: str, count: int, seed: int) -> Any:
    """Beyond IN_CACHE the values repeat, since drawing them would take longer than the timing."""
    random, drawn = np.random.default_rng(seed), min(count, IN_CACHE)
    values = random.random(drawn) > 0.5 if np.dtype(dtype).kind == "b" else random.uniform(*interval, drawn)
    return np.resize(values.astype(dtype), count)


_recently_drawn = lru_cache(maxsize=4)(_drawn)


def _of_dtypes(dtypes: Sequence[str], count: int, intervals: Sequence[tuple[float, float]]) -> Inputs:
    draw = _recently_drawn if count <= LARGE else _drawn
    return lambda: [draw(intervals[seed], dtype, count, seed) for seed, dtype in enumerate(dtypes)]


def uniform(dtype: str, count: int, *intervals: tuple[float, float]) -> Inputs:
    """An array for each interval, the same in every process."""
    return _of_dtypes([dtype] * len(intervals), count, intervals)


def typical(function: str, dtype: str, count: int = IN_CACHE) -> Inputs:
    if function in EXPRESSIONS:
        return uniform(dtype, count, *EXPRESSIONS[function].typical)
    if function == "round":
        return _followed_by(uniform(dtype, count, (-1000, 1000)), 2)
    row = OPERATIONS[function]
    return _of_dtypes(operand_dtypes(row, dtype)[: array_count(row)], count, row.typical)


def _followed_by(inputs: Inputs, *scalars: float) -> Inputs:
    return lambda: [*inputs(), *scalars]


def _changed(inputs: Inputs, change: Callable[[Any], Any]) -> Inputs:
    return lambda: [change(x) for x in inputs()]


def _half_special(x: Any) -> Any:
    random = np.random.default_rng(1)
    return np.where(random.random(x.size) < 0.5, x, random.choice([0, -1, np.nan], x.size)).astype(x.dtype)


def size_name(size: int) -> str:
    return str(size) if size < 100 else f"2^{size.bit_length() - 1}"


def function_named(name: str) -> Any:
    row = OPERATIONS.get(name)
    return getattr(fm.special, row.public_name) if row and row.scipy_loops else getattr(fm, name)


@cache
def _takes_out(function: str) -> bool:
    return takes_out(function_named(function))


def _at(point: Point) -> Workload:
    function, dtype, size, all_cores = point
    named = {(8, False): "8 elements", (IN_CACHE, False): "in cache", (LARGE, True): "large"}
    group = named.get((size, all_cores), f"{size_name(size)}, {'all cores' if all_cores else 'one thread'}")
    name = f"{function} {dtype}" + ", new" * (group == "large")
    work = Workload(group, name, function, typical(function, dtype, size), "new", all_cores)
    if function == "gelu_tanh":
        work = work._replace(function="gelu", keywords=(("approximate", "tanh"),))
    return work._replace(result="out") if 8 < size < LARGE and _takes_out(work.function) else work


def _large(group: str, name: str, function: str, inputs: Inputs, **more: Any) -> Iterator[Workload]:
    for result in ("new", "out", "kept"):
        yield Workload(group, f"{name}, {result}", function, inputs, result, all_cores=True, **more)


#: The dtypes that each is timed on. The private rows of `round`, `softmax` and `spacing` are reached through those.
FUNCTIONS = {
    **{
        name: timed_dtypes(row)
        for name, row in OPERATIONS.items()
        if row.public_name not in ("round", "exp_of_difference") and name != "strict_spacing"
    },
    "round": FLOATS,
}
#: Every function that is not correctly rounded, apart from the algebraic ones. A row that is made of others, or is
#: another's float64 alone, would count those twice.
TRANSCENDENTAL = tuple(
    name
    for name, row in OPERATIONS.items()
    if row.is_approximate and name not in ("cbrt", "rsqrt", "hypot", "softsign") and name in FUNCTIONS
    if not (row.parts or row.scipy_loops) and "f32" in row.dtypes
)


def _every_function() -> Iterator[Workload]:
    for size in (IN_CACHE, 8):
        for function, dtypes in FUNCTIONS.items():
            for dtype in dtypes:
                yield _at(Point(function, dtype, size, False))
    for function in ("log", "add", "subtract", "multiply", "divide", "round"):
        for dtype in FLOATS:
            yield from _large("large", f"{function} {dtype}", function, typical(function, dtype, LARGE))


def _against_parts() -> Iterator[Workload]:
    for function, row in OPERATIONS.items():
        for dtype in FUNCTIONS[function] if row.parts else ():
            name = f"{function} {dtype} against {' + '.join(row.parts)}"
            yield Workload("in cache", name, function, typical(function, dtype), peers=(PARTS,))


def _halves() -> Iterator[Workload]:
    for name, row in OPERATIONS.items():
        if row.has_half_loops and not row.promotes_like:
            yield Workload("in cache", f"{name} float16", name, typical(name, "float16"), peers=("numpy",))


def _correctly_rounded() -> Iterator[Workload]:
    options = (("float32_accuracy", "correct"),)
    for name, row in OPERATIONS.items():
        if row.correct and not row.scipy_loops:
            yield Workload(CORRECT, f"{name} float32", name, typical(name, "float32"), options=options)


def _logarithms() -> Iterator[Workload]:
    awkward = partial(Workload, "awkward", function="log", peers=("numpy",))
    for dtype in FLOATS:
        x, twice = typical("log", dtype), typical("log", dtype, 2 * IN_CACHE)
        transposed = _changed(x, lambda x: x.reshape(256, 256).T)
        yield awkward(f"log {dtype} x[::2]", inputs=_changed(twice, lambda x: x[::2]))
        yield awkward(f"log {dtype} transposed", inputs=transposed, result="new")
        yield awkward(f"log {dtype} transposed, out in C order", inputs=transposed)
        yield awkward(f"log {dtype} req=add", inputs=x, keywords=(("req", "add"),))
        yield awkward(f"log {dtype} half zero, negative or NaN", inputs=_changed(x, _half_special))
    yield awkward("log int32", inputs=_changed(typical("log", "int32"), lambda x: x + 1))


def _with_scalars() -> Iterator[Workload]:
    images = _changed(uniform("int32", 512 * 3 * 124 * 124, (0, 256)), lambda x: x.reshape(512, 3, 124, 124))
    for dtype in FLOATS:
        options = (("default_float", dtype),)
        yield from _large("large", f"int32 images + 2.0 to {dtype}", "add", _followed_by(images, 2.0), options=options)

    def in_cache(name: str, function: str, dtype: str, interval: tuple[float, float], *scalars: float) -> Workload:
        return Workload("in cache", name, function, _followed_by(uniform(dtype, IN_CACHE, interval), *scalars))

    yield in_cache("int32 % 7", "remainder", "int32", (-1e6, 1e6), 7)
    yield in_cache("float64 % 0.7", "remainder", "float64", (-1000, 1000), 0.7)
    yield in_cache("float64 // 0.7", "floor_divide", "float64", (-1000, 1000), 0.7)
    for dtype in FLOATS:
        yield in_cache(f"{dtype} ** 1.7", "power", dtype, (0.001, 100), 1.7)
        yield in_cache(f"clip {dtype} to [-5, 5]", "clip", dtype, (-10, 10), -5.0, 5.0)
        yield in_cache(f"exp {dtype} over [-200, 0]", "exp", dtype, (-200, 0))
        yield in_cache(f"sin {dtype} up to 1e5", "sin", dtype, (-1e5, 1e5))
        yield in_cache(f"round {dtype} to tens", "round", dtype, (-1000, 1000), -1)
        exact = in_cache(f"round {dtype} exact=True", "round", dtype, (-1000, 1000), 2)
        yield exact._replace(keywords=(("exact", True),), peers=("numpy",))


def _complex_inputs(function: str, dtype: str) -> list[Any]:
    part = np.dtype(dtype).char.lower()
    a, b, c, d = uniform(part, IN_CACHE, *[(-10, 10)] * 4)()
    z, w = a + 1j * b, c + 1j * d
    others = {"power": [z, 3], "where": [a > 0, z, w]}
    return others.get(function) or [z, w][: getattr(getattr(fm, function), "nin", 1)]


def _complex() -> Iterator[Workload]:
    for dtype in ("complex64", "complex128"):
        for name in (*(row.name for row in OF_COMPLEX.values() if row.public), "angle", "where", "sum", "mean"):
            result = "new" if name in ("angle", "where", "sum", "mean") else "out"
            inputs = partial(_complex_inputs, name, dtype)
            yield Workload("complex", f"{name} {dtype}", name, inputs, result, peers=("numpy",))


def _short_rows(dtype: str, width: int, other: str) -> list[Any]:
    a, b = typical("add", dtype, IN_CACHE // width * width)()
    return [a.reshape(-1, width), b[:width] if other == "row" else b[: b.size // width, None]]


def _broadcasts() -> Iterator[Workload]:
    for dtype in FLOATS:
        for width, other in ((3, "row"), (3, "column"), (16, "row"), (16, "column")):
            name = f"add {dtype} rows of {width} + a {other}"
            yield Workload("broadcast", name, "add", partial(_short_rows, dtype, width, other))


def _fused() -> Iterator[Workload]:
    for name in EXPRESSIONS:
        for dtype in FLOATS:
            yield Workload("fused", f"{name} {dtype}", name, typical(name, dtype, LARGE), "new", all_cores=True)
    for dtype in FLOATS:
        yield Workload("8 elements", f"fused kl {dtype}", "kl", typical("kl", dtype, 8), "new", peers=("numpy",))
    for name in ("kl", "haversine"):
        yield Workload("first call", f"fused {name}", name, typical(name, "float64", 8), "new", peers=("numba", "jax"))


def _formulas() -> Iterator[Workload]:
    for name, body in BODIES.items():
        for dtype in FLOATS:
            inputs, options = partial(body.inputs, dtype), (("jit", "always"),)
            yield Workload("formula", f"{name} {dtype}", name, inputs, "new", all_cores=True, options=options)


def _reduction(case: reductions.Case) -> Workload:
    name, is_large = f"{case.function} {case.dtype}, {case.place}", case.group not in ("in cache", "8 elements")
    return Workload(f"reduce {case.group}", name, case.function, case.inputs, "new", is_large, axis=case.axis)


REDUCTIONS = {work.label: work for work in map(_reduction, reductions.cases())}


def _some_reductions() -> Iterator[Workload]:
    places = ("float32, last axis", "float64, first axis", "float32, rows of 3", "8 elements: sum float64")
    return (work for label, work in REDUCTIONS.items() if any(place in label for place in places))


_SOURCES = (
    _every_function,
    _against_parts,
    _halves,
    _correctly_rounded,
    _logarithms,
    _with_scalars,
    _complex,
    _broadcasts,
    _fused,
    _formulas,
    _some_reductions,
)

#: What asv tracks.
WORKLOADS = {work.label: work for source in _SOURCES for work in source()}

#: Every function at every size. No library threads below 2^13 elements.
GRID = {
    point: _at(point)
    for all_cores in (False, True)
    for size in SIZES
    if size >= 1 << 13 or not all_cores
    for function, dtypes in FUNCTIONS.items()
    for point in (Point(function, dtype, size, all_cores) for dtype in dtypes)
}

EVERYTHING = {work.label: work for work in GRID.values()} | WORKLOADS | REDUCTIONS
