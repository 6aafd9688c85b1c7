"""Lets threadpoolctl see and limit our pool, without importing it: that is slow and sets environment variables."""

from __future__ import annotations

import importlib.util
import sys
from collections.abc import Sequence
from importlib.machinery import ModuleSpec
from types import ModuleType
from typing import Any

from . import fastmath_core


def _register(threadpoolctl: Any) -> None:
    if not hasattr(threadpoolctl, "register"):  # before 3.2
        return

    class FastmathController(threadpoolctl.LibController):  # type: ignore[misc]
        user_api = internal_api = "fastmath"
        filename_prefixes = ("fastmath_core",)
        check_symbols = ("fastmath_execute",)

        def get_num_threads(self) -> int:
            return fastmath_core.thread_limit()

        def set_num_threads(self, num_threads: int) -> None:
            # Leaving a block sets the number seen on entry, which must not outlast a later change of affinity.
            fastmath_core.set_thread_limit(0)
            if num_threads != fastmath_core.thread_limit():
                fastmath_core.set_thread_limit(num_threads)

        def get_version(self) -> str:
            return str(sys.modules["fastmath"].__version__)

    threadpoolctl.register(FastmathController)


class _RegisterOnImport:
    """A finder that leaves the finding to the others, and registers us once the module has run."""

    searching = False

    def find_spec(self, name: str, path: Sequence[str] | None, target: ModuleType | None = None) -> ModuleSpec | None:
        if name != "threadpoolctl" or self.searching:
            return None
        self.searching = True
        try:
            spec = importlib.util.find_spec(name)
        finally:
            self.searching = False
        if spec is None or spec.loader is None:
            return None
        loader, execute = spec.loader, spec.loader.exec_module

        def execute_and_register(module: ModuleType) -> None:
            execute(module)
            if module.__name__ == name:  # a loader may serve other modules too
                _register(module)

        loader.exec_module = execute_and_register  # type: ignore[method-assign]
        return spec


def install() -> None:
    if "threadpoolctl" in sys.modules:
        _register(sys.modules["threadpoolctl"])
    else:
        sys.meta_path.insert(0, _RegisterOnImport())
