"""What a process needs before it has rewritten code, whether it rewrites that itself or is sent it."""

from __future__ import annotations

import functools
import importlib
from types import ModuleType

from .._core.import_hook import when_imported
from . import hot, readers


def _serve_arrays(numpy: ModuleType) -> None:
    for name in ("operators", "attempts"):
        importlib.import_module(f"{__package__}.{name}")
    from .._core import settings

    hot.serve(_new_runner, lambda: settings.current().jit == "always", numpy.ndarray)


def _new_runner(entry: hot.Hot, is_wanted_now: bool) -> hot.Runner | None:
    from . import machine

    return machine.runner_for(entry, is_wanted_now)


@functools.cache
def prepare() -> None:
    """Imports no NumPy. A process that never has rewritten code never calls this, and is untouched."""
    readers.install()
    when_imported("numpy", _serve_arrays)
