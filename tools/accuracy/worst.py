"""The worst inputs ever found for each function. The errors in the manual and the kernels' headers are those at these.

An input stays when its kernel changes, so that no figure can be lower than an error that is known.
"""

from __future__ import annotations

import json
import math
import re
from collections.abc import Iterator, Mapping
from pathlib import Path

import numpy as np

import fastmath as fm
from fastmath._bench.calls import FLOATS
from fastmath._functions.ufunc import UFUNCS
from fastmath._table import OPERATIONS, Operation

from .. import ROOT
from .references import exact_error

KEPT = ROOT / "tests" / "kernels" / "worst_inputs.json"
PAGE = ROOT / "docs" / "accuracy.md"
KERNELS = ROOT / "fastmath" / "_kernels"
ROWS = [row for row in OPERATIONS.values() if row.is_approximate and not row.parts]
_HEADING = "//\n// The worst errors found, in ULP, as tools/accuracy/worst.py writes them:\n"

Point = tuple[float, ...]


def spelt(point: Point) -> str:
    return ", ".join(re.sub(r"\.?0*p", "p", x.hex()) for x in point)


def kept_points(row: Operation, dtype: str) -> list[Point]:
    texts = json.loads(KEPT.read_text()).get(f"{row.name} {dtype}", [])
    return [tuple(map(float.fromhex, text.split(", "))) for text in texts]


def error_at(row: Operation, dtype: str, point: Point) -> float:
    with np.errstate(all="ignore"):
        return exact_error(row, point, UFUNCS[row.name](*np.array(point, dtype), *row.defaults))


def rounded_up(error: float) -> str:
    return f"{math.ceil(error * 1000) / 1000:.3f}"


def _worst_kept(row: Operation) -> Iterator[tuple[str, str, str]]:
    """Each dtype, with its error and where that is."""
    for dtype in FLOATS:
        if points := kept_points(row, dtype):
            with fm.options(backend="simd", float32_accuracy="1ulp"):
                error, point = max((error_at(row, dtype, point), point) for point in points)
            yield dtype, rounded_up(error), spelt(point)


def files_with_errors() -> dict[Path, str]:
    """The text that the page and each header should have."""
    table, lines = "", dict.fromkeys((KERNELS / row.kernel for row in ROWS), "")
    for row in ROWS:
        worst = list(_worst_kept(row))
        cells = ["as float64 | "] * ("f32" not in row.dtypes) + [f"{error} | `{point}`" for _, error, point in worst]
        table += f"| `{row.name}` | {' | '.join(cells)} |\n"
        lines[KERNELS / row.kernel] += "".join(f"//   {row.name} {dtype}: {e} at {x}\n" for dtype, e, x in worst)
    files = {PAGE: re.sub(r"(?m)(?<=--- \|\n)(?:^\| `.*\n)+", table, PAGE.read_text(), count=1)}
    for header, block in lines.items():
        comment, pragma, code = header.read_text().partition("#pragma once")
        files[header] = comment.partition(_HEADING)[0] + _HEADING + block + pragma + code
    return files


def record(found: Mapping[tuple[str, str], Point]) -> None:
    """Keeps a point for each function and dtype, and writes the errors out."""
    kept = json.loads(KEPT.read_text())
    for (name, dtype), point in found.items():
        kept[f"{name} {dtype}"] = sorted({*kept.get(f"{name} {dtype}", []), spelt(point)})
    entries = (f"{json.dumps(key)}: {json.dumps(points)}" for key, points in sorted(kept.items()))
    KEPT.write_text("{\n" + ",\n".join(entries) + "\n}\n")
    for path, text in files_with_errors().items():
        if path.read_text() != text:
            path.write_text(text)
