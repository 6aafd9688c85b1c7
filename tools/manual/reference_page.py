"""The text of docs/reference.md: an entry for each row of the table, and the docstrings of the other functions."""

from __future__ import annotations

import inspect
import itertools
import math
import re
import textwrap
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np

import fastmath as fm
from fastmath._functions import description
from fastmath._functions.reductions import PUBLIC as REDUCTIONS
from fastmath._table import FAMILIES, OF_COMPLEX, OPERATIONS, Operation, can_round_correctly
from fastmath._table.operation import INTEGERS, flat

from ..accuracy.references import exact_value

#: Of a block of code, so that it needs no scrolling.
WIDTH = 84

INTRODUCTION = """\
# Reference

Every name that is not on this page is [NumPy's own](drop-in.md).

{contents}

An element-wise function takes `out`, `where`, `casting`, `order`, `dtype`, `signature` and `subok` as NumPy's ufuncs
do, and `req` (see [Calling a function](usage.md)). Its entry gives:

- **Kernels**: the dtypes that fastmath computes itself. "Floats" are float16, bfloat16, float32 and float64, and
  "integers" are those of 8 to 64 bits, signed or not. Other inputs are [promoted](usage.md#promotion) as in NumPy, or
  served by a [slower backend](backends.md#backends).
- **Error**: the bound on real numbers. [Complex ones](complex.md) have their own, and [Accuracy](accuracy.md)
  has the worst errors found.
- **MKL**: the function that the `mkl` backend calls, if there is one.
- An example, whose result was computed by MPFR or NumPy and is checked against fastmath's."""


def _markdown(text: str) -> str:
    return text.replace("``", "`")


def _anchor(name: str) -> str:
    return name.lower().replace(".", "")


def _code(text: str) -> str:
    return f"```python\n{text}\n```"


def _call(name: str, arguments: list[str]) -> str:
    """Broken only between arguments."""
    unbreakable = ", ".join(argument.replace(" ", "\0") for argument in arguments)
    text = textwrap.fill(f"{name}({unbreakable})", WIDTH, subsequent_indent=" " * (len(name) + 1))
    return "```text\n" + text.replace("\0", " ") + "\n```"


def _also_named(aliases: Sequence[str]) -> str:
    return f"\nAlso named {' and '.join(f'`{alias}`' for alias in aliases)}." if aliases else ""


def _path(row: Operation) -> str:
    return "special." * bool(row.scipy_loops) + row.public_name


def _facts(row: Operation) -> str:
    kinds = ["bool"] * ("b8" in row.dtypes) + ["integers"] * any(name in row.dtypes for name in INTEGERS)
    floats = ["float32", "float64"] if row.scipy_loops else ["floats" if "f32" in row.dtypes else "float64"]
    kinds += floats * ("f64" in row.dtypes) + ["[complex](complex.md)"] * (row.name in OF_COMPLEX)
    facts = [
        f"**Kernels:** {' and '.join(filter(None, [', '.join(kinds[:-1]), kinds[-1]]))}.",
        f"**Error:** {_markdown(description.error_bound(row))}.",
    ]
    facts += [_markdown(description.CORRECT_ON_REQUEST)] * can_round_correctly(row)
    if set(row.gradients) - {None, flat}:
        near_zero = ""
        if near := row.gradient_absolute_within:
            low, high = near
            where = f"from {low:g} to {high:g}" if low > -math.inf else f"where `x < {high:g}`" * (high < math.inf)
            near_zero = f", taking the ULP of 0.5 for any nearer to zero {where}".rstrip()
        facts.append(f"**Gradient:** at most {row.gradient_ulp:g} ULP{near_zero}.")
    return "\n".join(facts + [f"**MKL:** `{row.mkl}`."] * bool(row.mkl))


def _example(row: Operation) -> str:
    """fastmath has no part in the result."""
    inputs = row.example[: row.input_count]
    if row.is_approximate or row.promotes_like:
        values = np.array([exact_value(row, [*point, *row.defaults]) for point in zip(*inputs, strict=True)], float)
        expected = values if row.result_count == 1 else tuple(values.T)
    else:
        expected = getattr(np, row.name)(*inputs)
    arguments = re.sub("inf|nan", r"np.\g<0>", ", ".join(repr(list(values)) for values in inputs))
    return _code(f">>> fm.{_path(row)}({arguments})\n{expected!r}")


def _row_entry(row: Operation) -> Iterator[str]:
    yield f"### `{_path(row)}`"
    yield _call(_path(row), [*description.input_names(row), *(f"{name}={value!r}" for name, value in row.parameters)])
    yield _markdown(row.doc) + _also_named(row.aliases)
    yield _facts(row)
    yield _example(row)


def _fields(section: str) -> Iterator[str]:
    """A numpydoc section, as a list."""
    for head, body in re.findall(r"(?m)^(\S.*)((?:\n .*)*)", _markdown(section)):
        names, _, kind = head.partition(" : ")
        label = ", ".join(f"`{name}`" for name in names.split(", "))
        label += f" ({re.sub(r'[{](.*)[}]', _choices, kind)})" if kind else ""
        yield textwrap.fill(
            ": ".join(filter(None, [f"- {label}", " ".join(body.split())])), 120, subsequent_indent="  "
        )


def _choices(braces: re.Match[str]) -> str:
    return ", ".join(f"`{choice}`" for choice in braces[1].split(", "))


def _docstring_entry(member: Any, aliases: list[str]) -> Iterator[str]:
    name = member.__name__
    summary, *rest = re.split(r"\n\n(\w+)\n-+\n", inspect.getdoc(member) or "")
    sections = dict(zip(rest[::2], rest[1::2], strict=True))
    if "Examples" not in sections:
        raise ValueError(f"the docstring of {name} has no Examples")
    plain = [each.replace(annotation=each.empty) for each in inspect.signature(member).parameters.values()]
    yield f"### `{name}`"
    yield _call(name, str(inspect.Signature(plain))[1:-1].split(", "))
    yield _markdown(summary) + _also_named(aliases)
    if name in OPERATIONS:
        yield _facts(OPERATIONS[name])
    for title, text in sections.items():
        yield from [_code(text)] if title == "Examples" else [f"**{title}**", "\n".join(_fields(text))]


def _sections() -> dict[str, dict[str, Iterator[str]]]:
    """The paragraphs of each entry, under each title."""
    sections = {}
    for family in FAMILIES:
        title = family.__name__.rpartition(".")[2].replace("_", " ").capitalize()
        sections[title] = {_path(row): _row_entry(row) for row in family.OPERATIONS if row.public or row.scipy_loops}
    from_rows = {name for row in OPERATIONS.values() if row.public for name in (row.name, *row.aliases)}
    others = {name: getattr(fm, name) for name in sorted(set(fm._OURS) - from_rows, key=str.lower)}
    for name, member in sorted(others.items(), key=lambda pair: pair[0] not in (*REDUCTIONS, "minmax")):
        title = "Reductions and scans" if name in (*REDUCTIONS, "minmax") else "Other functions and classes"
        if member.__name__ == name:
            aliases = [alias for alias in others if others[alias] is member and alias != name]
            sections.setdefault(title, {})[name] = _docstring_entry(member, aliases)
    return sections


def reference_page() -> str:
    sections = _sections()
    contents = ["| Family | Functions |", "| --- | --- |"]
    paragraphs = []
    for title, entries in sections.items():
        contents.append(f"| {title} | {', '.join(f'[`{name}`](#{_anchor(name)})' for name in entries)} |")
        paragraphs += [f"## {title}", *itertools.chain(*entries.values())]
    return "\n\n".join([INTRODUCTION.format(contents="\n".join(contents)), *paragraphs]) + "\n"
