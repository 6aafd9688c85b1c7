"""The private modules that released pickles name, which have since moved."""

from __future__ import annotations

import functools
import importlib
import sys
from types import ModuleType
from typing import Any

#: For each old module, where each of its names is now. A package has none.
_MOVED = {
    "_config": {"show_config": "_functions.config"},
    "_functions.choices": dict.fromkeys(("clip", "where"), "_functions.piecewise"),
    "_histograms": {},
    "_histograms.self_binning": {"Histogram": "_functions.histograms.self_binning"},
    "_wrapper": {},
    "_wrapper.explanation": {"Explanation": "_core.explanation", "explain": "_functions.explain"},
}


def _find(homes: dict[str, str], name: str) -> Any:
    if name not in homes:
        raise AttributeError(name)
    return getattr(importlib.import_module(f"fastmath.{homes[name]}"), name)


def install() -> None:
    for old, homes in _MOVED.items():
        module = sys.modules[f"fastmath.{old}"] = ModuleType(f"fastmath.{old}")
        vars(module).update(__getattr__=functools.partial(_find, homes), __path__=[])
