"""NumPy's names and submodules, as fastmath's own."""

from __future__ import annotations

import functools
import importlib
import importlib.util
import operator
import sys
from collections.abc import Sequence
from importlib.machinery import ModuleSpec
from types import ModuleType
from typing import Any

import numpy as np

from .._core import own_numpy
from .._ops.identities import numpys_op
from .._ops.registry import OPS
from . import numba_support


@functools.cache
def _heavy_function(path: str) -> Any:
    from .._accelerate.calls import HeavyFunction

    made = HeavyFunction(OPS[path], operator.attrgetter(path)(own_numpy.np))
    numba_support.share_types()
    return made


def _ours_for(path: str, numpys: Any) -> Any:
    """What has NumPy's results on all cores, if we have that. A function that the program has put there stays."""
    is_heavy = path in OPS and OPS[path].heavy and not sys.is_finalizing() and numpys_op(numpys) is OPS[path]
    return _heavy_function(path) if is_heavy else numpys


@functools.cache
def _transforms() -> ModuleType:
    """`fastmath.fft`."""
    module = ModuleType("fastmath.fft", np.fft.__doc__)
    vars(module).update({name: _ours_for(f"fft.{name}", getattr(np.fft, name)) for name in np.fft.__all__})
    vars(module).update(__all__=np.fft.__all__, __path__=[], __getattr__=functools.partial(getattr, np.fft))
    return module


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
    value = _transforms() if name == "fft" else _ours_for(name, value)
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
        numpys = importlib.import_module(_numpys_name(module.__name__))
        sys.modules[module.__name__] = _transforms() if module.__name__ == "fastmath.fft" else numpys


def install() -> None:
    sys.meta_path.insert(0, _Submodules())
