"""Rewritten code as plain data that `marshal` can store, and the step that makes it runnable."""

from __future__ import annotations

import functools
from types import CodeType
from typing import Any, Literal, TypeAlias

from .._core.originals import Original
from . import written
from .counters import ForCounter, WhileCounter
from .hot import Hot
from .preparation import prepare
from .regions import Region

#: An object that rewritten code holds as a constant: its kind, and what it is made from.
Symbol: TypeAlias = tuple[Literal["code", "region", "for", "while", "hot", "function"], Any]
#: Compiled code, the plain code that it stands for, a symbol for each index among its constants that needs one, and the
#: marshalled `Body` and `Listing` of its function if that can be inlined.
Unlinked: TypeAlias = tuple[CodeType, CodeType, tuple[tuple[int, Symbol], ...], tuple[bytes | None, ...]]


def link(unlinked: Unlinked) -> CodeType:
    """Runnable code, with new regions and counters among its constants, and its plain code as the last."""
    code, plain, symbols, forms = unlinked
    if not (symbols or forms):
        return plain
    constants = [*code.co_consts, Original(plain, *forms)]
    for index, (kind, detail) in symbols:
        constants[index] = _MAKERS[kind](detail)
    return code.replace(co_consts=tuple(constants))


_MAKERS: dict[str, Any] = {
    "code": link,
    "region": lambda fields: Region(*fields),
    "for": lambda _: ForCounter(),
    "while": lambda _: WhileCounter(),
    "hot": lambda fields: Hot(*fields),
    "function": functools.partial(getattr, written),
}


prepare()
