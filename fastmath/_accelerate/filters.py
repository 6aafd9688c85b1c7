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


class _InThread:
    """In a filter it takes the place of a pattern, and matches any message of one thread."""

    def __init__(self) -> None:
        self.thread: int | None = threading.get_ident()

    def match(self, message: str) -> bool:
        return threading.get_ident() == self.thread


@contextlib.contextmanager
def compiling_quietly() -> Iterator[None]:
    """For source that Python has compiled already, and whose warnings it gave then."""
    filters, pattern = filters_in_force(), _InThread()
    filters.insert(0, entry := ("ignore", pattern, Warning, None, 0))
    try:
        yield
    finally:
        pattern.thread = None  # another thread may have copied the filters
        with contextlib.suppress(ValueError):
            filters.remove(entry)
