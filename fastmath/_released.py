"""The private names that released pickles hold, which have since moved or gone."""

from __future__ import annotations

import functools
import importlib
import sys
from types import ModuleType
from typing import Any

from ._core.import_hook import when_imported

#: For each old module, where each of its names is now. A package has none.
_MOVED = {
    "_config": {"show_config": "_functions.config"},
    "_functions.choices": dict.fromkeys(("clip", "where"), "_functions.piecewise"),
    "_histograms": {},
    "_histograms.self_binning": {"Histogram": "_functions.histograms.self_binning"},
    "_wrapper": {},
    "_wrapper.explanation": {"Explanation": "_core.explanation", "explain": "_functions.explain"},
}
_RESTING = {
    "_accelerate.guards": ("ForGuard", "WhileGuard"),
    "_accelerate.recipes": ("Instruction", "Recipe"),
    "_accelerate.sites": ("Site",),
}


def _find(homes: dict[str, str], name: str) -> Any:
    if name not in homes:
        raise AttributeError(name)
    return getattr(importlib.import_module(f"fastmath.{homes[name]}"), name)


class _Call:
    """A constant of an accelerated function that was pickled by value. Its code calls ``(-constant)(...)``."""

    def __init__(self, name: str) -> None:
        self._name = name
        importlib.import_module("fastmath._accelerate.preparation").prepare()

    def __neg__(self) -> Any:
        return getattr(importlib.import_module("fastmath._accelerate.written"), self._name)


class _Resting:
    """Any other constant of such a function. Its code asks ``~constant``, and so always runs as written."""

    def __init__(self, *fields: Any) -> None:
        pass

    def __invert__(self) -> bool:
        return False


def _add_calls(calls: ModuleType) -> None:
    vars(calls).update(Namesake=functools.partial(_Call, "namesake"), Power=functools.partial(_Call, "pow"))


def install() -> None:
    when_imported("fastmath._accelerate.calls", _add_calls)
    for old, homes in _MOVED.items():
        module = sys.modules[f"fastmath.{old}"] = ModuleType(f"fastmath.{old}")
        vars(module).update(__getattr__=functools.partial(_find, homes), __path__=[])
    for old, names in _RESTING.items():
        module = sys.modules[f"fastmath.{old}"] = ModuleType(f"fastmath.{old}")
        vars(module).update(dict.fromkeys(names, _Resting))
