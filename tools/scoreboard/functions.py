"""Time the element-wise and fused functions beside the peers that are installed, and write a table and plots.

Results are saved as they come. With --resume, an interrupted run goes on where it stopped.
"""

from __future__ import annotations

import argparse
import dataclasses
import json
import os
import re
from collections.abc import Iterable
from pathlib import Path

from tqdm import tqdm

from asv_bench.benchmarks.workloads import EVERYTHING, GRID, IN_CACHE, LARGE, WORKLOADS, Point, Workload
from fastmath._functions.config import cpu_name

from . import peers, timing
from .plots import write_plots
from .report import report
from .results import Result, table_head, table_row

#: What --quick times at every size, and the places where it times every function.
_QUICK_FUNCTIONS = ("add", "log", "exp", "sin", "tanh")
_QUICK_PLACES = ((8, False), (1 << 10, False), (IN_CACHE, False), (1 << 20, True), (LARGE, True))
#: From this size on, a call's fixed cost no longer hides how a peer will do at larger ones.
_TELLING_SIZE = 1 << 20

_POINTS = {work.label: point for point, work in GRID.items()}


def _is_quick(point: Point) -> bool:
    return point.function in _QUICK_FUNCTIONS or (point.size, point.all_cores) in _QUICK_PLACES


def _chosen(pattern: re.Pattern[str], quick: bool) -> list[Workload]:
    """Smaller sizes come first."""
    return [
        work
        for label, work in EVERYTHING.items()
        if pattern.search(label) and (not quick or label in WORKLOADS or _is_quick(_POINTS[label]))
    ]


def _is_large(work: Workload) -> bool:
    point = _POINTS.get(work.label)
    return point.size > _TELLING_SIZE if point else work.all_cores or work.is_first_call


def _far_behind(work: Workload, results: dict[str, Result]) -> list[str]:
    """The peers that a smaller size has put out of the running. NumPy always runs."""
    if not (point := _POINTS.get(work.label)):
        return []
    sizes = [1 << power for power in range(_TELLING_SIZE.bit_length() - 1, point.size.bit_length() - 1)]
    earlier = (results.get(GRID[key].label) for size in sizes if (key := point._replace(size=size)) in GRID)
    behind = {name for each in filter(None, earlier) for name in each.peers if each.is_behind(name, timing.FAR_BEHIND)}
    return sorted(behind - {"numpy"})


def _time_all(works: list[Workload], results: dict[str, Result], saved: Path, options: argparse.Namespace) -> None:
    libraries = ["fastmath", *options.peers]
    if options.pattern.pattern:
        print(f"Nanoseconds an element.\n\n{table_head(libraries)}")
    with tqdm(total=len(works), unit="row", dynamic_ncols=True, disable=None) as progress, saved.open("a") as file:
        for all_cores in sorted({work.all_cores for work in works}):
            with timing.started(libraries, all_cores) as runners:
                copies: dict[int, float] = {}
                for work in (work for work in works if work.all_cores == all_cores):
                    progress.set_postfix_str(work.label)
                    dropped = _far_behind(work, results)
                    running = {name: runner for name, runner in runners.items() if name not in dropped}
                    # Many short turns, so that a noisy moment cannot fall on one library alone.
                    rounds = 3 if _is_large(work) else 10
                    result = timing.compare(work, running, rounds, (0.008 if all_cores else 0.004) * options.longer)
                    if result.size >= IN_CACHE and result.moved not in copies:
                        copies[result.moved] = runners["numpy"].ask("copy_seconds", result.moved)
                    result.dropped, result.copy_seconds = dropped, copies.get(result.moved)
                    results[work.label] = result
                    print(json.dumps(dataclasses.asdict(result)), file=file, flush=True)
                    if options.pattern.pattern:
                        progress.write(table_row(result, libraries))
                    progress.update()


def _load(lines: Iterable[str]) -> dict[str, Result]:
    return {result.label: result for result in (Result(**json.loads(line)) for line in lines)}


def main(parser: argparse.ArgumentParser, words: list[str]) -> None:
    parser.add_argument("pattern", nargs="?", default="", type=re.compile, help="a regular expression for the labels")
    parser.add_argument("--quick", action="store_true", help="five sizes for every function, and every size for five")
    parser.add_argument("--resume", action="store_true", help="keep the folder's results, and time only the rest")
    parser.add_argument("--folder", type=Path, default=Path("build", "scoreboard"), help="default: %(default)s")
    parser.add_argument("--longer", type=float, default=1, metavar="TIMES", help="spend longer on each, for less noise")
    parser.add_argument("--list", action="store_true", help="print the labels, and time nothing")
    installed = peers.installed()
    parser.add_argument("--peers", nargs="+", choices=installed, default=installed, help="default: all installed")
    arguments = parser.parse_args(words)
    if not (works := _chosen(arguments.pattern, arguments.quick)):
        parser.error(f"no label matches {arguments.pattern.pattern!r}: see --list")
    if arguments.list:
        print(*(work.label for work in works), sep="\n")
        return

    arguments.folder.mkdir(parents=True, exist_ok=True)
    saved = arguments.folder / "results.jsonl"
    if not (arguments.resume and saved.exists()):
        saved.write_text("")
    results = _load(saved.read_text().splitlines())
    _time_all([work for work in works if work.label not in results], results, saved, arguments)

    machine = f"{cpu_name()}, {len(os.sched_getaffinity(0))} cores"
    summary, table = report(results, machine)
    plots = "".join(f"![{path.stem}]({path.name})\n\n" for path in write_plots(results, machine, arguments.folder))
    (page := arguments.folder / "scoreboard.md").write_text(f"{summary}\n{plots}{table}")
    print(f"{summary}\nThe whole table and the plots: {page}")
    if wrong := [label for label, result in results.items() if result.is_wrong]:
        raise SystemExit(f"fastmath's result is wrong in: {'; '.join(wrong)}")
