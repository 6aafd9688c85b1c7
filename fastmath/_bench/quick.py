"""`python -m fastmath bench`: speed and error beside NumPy's, in a few seconds."""

from __future__ import annotations

import functools
from collections.abc import Sequence

import numpy as np

from .._functions.config import cpu_name
from .._functions.explain import explain
from .._functions.ufunc import UFUNCS
from .._table import OPERATIONS, Operation
from .errors import ulp_errors, wide_reference
from .timing import IN_CACHE, best_seconds, typical_inputs

_TOTAL_SECONDS = 3.0
_CHECKED = 1 << 14
_ROW = "{:<14}{:<9}{:<14}{:>9}{:>9}{:>9}{:>11}{:>9}"


def comparable() -> list[str]:
    """The functions of floats that NumPy has too."""
    return [
        name
        for name, row in OPERATIONS.items()
        if row.public and row.promotes_like is None and "f32" in row.dtypes and row.signature in ("T->T", "TT->T")
    ]


@np.errstate(all="ignore")
def _row(operation: Operation, dtype: str, count: int, budget: float) -> str:
    inputs = typical_inputs(operation, dtype, count)
    out = np.empty_like(inputs[0])
    reference = wide_reference(operation, [x[:_CHECKED] for x in inputs], out.dtype)
    seconds, errors = [], []
    for function in (UFUNCS[operation.name], getattr(np, operation.name)):
        seconds.append(best_seconds(functools.partial(function, *inputs, out=out), budget))
        errors.append(f"{ulp_errors(out[:_CHECKED], reference, operation.absolute_below).max():.2f}")
    how = explain(UFUNCS[operation.name], *inputs, out=out)
    times = [f"{each / count * 1e9:.2f}" for each in seconds]
    backend = f"{how.isa or how.backend} x{how.threads}"
    return _ROW.format(operation.name, dtype, backend, *times, f"{seconds[1] / seconds[0]:.1f}x", *errors)


def run(names: Sequence[str], count: int = IN_CACHE) -> None:
    print(f"{cpu_name()}, NumPy {np.__version__}, {count:,} elements\n")
    print(_ROW.format("", "", "", "ns an", "element", "", "worst ULP", "seen"))
    print(_ROW.format("function", "dtype", "ran on", "fastmath", "NumPy", "ratio", "fastmath", "NumPy"))
    for name in names:
        for dtype in ("float32", "float64"):
            print(_row(OPERATIONS[name], dtype, count, min(0.1, _TOTAL_SECONDS / (4 * len(names)))), flush=True)
