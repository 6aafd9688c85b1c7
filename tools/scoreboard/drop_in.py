"""Time the example programs on NumPy and on fastmath, `log` by each indirect way, and `import fastmath`."""

from __future__ import annotations

import argparse
import os
import re
import statistics
import subprocess
import sys
import tempfile
from collections.abc import Callable

import numpy as np

import fastmath as fm
from fastmath._bench.timing import best_seconds

from .. import ROOT

EXAMPLES = ROOT / "docs" / "examples"
IMPORTS = """
from time import perf_counter
start = perf_counter()
import numpy
middle = perf_counter()
import fastmath
print(middle - start, perf_counter() - start)
"""


def python(*arguments: str, environment: dict[str, str] | None = None) -> str:
    return subprocess.check_output([sys.executable, *arguments], env=environment, text=True)


def examples() -> None:
    print("| Program | NumPy, s | fastmath, s | Ratio |\n| --- | --- | --- | --- |")
    for path in sorted(EXAMPLES.glob("*.py")):
        theirs, ours = map(float, re.findall(r"^(?:numpy|fastmath): (\S+) s$", python(str(path)), re.MULTILINE))
        print(f"| {path.name} | {theirs:.3f} | {ours:.3f} | {theirs / ours:.1f} |", flush=True)


def calls() -> None:
    import pandas
    import xarray

    def seconds(function: Callable[[object], object], x: object) -> float:
        return best_seconds(lambda: function(x), 0.5)

    print("| `log` of 2^20 values | Patched NumPy | Series | DataArray |\n| --- | --- | --- | --- |")
    for dtype in ("float32", "float64"):
        x = np.random.default_rng(0).uniform(1, 2, 1 << 20).astype(dtype)
        with fm.patch_numpy():
            times = [seconds(np.log, x)]
        times += [seconds(fm.log, pandas.Series(x, copy=False))]
        times += [seconds(fm.log, xarray.DataArray(x, {"t": np.arange(x.size)}))]
        direct = seconds(fm.log, x)
        print(f"| {dtype}, share of the direct call's speed | {' | '.join(f'{direct / t:.0%}' for t in times)} |")


def imports() -> None:
    with tempfile.TemporaryDirectory() as cache:
        # From bytecode, as when installed. The first run writes it.
        environment = os.environ | {"PYTHONPYCACHEPREFIX": cache, "PYTHONDONTWRITEBYTECODE": ""}
        _, *runs = (map(float, python("-c", IMPORTS, environment=environment).split()) for _ in range(16))
    theirs, ours = map(statistics.median, zip(*runs, strict=True))
    print(f"import numpy: {theirs * 1e3:.0f} ms; import fastmath: {ours * 1e3:.0f} ms, {ours / theirs:.2f} times that")


def main(parser: argparse.ArgumentParser, words: list[str]) -> None:
    parts = {part.__name__: part for part in (examples, calls, imports)}
    parser.add_argument("part", nargs="?", choices=parts, help="default: all")
    chosen = parser.parse_args(words).part
    for name in [chosen] if chosen else parts:
        parts[name]()
        print()
