"""A run of many workloads: its arguments, its order, and the file that its results are saved in."""

from __future__ import annotations

import argparse
import dataclasses
import json
import re
from collections.abc import Callable, Sequence
from pathlib import Path

from tqdm import tqdm

from asv_bench.benchmarks.workloads import IN_CACHE, Workload

from . import peers, timing
from .results import Result, table_head, table_row


def parse(parser: argparse.ArgumentParser, words: list[str], folder: str, wanted: Sequence[str]) -> argparse.Namespace:
    parser.add_argument("pattern", nargs="?", default="", type=re.compile, help="a regular expression for the labels")
    parser.add_argument("--resume", action="store_true", help="keep the folder's results, and time only the rest")
    parser.add_argument("--folder", type=Path, default=Path("build", folder), help="default: %(default)s")
    parser.add_argument("--longer", type=float, default=1, metavar="TIMES", help="spend longer on each, for less noise")
    parser.add_argument("--list", action="store_true", help="print the labels, and time nothing")
    installed = list(filter(peers.is_installed, wanted))
    parser.add_argument("--peers", nargs="+", choices=installed, default=installed, help="default: all installed")
    return parser.parse_args(words)


def run(
    parser: argparse.ArgumentParser,
    arguments: argparse.Namespace,
    works: Sequence[Workload],
    shows_rows: bool,
    is_large: Callable[[Workload], bool] = lambda work: work.all_cores,
    far_behind: Callable[[Workload, dict[str, Result]], list[str]] = lambda work, results: [],
) -> dict[str, Result]:
    """Times the workloads that the arguments choose. It gives no results if they are only to be listed."""
    if not (works := [work for work in works if arguments.pattern.search(work.label)]):
        parser.error(f"no label matches {arguments.pattern.pattern!r}: see --list")
    if arguments.list:
        print(*(work.label for work in works), sep="\n")
        return {}

    arguments.folder.mkdir(parents=True, exist_ok=True)
    saved = arguments.folder / "results.jsonl"
    if not (arguments.resume and saved.exists()):
        saved.write_text("")
    results = {each.label: each for each in (Result(**json.loads(line)) for line in saved.read_text().splitlines())}
    works, libraries = [work for work in works if work.label not in results], ["fastmath", *arguments.peers]
    if shows_rows:
        print(f"Nanoseconds an element.\n\n{table_head(libraries)}")
    with tqdm(total=len(works), unit="row", dynamic_ncols=True, disable=None) as progress, saved.open("a") as file:
        for all_cores in sorted({work.all_cores for work in works}):
            with timing.started(libraries, all_cores) as runners:
                copies: dict[int, float] = {}
                for work in (work for work in works if work.all_cores == all_cores):
                    progress.set_postfix_str(work.label)
                    dropped = far_behind(work, results)
                    running = {name: runner for name, runner in runners.items() if name not in dropped}
                    # Many short turns, so that a noisy moment cannot fall on one library alone.
                    rounds = 3 if is_large(work) else 10
                    result = timing.compare(work, running, rounds, (0.008 if all_cores else 0.004) * arguments.longer)
                    if result.size >= IN_CACHE and result.moved not in copies:
                        copies[result.moved] = runners["fastmath"].ask("copy_seconds", result.moved)
                    result.dropped, result.copy_seconds = dropped, copies.get(result.moved)
                    results[work.label] = result
                    print(json.dumps(dataclasses.asdict(result)), file=file, flush=True)
                    if shows_rows:
                        progress.write(table_row(result, libraries))
                    progress.update()
    return results


def require_right(results: dict[str, Result]) -> None:
    if wrong := [label for label, result in results.items() if result.is_wrong]:
        raise SystemExit(f"fastmath's result is wrong in: {'; '.join(wrong)}")
