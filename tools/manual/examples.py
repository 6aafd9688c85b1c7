"""Runs the Python examples of a page.

The blocks of a page run in order, in a process of their own in which `np` and `fm` are already imported. A block that
starts with `>>>` is a doctest. One that imports CuPy is skipped where there is no GPU.
"""

from __future__ import annotations

import contextlib
import doctest
import io
import linecache
import multiprocessing
import os
import re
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
                text = "\n" * line + source
                # `accelerate` reads a function's source, and the page itself is not Python.
                linecache.cache[str(page)] = len(text), None, text.splitlines(keepends=True), str(page)
                exec(compile(text, page, "exec"), names)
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
