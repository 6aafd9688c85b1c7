"""Write the files that follow from the table and the options: the package's type stubs and the reference."""

from __future__ import annotations

import argparse
import ast
import inspect
import sys
from pathlib import Path

import numpy as np

import fastmath as fm
from fastmath._core.options import OPTIONS, SCOPED
from fastmath._functions import description, special
from fastmath._functions.reductions import PUBLIC as REDUCTIONS
from fastmath._table import OPERATIONS, Operation

from .. import ROOT
from ..manual.reference_page import reference_page

NOTICE = "Written by tools/build/derive.py from the operation table. Do not edit."
PUBLIC_ROWS = [row for row in OPERATIONS.values() if row.public]
#: The functions whose arguments are the options, and what each returns.
WITH_OPTIONS = {"options": "_scope", "set_options": "None"}
#: NumPy's public submodules. A type checker finds `fastmath.random` only as a file, which Python itself never reads.
SUBMODULES = ("char", "ctypeslib", "dtypes", "exceptions", "fft", "lib", "linalg", "ma", "polynomial", "random", "rec")
SUBMODULES += ("strings", "testing", "typing")


def declaration(row: Operation, name: str) -> str:
    if not row.parameters:
        return f"{name}: {'_TwoResults' if row.result_count > 1 else '_Unary' if row.input_count == 1 else '_Binary'}"
    inputs = "".join(f"{input_name}: _ArrayLike, " for input_name in description.input_names(row))
    parameters = "".join(f"{parameter}: float = ..., " for parameter, _ in row.parameters)
    return f"def {name}({inputs}/, {parameters}**keywords: _Any) -> _Any: ..."


def of_reduction(name: str) -> str:
    """NumPy's own stubs serve for its namesakes."""
    first, *others = inspect.signature(REDUCTIONS[name]).parameters
    return f"def {name}({first}: _Any, {', '.join(f'{each}: _Any = ...' for each in others)}) -> _Any: ..."


def with_options(name: str) -> str:
    signature = inspect.signature(getattr(fm, name))
    lines = [
        f"    {each.name}: {OPTIONS[each.name].values.annotation} = ...," for each in signature.parameters.values()
    ]
    lines[len(SCOPED) : len(SCOPED)] = ["    *,"] * (len(lines) > len(SCOPED))
    return "\n".join([f"def {name}(", *lines, f") -> {WITH_OPTIONS[name]}: ..."])


def stub() -> str:
    tree = ast.parse((ROOT / "fastmath" / "_public.py").read_text())
    imported = [
        (node.module, name.name, name.asname or name.name)
        for node in tree.body
        if isinstance(node, ast.ImportFrom)
        for name in node.names
        if (name.asname or name.name) in fm._OURS and name.name not in WITH_OPTIONS
    ]
    lines = [f"# {NOTICE}", "# ruff: noqa: E402, F403, I001", "from typing import Any as _Any", ""]
    lines += ["from numpy.typing import ArrayLike as _ArrayLike", ""]
    lines += ["from . import special as special"]
    lines += [f"from .{module} import {name} as {name}" for module, name, public in imported if public == name]
    lines += ["from ._core.settings import scope as _scope"]
    lines += [
        "from ._functions.ufunc import Binary as _Binary, TwoResults as _TwoResults, Unary as _Unary",
        "",
        "__version__: str",
    ]
    lines += [f"{public} = {name}" for _, name, public in imported if public != name]
    rows = [declaration(row, name) for row in PUBLIC_ROWS for name in (row.name, *row.aliases)]
    lines += [line for line in rows if not line.startswith("def ")]
    rows += [of_reduction(name) for name in REDUCTIONS if name not in np.__all__]
    lines += ["", *(line for line in rows if line.startswith("def ")), *map(with_options, WITH_OPTIONS), ""]
    lines += ["# Last, because mypy keeps the first meaning of a name."]
    lines += ["from numpy import *  # type: ignore[assignment, no-redef, unused-ignore]"]
    return "\n".join(lines) + "\n"


def special_stub() -> str:
    lines = [f"# {NOTICE}", "# ruff: noqa: I001", "from typing import Any as _Any", ""]
    lines += ["from ._functions.ufunc import Binary as _Binary, Unary as _Unary", ""]
    lines += [declaration(row, name) for row in special.ROWS for name in (row.public_name, *row.aliases)]
    lines += ["", *(of_reduction(name) for name in special.PUBLIC if name in REDUCTIONS)]
    return "\n".join([*lines, "def __getattr__(name: str) -> _Any: ..."]) + "\n"


def derived_files() -> dict[Path, str]:
    reference = f"<!-- {NOTICE} -->\n{reference_page()}"
    files = {ROOT / "fastmath" / "__init__.pyi": stub(), ROOT / "docs" / "reference.md": reference}
    files[ROOT / "fastmath" / "special.pyi"] = special_stub()
    for name in SUBMODULES:
        notice = "# Written by tools/build/derive.py. Do not edit."
        files[ROOT / "fastmath" / f"{name}.pyi"] = f"{notice}\nfrom numpy.{name} import *  # noqa: F403\n"
    return files


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--check", action="store_true", help="fail if a file is out of date, and write nothing")
    check = parser.parse_args().check
    for path, text in derived_files().items():
        if not check:
            path.write_text(text)
        elif not path.exists() or path.read_text() != text:
            sys.exit(f"{path} is out of date: run python -m tools.build.derive")


if __name__ == "__main__":
    main()
