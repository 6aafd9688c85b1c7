"""The element-wise rows of the simulated GPU's scoreboard."""

from __future__ import annotations

from collections.abc import Iterator
from functools import partial
from typing import Any

import numpy as np

import fastmath as fm
from fastmath._bench.calls import array_count, timed_dtypes
from fastmath._bench.timing import typical_inputs
from fastmath._functions.ufunc import UFUNCS
from fastmath._table import OPERATIONS

from .simulated import Bench, Target, Work

_ELEMENTS = 1 << 14
_FLOATS = ["float16", "float32", "float64"]


def _formula(x: Any, y: Any) -> Any:
    return x * y + 1


def _broadcasts(cupy: Any) -> Iterator[Work]:
    for columns in (128, 127):
        matrix = cupy.asarray(np.ones((128, columns), np.float32))
        for name, shape in (("row", (columns,)), ("column", (128, 1))):
            call = partial(fm.add, matrix, cupy.asarray(np.ones(shape, np.float32)))
            yield Work(f"a matrix of {columns} columns plus a {name}", call, matrix.size)


def works(bench: Bench) -> Iterator[Work]:
    for name, row in OPERATIONS.items():
        function = UFUNCS[name] if row.scipy_loops else getattr(fm, name, None)
        if function is None:
            continue
        for dtype in timed_dtypes(row, _FLOATS):
            inputs = [bench.cupy.asarray(x) for x in typical_inputs(row, dtype, _ELEMENTS)[: array_count(row)]]
            yield Work(f"{name} {dtype}", partial(function, *inputs), _ELEMENTS)
    yield from _broadcasts(bench.cupy)


def targets(bench: Bench) -> Iterator[Target]:
    cupy = bench.cupy
    x, y, out = (cupy.asarray(np.ones((128, 128), np.float32)) for _ in range(3))
    row, column = (cupy.asarray(np.ones(shape, np.float32)) for shape in (128, (128, 1)))
    calls = {
        "`log(x)`": ("log", x),
        "`add(x, y, out)`": ("add", x, y, out),
        "`add(x, 1.0)`": ("add", x, 1.0),
        "`add(x, row)`": ("add", x, row),
        "`add(x, column)`": ("add", x, column),
    }
    for what, (name, *arguments) in calls.items():
        yield bench.host_time(
            what, partial(getattr(fm, name), *arguments), partial(getattr(cupy, name), *arguments), 1.5
        )
    yield bench.host_time(
        "an accelerated `x * y + 1`", partial(fm.accelerate(_formula), x, y), partial(_formula, x, y), 1
    )
    for work in _broadcasts(cupy):
        (launch,) = bench.launches(work.call)
        wide, divisions = launch.loads.by_width.get(16, 0) / work.elements, launch.integer_divisions
        found = f"{wide:g} bytes an element in such loads, {divisions} divisions"
        yield Target(work.label.capitalize(), "16-byte loads, no division", found, wide >= x.itemsize and not divisions)
