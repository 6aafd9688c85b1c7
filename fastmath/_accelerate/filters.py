"""The filters of `warnings`, read and added to without disturbing other threads, as `catch_warnings` would."""

from __future__ import annotations

import contextlib
import threading
import warnings
from collections.abc import Iterator
from typing import Any


def filters_in_force() -> Any:
    """With context-aware warnings, `warnings.filters` does not show those of a `catch_warnings`."""
    return getattr(warnings, "_get_filters", lambda: warnings.filters)()


class ThreadFilter:
    """Takes this action on each warning of this thread, until its `end`. In the filters it stands for a pattern."""

    def __init__(self, action: str) -> None:
        self._thread: int | None = threading.get_ident()
        self._filters, self._entry = filters_in_force(), (action, self, Warning, None, 0)
        self._filters.insert(0, self._entry)

    def match(self, message: str) -> bool:
        return threading.get_ident() == self._thread

    def end(self) -> None:
        self._thread = None  # another thread may have copied the filters
        if self._entry in self._filters:
            self._filters.remove(self._entry)
        del self._entry


@contextlib.contextmanager
def compiling_quietly() -> Iterator[None]:
    """For source that Python has compiled already, and whose warnings it gave then."""
    quiet = ThreadFilter("ignore")
    try:
        yield
    finally:
        quiet.end()
