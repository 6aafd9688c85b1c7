"""Lets threadpoolctl see and limit our pool, without importing it: that is slow and sets environment variables."""

from __future__ import annotations

from typing import Any

from .._core import VERSION
from .._core.import_hook import when_imported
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
            return VERSION

    threadpoolctl.register(FastmathController)


def install() -> None:
    when_imported("threadpoolctl", _register)
