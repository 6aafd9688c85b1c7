"""Rewritten code as plain data that `marshal` can store, and the step that makes it runnable."""

from __future__ import annotations

import functools
from types import CodeType
from typing import Any, Literal, TypeAlias

from .._core.originals import Original
from . import written
from .guards import ForGuard, WhileGuard
from .preparation import prepare
from .recipes import Recipe
from .sites import Site

#: An object that rewritten code holds as a constant: its kind, and what it is made from.
Symbol: TypeAlias = tuple[Literal["code", "site", "for", "while", "function"], Any]
#: Compiled code, the plain code that it stands for, and a symbol for each index among its constants that needs one.
Unlinked: TypeAlias = tuple[CodeType, CodeType, tuple[tuple[int, Symbol], ...]]


def link(unlinked: Unlinked) -> CodeType:
    """Runnable code, with new sites and guards among its constants, and its plain code as the last."""
    code, plain, symbols = unlinked
    if not symbols:
        return plain
    constants = [*code.co_consts, Original(plain)]
    for index, (kind, detail) in symbols:
        constants[index] = _MAKERS[kind](detail)
    return code.replace(co_consts=tuple(constants))


_MAKERS: dict[str, Any] = {
    "code": link,
    "site": lambda fields: Site(Recipe._make(fields)),
    "for": lambda _: ForGuard(),
    "while": lambda _: WhileGuard(),
    "function": functools.partial(getattr, written),
}


prepare()
