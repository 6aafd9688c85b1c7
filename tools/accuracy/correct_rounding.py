"""Prove `float32_accuracy="correct"`, by trying every float32 on every instruction set that this CPU has.

The function's float64 kernel screens the results, with a margin of a hundred times its bound. MPFR settles each input
that it leaves in doubt. The hardest of those are kept for the tests.
"""

from __future__ import annotations

import argparse
import json
import sys
from collections.abc import Iterable, Sequence
from concurrent.futures import ProcessPoolExecutor
from typing import NamedTuple

import numpy as np

import fastmath as fm
from fastmath._backends import simd
from fastmath._functions.ufunc import UFUNCS
from fastmath._table import OPERATIONS, Operation

from .. import ROOT
from .references import nearest
from .samples import every_float32

HARDEST = ROOT / "tests" / "kernels" / "hardest_to_round.json"
KEPT = 24
MARGIN = 2.0**-45


class Findings(NamedTuple):
    #: The inputs that MPFR settled, each after its result's distance from a midpoint, in ULP.
    close_calls: list[tuple[float, float]]
    #: An instruction set and an input, for each of the first wrong results.
    wrong: list[tuple[str, float]]


def _differing(a: np.ndarray, b: np.ndarray) -> np.ndarray:
    differ = a.view(np.uint32) != b.view(np.uint32)
    return np.flatnonzero(differ & ~(np.isnan(a) & np.isnan(b)) if differ.any() else ())


def check(row: Operation, chunks: Iterable[np.ndarray], isas: Sequence[str]) -> Findings:
    function, found = UFUNCS[row.name], Findings([], [])
    on_each = {isa: fm.options(isa=isa, float32_accuracy="correct") for isa in isas}
    with np.errstate(all="ignore"), fm.options(backend="simd", threads=1):
        for x in chunks:
            wide = function(x.astype(np.float64))
            expected, or_else = ((wide * factor).astype(np.float32) for factor in (1 - MARGIN, 1 + MARGIN))
            for at in _differing(expected, or_else):
                expected[at], distance = nearest(row, x[at], x.dtype)
                found.close_calls.append((distance, float(x[at])))
            for isa, options in on_each.items():
                with options:
                    wrong = _differing(function(x), expected)
                found.wrong.extend((isa, float(x[at])) for at in wrong[: KEPT - len(found.wrong)])
    return found


def _sweep(job: tuple[str, argparse.Namespace]) -> Findings:
    name, arguments = job
    np.empty(1 << 21)  # once glibc has freed a block this large, it stops mapping fresh pages for each temporary
    return check(OPERATIONS[name], every_float32(arguments.step), arguments.isa)


def main() -> None:
    # A special function has the kernel of one of the others.
    covered = [name for name, row in OPERATIONS.items() if row.correct and not row.scipy_loops]
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("functions", nargs="*", help="default: all")
    parser.add_argument("--isa", nargs="+", choices=simd.available(), default=simd.available(), help="default: all")
    parser.add_argument("--step", type=int, default=1, help="try every step-th float32")
    parser.add_argument("--jobs", type=int, help="processes (default: one for each CPU)")
    parser.add_argument("--record", action="store_true", help=f"write the hardest inputs into {HARDEST.name}")
    arguments = parser.parse_args()
    if arguments.record and arguments.step != 1:
        parser.error("only a whole run is recorded")
    names, failed = arguments.functions or covered, []
    with ProcessPoolExecutor(arguments.jobs) as pool:
        for name, found in zip(names, pool.map(_sweep, [(name, arguments) for name in names]), strict=True):
            hardest = sorted(found.close_calls)[:KEPT]
            nearest_call = f", the closest {hardest[0][0]:.1e} ULP from a midpoint" if hardest else ""
            verdict = f"WRONG at {[(isa, x.hex()) for isa, x in found.wrong]}" if found.wrong else "all correct"
            print(f"{name}: {verdict}; MPFR settled {len(found.close_calls)}{nearest_call}", flush=True)
            failed += [name] * bool(found.wrong)
            if arguments.record:
                kept = json.loads(HARDEST.read_text()) | {name: " ".join(str(np.float32(x)) for _, x in hardest)}
                HARDEST.write_text(json.dumps(kept, indent=0, sort_keys=True) + "\n")
    if failed:
        sys.exit(f"not correctly rounded: {', '.join(failed)}")


if __name__ == "__main__":
    main()
