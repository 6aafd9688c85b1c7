"""Time the reductions, scans and softmax beside the peers that are installed.

Results are saved as they come. With --resume, an interrupted run goes on where it stopped.
"""

from __future__ import annotations

import argparse
from statistics import geometric_mean

from asv_bench.benchmarks.workloads import REDUCTIONS

from . import runs
from .results import Result

#: Where it is not the fastest peer.
_RIVALS = {"reduce in cache": "numpy", "reduce 8 elements": "numpy", "reduce softmax": "torch"}


def _summary(results: dict[str, Result]) -> str:
    lines = ["| Work | Rows | Against | Geometric mean | Least | Against NumPy |", "|" + " --- |" * 6]
    for group in dict.fromkeys(work.group for work in REDUCTIONS.values()):
        rows = [each for label, each in results.items() if REDUCTIONS[label].group == group]
        rival = _RIVALS.get(group)
        if ratios := [ratio for each in rows if (ratio := each.ratio_to(rival or each.rival))]:
            to_numpy = [ratio for each in rows if (ratio := each.ratio_to("numpy"))]
            cells = [
                group,
                str(len(ratios)),
                rival or "the fastest",
                f"{geometric_mean(ratios):.2f}",
                f"{min(ratios):.2f}",
            ]
            lines.append(f"| {' | '.join(cells)} | {f'{geometric_mean(to_numpy):.2f}' if to_numpy else ''} |")
    return "\n".join(lines)


def main(parser: argparse.ArgumentParser, words: list[str]) -> None:
    arguments = runs.parse(parser, words, "reductions", ("numpy", "torch", "jax", "scipy", "bottleneck", "numbagg"))
    if results := runs.run(parser, arguments, list(REDUCTIONS.values()), shows_rows=True):
        print(f"\n{_summary(results)}")
        runs.require_right(results)
