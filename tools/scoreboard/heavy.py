"""Time random numbers, FFTs, sorts and searches in a hot loop, against plain NumPy."""

from __future__ import annotations

import argparse

from asv_bench.benchmarks.heavy import LINES, operands_of

from .looping import measure, print_table


def main(parser: argparse.ArgumentParser, words: list[str]) -> None:
    print_table(parser, words, LINES, operands_of, lambda kind, line, operands: measure(line, operands, 4)[0])
