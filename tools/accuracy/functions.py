"""Find each function's worst error: over every float32 for one argument, and over aimed samples otherwise.

A wider float screens the results, and MPFR settles the worst of them. Where the results of consecutive floats
are all one value, or advance in step with their inputs, the error is a smooth curve and a few points settle it.
"""

from __future__ import annotations

import argparse
import sys
from concurrent.futures import ProcessPoolExecutor

import numpy as np

import fastmath as fm
from fastmath._bench.calls import FLOATS, timed_dtypes
from fastmath._bench.errors import absolute_floor, ulp_errors, wide_reference
from fastmath._functions.ufunc import UFUNCS
from fastmath._table import OPERATIONS, Operation

from .references import WIDE, exact_error
from .samples import CHUNK, aimed_inputs, every_float32
from .worst import PAGE, ROWS, Point, error_at, kept_points, record, rounded_up, spelt

SETTLED = 200
#: The points of a chunk, its ends among them, that stand for a smooth curve of error.
CURVE_POINTS = np.linspace(0, CHUNK - 1, 129).astype(int)
#: The screen's own error should stay far below this many ULP.
CLOSE_CALL = 0.01
#: Where it does not, because the formula magnifies it, MPFR alone also judges one sample in this many.
#: The special functions have no other screen than MPFR in float64, and take as few.
UNSCREENED_STEP = 20


def has_smooth_error(x: np.ndarray, result: np.ndarray) -> bool:
    """For consecutive float32 inputs."""
    x, result = x.view(np.uint32), result.view(np.uint32)
    rise = int(result[-1]) - int(result[0])
    if rise not in (0, CHUNK - 1):
        return False
    offsets = result - x if rise else result
    return bool(offsets.min() == offsets.max())


def screened_errors(row: Operation, inputs: list[np.ndarray], result: np.ndarray, floor: float) -> np.ndarray | None:
    """None if it is cheap to see that no error reaches `floor`."""
    x, (low, high) = inputs[0], row.domain
    if len(inputs) == 1 and not ((x >= low) & (x <= high)).any():
        return None if np.isnan(result).all() else np.where(np.isnan(result), 0, np.inf)
    if row.scipy_loops and result.dtype == np.float32:
        # Nothing else is quick enough. The float64 kernel has other polynomials, and is itself held to MPFR.
        reference = UFUNCS[row.name](*(each.astype(np.float64) for each in inputs))
    else:
        reference = wide_reference(row, inputs, result.dtype, WIDE)
    if result.dtype == np.float32:
        binade = (reference.view(np.uint64) & np.uint64(0x7FF << 52)).view(np.float64)
        if (np.abs(result - reference) < binade * (floor * 2.0**-23)).all():
            return None
    return ulp_errors(result, reference, absolute_floor(row, x))


def worst_unscreened(row: Operation, dtype: str, samples: int) -> tuple[float, Point]:
    inputs = aimed_inputs(row, dtype, samples)
    points = zip(*(x.tolist() for x in inputs), strict=True)
    results = UFUNCS[row.name](*inputs, *row.defaults)
    return max((exact_error(row, point, result), point) for point, result in zip(points, results, strict=True))


def worst(row: Operation, dtype: str, arguments: argparse.Namespace) -> tuple[float, Point]:
    function = UFUNCS[row.name]
    swept = dtype == "float32" and row.input_count == 1
    if swept:
        chunks = ([x] for x in every_float32(arguments.step))
    else:
        samples = arguments.samples // (UNSCREENED_STEP if row.scipy_loops and dtype == "float64" else 1)
        chunks = (aimed_inputs(row, dtype, CHUNK, seed) for seed in range(-(-samples // CHUNK)))
    candidates, most = [], 0.0
    for inputs in chunks:
        result = function(*inputs, *row.defaults)
        if swept and arguments.step == 1 and has_smooth_error(inputs[0], result):
            few = screened_errors(row, [inputs[0][CURVE_POINTS]], result[CURVE_POINTS], most - CLOSE_CALL)
            if few is None or few.max() < max(most, 0.5) - CLOSE_CALL:
                continue
        errors = screened_errors(row, inputs, result, most - CLOSE_CALL)
        if errors is not None and errors[at := errors.argmax()] >= most - CLOSE_CALL:
            most = max(most, min(errors[at], 4))
            candidates.append((errors[at], tuple(float(x[at]) for x in inputs), result[at]))
    finalists = sorted(candidates, key=lambda candidate: -candidate[0])[:SETTLED]
    settled = [(exact_error(row, point, result), point) for _, point, result in finalists]
    if not swept and any(abs(a[0] - b[0]) > CLOSE_CALL for a, b in zip(finalists, settled, strict=True)):
        settled.append(worst_unscreened(row, dtype, arguments.samples // UNSCREENED_STEP))
    return max(settled + [(error_at(row, dtype, point), point) for point in kept_points(row, dtype)])


def measure(job: tuple[str, str, argparse.Namespace]) -> tuple[float, Point]:
    name, dtype, arguments = job
    np.empty(1 << 21)  # once glibc has freed a block this large, it stops mapping fresh pages for each temporary
    with np.errstate(all="ignore"), fm.options(backend=arguments.backend, threads=1):
        return worst(OPERATIONS[name], dtype, arguments)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("functions", nargs="*", help="default: all that are not correctly rounded")
    parser.add_argument("--backend", default="simd")
    parser.add_argument("--samples", type=int, default=20_000_000, help="default: %(default)s")
    parser.add_argument("--step", type=int, default=1, help="try every step-th float32")
    parser.add_argument("--jobs", type=int, help="processes (default: one for each CPU)")
    parser.add_argument("--record", action="store_true", help=f"keep the worst inputs, and update docs/{PAGE.name}")
    arguments = parser.parse_args()
    if arguments.record and (arguments.backend != "simd" or arguments.step != 1 or arguments.samples < 10**7):
        parser.error("only a whole run on the simd backend is recorded")
    rows = [OPERATIONS[name] for name in arguments.functions] or ROWS
    cases = [(row.name, dtype) for row in rows for dtype in timed_dtypes(row) if dtype in FLOATS]
    found, failed = {}, []
    with ProcessPoolExecutor(arguments.jobs) as pool:
        results = pool.map(measure, [(*case, arguments) for case in cases])
        for (name, dtype), (error, point) in zip(cases, results, strict=True):
            print(f"{name} {dtype}: {rounded_up(error) if error < np.inf else error} ULP at {spelt(point)}", flush=True)
            found[name, dtype] = point
            failed += [f"{name} {dtype}"] * (error > OPERATIONS[name].bound(np.dtype(dtype).itemsize))
    if failed:
        sys.exit(f"over the bound: {', '.join(failed)}")
    if arguments.record:
        record(found)


if __name__ == "__main__":
    main()
