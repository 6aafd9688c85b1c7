"""Time lines that move data, in a hot loop, against plain NumPy. A stencil is timed against the same one in slices."""

from __future__ import annotations

import argparse
import re

import fastmath as fm
from asv_bench.benchmarks.moves import IN_SLICES, LINES, operands_of
from fastmath._functions.config import cpu_name

from .looping import measure


def main(parser: argparse.ArgumentParser, words: list[str]) -> None:
    parser.add_argument("pattern", nargs="?", default="", type=re.compile, help="a regular expression for the lines")
    parser.add_argument("--sizes", nargs="+", type=int, default=[side**2 for side in (8, 64, 256, 1024, 2048)])
    parser.add_argument("--cold", action="store_true", help="compile nothing, as in a short program")
    arguments = parser.parse_args(words)
    fm.set_options(jit="never" if arguments.cold else "always")
    print(f"{cpu_name()}. Times as fast.\n\n| Kind | Line | {' | '.join(f'{size:,}' for size in arguments.sizes)} |")
    print("|" + " --- |" * (2 + len(arguments.sizes)))
    operands = [*map(operands_of, arguments.sizes)]
    for kind, line in [(kind, x) for kind, lines in LINES.items() for x in lines]:
        if arguments.pattern.search(f"{kind}: {line}"):
            # NumPy's variance makes an array of all the windows' terms.
            fit = [x for x in operands if kind != "windows" or x["x"].size <= 1 << 20]
            figures = [f"{measure(line, x, 4, IN_SLICES * (kind == 'stencils'))[0]:.2f}" for x in fit]
            print(f"| {kind} | `{line}` | {' | '.join(figures)} |", flush=True)
