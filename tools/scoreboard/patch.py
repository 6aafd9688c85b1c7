"""Time each loop that `patch_numpy` replaces against NumPy's own, on one thread. A ratio below 1 is a loss.

The options come from FASTMATH_BACKEND and FASTMATH_ISA. With --all, it also tries the loops known to lose on AVX-512.
A loop that serves only large calls is left out unless --sizes reaches it.
"""

from __future__ import annotations

import argparse
import statistics
from collections.abc import Sequence
from functools import partial
from typing import Any

import numpy as np

import fastmath as fm
from fastmath._bench.timing import IN_CACHE, best_seconds, speedup, typical_inputs
from fastmath._dropin import patched_loops
from fastmath._table import OPERATIONS

ROUNDS = 3


def inputs_of(name: str, code: str, size: int) -> dict[str, list[Any]]:
    """Each kind of input that programs ordinarily have. A loop is judged on all of them."""
    row, random = OPERATIONS[name], np.random.default_rng(0)
    is_float = np.dtype(code).kind == "f"
    x, *others = (
        typical_inputs(row, code, size) if is_float else random.integers(1, 128, (row.input_count, size)).astype(code)
    )
    kinds = {"typical": [x, *others]}
    if others:
        kinds["by 3"] = [x, x.dtype.type(3)]
    if row.domain[0] < -1 and x.dtype.kind != "u":
        kinds["both signs"] = [x * random.choice([-1, 1], size).astype(code), *(x.dtype.type(3) for _ in others)]
    if is_float:
        kinds["a tenth missing"] = [np.where(random.random(size) < 0.1, x.dtype.type(np.nan), x), *others]
    return kinds


def ratio(name: str, inputs: Sequence[Any], budget: float) -> float:
    """NumPy's time over the patched one."""
    ufunc = getattr(np, name)
    call = partial(ufunc, *inputs, out=ufunc(*inputs))

    def patched_seconds() -> float:
        with fm.patch_numpy():
            return best_seconds(call, budget)

    expected = call().copy()
    with fm.patch_numpy():
        result = call()
    tolerance = 8 * float(np.finfo(result.dtype).eps) if result.dtype.kind == "f" else 0
    np.testing.assert_allclose(result, expected, rtol=tolerance, atol=tolerance)
    return speedup(partial(best_seconds, call, budget), patched_seconds, ROUNDS)


def main(parser: argparse.ArgumentParser, words: list[str]) -> None:
    parser.add_argument("functions", nargs="*", help="default: all that are patched")
    parser.add_argument("--sizes", type=int, nargs="+", default=[1, 8, IN_CACHE], help="elements")
    parser.add_argument("--seconds", type=float, default=0.01, help="for each of the rounds of a timing")
    parser.add_argument("--all", action="store_true", help="patch the loops that lose on AVX-512 too")
    options = parser.parse_args(words)
    if options.all:
        patched_loops._LOSERS_ON_AVX512.clear()
    with fm.patch_numpy() as patch:
        loops = {name: types for name, types in patch.loops.items() if name in OPERATIONS}
    if unknown := set(options.functions) - set(loops):
        parser.error(f"not patched here: {', '.join(sorted(unknown))}")

    fm.set_options(threads=1)
    np.seterr(all="ignore")
    print(f"| Function | Loop | Input | Backend | {' | '.join(f'{size:,}' for size in options.sizes)} |")
    print("| --- " * (4 + len(options.sizes)) + "|")
    losers = []
    for name, types in [(each, types) for each in options.functions or loops for types in loops[each]]:
        if max(options.sizes) <= patched_loops.longest_kept(name, types):
            continue
        inputs, at_largest = {size: inputs_of(name, types[0], size) for size in options.sizes}, []
        for kind, largest in inputs[max(inputs)].items():
            ratios = {size: ratio(name, each[kind], options.seconds) for size, each in inputs.items()}
            cells = [name, types, kind, fm.explain(getattr(fm, name), *largest).backend]
            print(f"| {' | '.join([*cells, *(f'{x:.2f}' for x in ratios.values())])} |", flush=True)
            at_largest.append(ratios[max(ratios)])
        losers += [f"{name} {types}"] * (statistics.geometric_mean(at_largest) < 1)
    print(
        f"\nSlower than NumPy's over all its inputs, at {max(options.sizes):,} elements: {', '.join(losers) or 'none'}"
    )
