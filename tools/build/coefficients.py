"""Write each kernel family's coefficients.hpp from the coefficients.sollya beside it.

Needs Sollya (Debian: sollya).
"""

import argparse
import subprocess
import sys
import textwrap
from pathlib import Path

from .. import ROOT

KERNELS = ROOT / "fastmath" / "_kernels"
HEADER = """\
// Written by tools/build/coefficients.py from coefficients.sollya. Do not edit.
#pragma once
#include "../floats.hpp"

namespace fastmath {{

{body}

}}  // namespace fastmath
"""


def header_for(script: Path) -> str:
    source = Path(__file__).with_suffix(".sollya").read_text() + script.read_text() + "quit;\n"
    printed = subprocess.run(["sollya"], input=source, capture_output=True, text=True, check=True).stdout
    # Sollya prints the word in place of a value, and still exits with 0.
    if "error" in printed.replace("Relative error: 2^-", ""):
        sys.exit(f"Sollya failed on {script}:\n{printed}")
    lines = [
        textwrap.fill(line, 120, subsequent_indent="// " if line.startswith("//") else "    ", break_on_hyphens=False)
        for line in printed.strip().splitlines()
    ]
    return HEADER.format(body="\n".join(lines))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("families", nargs="*", help="folders of fastmath/_kernels (default: all)")
    parser.add_argument("--check", action="store_true", help="fail if a header is out of date, and write nothing")
    arguments = parser.parse_args()
    scripts = [KERNELS / family / "coefficients.sollya" for family in arguments.families]
    for script in scripts or sorted(KERNELS.glob("*/coefficients.sollya")):
        header, text = script.with_suffix(".hpp"), header_for(script)
        if not arguments.check:
            header.write_text(text)
        elif header.read_text() != text:
            sys.exit(f"{header} is out of date: run python -m tools.build.coefficients")


if __name__ == "__main__":
    main()
