"""Which variables some statements assign, and which of those they may read first."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from typing import Any

from ..forms import Form


def _names_in(target: Form) -> Iterator[str]:
    if target[0] == "variable":
        yield target[1]
    for part in target[1:] if target[0] == "tuple" else ():
        yield from _names_in(part)


def assigned_in(statements: Iterable[Form]) -> Iterator[str]:
    """In the order of the source. A comprehension's own variables are left out, unless it is among the statements."""
    for kind, *fields in statements:
        for target in fields[0] if kind == "assign" else fields[:1] if kind in ("update", "for") else ():
            yield from _names_in(target)
        for block in fields[-2:] if kind in ("if", "for", "while") else ():
            yield from assigned_in(block)


def _reads(form: Any) -> Iterator[str]:
    if type(form) is tuple and form and form[0] != "constant":
        if form[0] == "variable" and len(form) == 2:
            yield form[1]
        for part in form:
            yield from _reads(part)


def _reads_of_target(target: Form) -> Iterator[str]:
    if target[0] == "tuple":
        return (name for part in target[1:] for name in _reads_of_target(part))
    return _reads(() if target[0] == "variable" else target)


def read_first(statements: Iterable[Form], sure: set[str]) -> Iterator[str]:
    """Those that may be read before they are assigned. `sure` has those that are assigned already, and grows."""
    for kind, *fields in statements:
        if kind not in ("assign", "if", "for", "while"):
            yield from {*_reads(tuple(fields))} - sure
            continue
        yield from {*_reads(fields[1] if kind in ("assign", "for") else fields[0])} - sure
        inner, other = sure if kind == "assign" else {*sure}, {*sure}
        for target in fields[0] if kind == "assign" else fields[:1] if kind == "for" else ():
            yield from {*_reads_of_target(target)} - sure
            inner.update(_names_in(target))
        if kind != "assign":
            yield from read_first(fields[-2], inner)
            yield from read_first(fields[-1], other)
            sure |= inner & other if kind == "if" else set()
