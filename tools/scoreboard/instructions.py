"""Count the vector instructions on each kernel's main path, for AVX-512. It needs g++ for x86-64, and runs nothing.

Loads, stores and copies are left out. The test for rare lanes is counted.
"""

from __future__ import annotations

import argparse
import re
import subprocess

from asv_bench.benchmarks.workloads import TRANSCENDENTAL
from fastmath._table import OPERATIONS, Operation

from ..build import kernel_sources

_ELEMENTS = ("f32", "f64")


def _main_path(row: Operation, element: str) -> str:
    arguments = ", ".join(f"x[{i}]" for i in range(len(row.argument_codes)))
    return (
        f'#include "_kernels/{row.kernel}"\n'
        f'extern "C" void {row.name}_{element}(fastmath::Lanes<fastmath::{element}>* x, void* y) {{\n'
        f"  new (y) auto(fastmath::{row.struct}<fastmath::{element}>::apply({arguments}));\n}}\n"
    )


def _count(assembly: str, symbol: str) -> str:
    body = assembly.partition(f"\n{symbol}:")[2].partition("\tret")[0]
    names = re.findall(r"(?m)^\t(?![vk]mov|vp?broadcast|vzero)([vk]\w+)", body)
    slow = sum(name.startswith(("vdiv", "vsqrt")) for name in names)
    return f"{len(names)} ({slow})" if slow else str(len(names))


def main(parser: argparse.ArgumentParser, words: list[str]) -> None:
    parser.add_argument("functions", nargs="*", help="default: the transcendental ones")
    rows = [OPERATIONS[name] for name in parser.parse_args(words).functions or TRANSCENDENTAL]
    source = "#include <new>\n" + "".join(_main_path(row, element) for row in rows for element in _ELEMENTS)
    command = [
        "g++",
        *kernel_sources.flags("avx512", True, ""),
        f"-I{kernel_sources.PACKAGE}",
        "-S",
        "-xc++",
        "-",
        "-o-",
    ]
    assembly = subprocess.run(command, input=source, stdout=subprocess.PIPE, text=True, check=True).stdout
    print(
        "In brackets, how many are divisions or square roots.\n\n| Function | float32 | float64 |\n| --- | --- | --- |"
    )
    for row in rows:
        print(f"| `{row.name}` | {' | '.join(_count(assembly, f'{row.name}_{x}') for x in _ELEMENTS)} |")
