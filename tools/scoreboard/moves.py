"""Time lines that move data, in a hot loop, against plain NumPy. A stencil is timed against the same one in slices."""

from __future__ import annotations

import argparse
import math
from typing import Any

from asv_bench.benchmarks.moves import IN_SLICES, LINES, operands_of

from .looping import measure, print_table


def _speedup(kind: str, line: str, operands: dict[str, Any]) -> float:
    if kind == "windows" and operands["x"].size > 1 << 20:  # NumPy's variance makes an array of all their terms
        return math.nan
    return measure(line, operands, 4, IN_SLICES * (kind == "stencils"))[0]


def main(parser: argparse.ArgumentParser, words: list[str]) -> None:
    print_table(parser, words, LINES, operands_of, _speedup)
