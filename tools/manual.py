"""Run the Python examples of README.md and docs/, and build the manual's HTML. A warning from either is a failure.

The blocks of a page run in order, in a process of their own in which `np` and `fm` are already imported. A block that
starts with `>>>` is a doctest. One that imports CuPy is skipped where there is no GPU.
"""

from __future__ import annotations

import argparse
import contextlib
import doctest
import io
import multiprocessing
import os
import re
import sys
import tempfile
import traceback
import warnings
from collections.abc import Iterator
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from markdown_it import MarkdownIt

import fastmath as fm

ROOT = Path(__file__).resolve().parent.parent
DOCS, BUILD = ROOT / "docs", ROOT / "build" / "manual"


class Outcome(NamedTuple):
    passed: int
    skipped: int
    failures: list[str]


def examples(page: Path) -> Iterator[tuple[int, str]]:
    """Each one's source, after the number of lines that precede it."""
    for token in MarkdownIt().parse(page.read_text()):
        if token.type == "fence" and token.map and (token.info in ("python", "py") or token.content.startswith(">>>")):
            yield token.map[0] + 1, token.content


def has_gpu() -> bool:
    try:
        import cupy

        return bool(cupy.is_available())
    except (ImportError, RuntimeError):
        return False


def run_example(page: Path, line: int, source: str, names: dict[str, Any]) -> str:
    """The report of its failure, which is empty if it passed."""
    report = io.StringIO()
    with warnings.catch_warnings(action="error"), contextlib.redirect_stdout(io.StringIO()):
        try:
            if source.startswith(">>>"):
                test = doctest.DocTestParser().get_doctest(source, names, page.name, str(page), line)
                doctest.DocTestRunner(verbose=False).run(test, out=report.write, clear_globs=False)
                names.update(test.globs)
            else:
                exec(compile("\n" * line + source, page, "exec"), names)
        except Exception:
            traceback.print_exc(file=report)
    return report.getvalue()


def run_page(page: Path) -> Outcome:
    names, reports, skipped = {"__name__": "__main__", "np": np, "fm": fm}, [], 0
    with tempfile.TemporaryDirectory() as scratch, contextlib.chdir(scratch):
        for line, source in examples(page):
            if re.search(r"(?m)^(>>> )?(import|from) cupy\b", source) and not has_gpu():
                skipped += 1
            else:
                reports.append(run_example(page, line, source, names))
    return Outcome(reports.count(""), skipped, [report for report in reports if report])


def examples_pass(pages: list[Path]) -> bool:
    os.environ["MPLBACKEND"] = "agg"
    pages, passed = [page for page in pages if any(examples(page))], True
    with ProcessPoolExecutor(2, multiprocessing.get_context("spawn"), max_tasks_per_child=1) as pool:
        for page, outcome in zip(pages, pool.map(run_page, pages), strict=True):
            counts = f"{outcome.passed} passed, {len(outcome.failures)} failed"
            counts += f", {outcome.skipped} skipped for want of a GPU" * bool(outcome.skipped)
            print(*outcome.failures, f"{os.path.relpath(page)}: {counts}", sep="\n", flush=True)
            passed &= not outcome.failures
    return passed


def html_builds() -> bool:
    from sphinx.cmd.build import build_main

    # From scratch, because Sphinx does not repeat the warnings of a page that it has cached.
    if build_main(["--fail-on-warning", "--nitpicky", "--fresh-env", "--quiet", str(DOCS), str(BUILD)]):
        return False
    print(f"The manual is at {BUILD / 'index.html'}")
    return True


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("pages", nargs="*", type=Path, help="run only the examples of these, and build nothing")
    pages = [page.resolve() for page in parser.parse_args().pages]
    if missing := [page for page in pages if not page.is_file()]:
        parser.error(f"there is no page {missing[0]}")
    passed = examples_pass(pages or [ROOT / "README.md", *sorted(DOCS.glob("*.md"))])
    if not pages:
        passed &= html_builds()
    sys.exit(0 if passed else 1)


if __name__ == "__main__":
    main()
