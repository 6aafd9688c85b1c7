"""NumPy's names and submodules, as fastmath's own."""

from __future__ import annotations

import importlib
import importlib.util
import sys
from collections.abc import Sequence
from importlib.machinery import ModuleSpec
from types import ModuleType
from typing import Any

import numpy as np


def attribute(package: dict[str, Any], name: str) -> Any:
    """The package's `__getattr__`."""
    if name == "special":
        # Only when it is wanted: pickle would find SciPy's functions in it, and name them after it.
        return importlib.import_module("fastmath.special")
    try:
        value = getattr(np, name)
    except AttributeError as error:
        if str(error) != f"module 'numpy' has no attribute {name!r}":
            raise  # NumPy says what has replaced a name that it removed
        raise AttributeError(f"module 'fastmath' has no attribute {name!r}") from None
    if name in vars(np):  # a deprecated name is not, and must warn at each use
        package[name] = value
    return value


def names(package: dict[str, Any]) -> list[str]:
    """The package's `__dir__`."""
    return list({*package, "special", *dir(np)})


def _numpys_name(name: str) -> str:
    return "numpy" + name.removeprefix("fastmath")


class _Submodules:
    """Imports `fastmath.linalg` as the very module `numpy.linalg`.

    It precedes Python's own finder, which would load a second copy of a nested module such as `fastmath.lib.npyio`.
    """

    def find_spec(self, name: str, path: Sequence[str] | None, target: ModuleType | None = None) -> ModuleSpec | None:
        if not name.startswith("fastmath.") or name.startswith("fastmath._"):
            return None
        if "._" in name:
            raise ModuleNotFoundError(f"{_numpys_name(name)} is private to NumPy: import it by that name", name=name)
        if importlib.util.find_spec(_numpys_name(name)) is None:
            return None
        return ModuleSpec(name, self)  # type: ignore[arg-type]

    def create_module(self, spec: ModuleSpec) -> None:
        """A blank one. Were NumPy's module given here, its `__spec__` would be overwritten."""

    def exec_module(self, module: ModuleType) -> None:
        sys.modules[module.__name__] = importlib.import_module(_numpys_name(module.__name__))


def install() -> None:
    sys.meta_path.insert(0, _Submodules())
