"""Collects floating-point errors, so that they can be reported later or in part."""

from __future__ import annotations

from collections.abc import Iterable

import numpy as np

from .launch import report

_BITS = {"divide by zero": 1, "overflow": 2, "underflow": 4, "invalid value": 8}


class ErrorLog(list[tuple[str, int]]):
    """The name of each function that raised an error inside `recording`, and NumPy's bit for that error."""

    def recording(self) -> np.errstate:
        return np.errstate(all="log", call=self)

    def write(self, message: str) -> None:
        error, _, name = message.removeprefix("Warning: ").strip().partition(" encountered in ")
        self.append((name, _BITS[error]))


def report_all(errors: Iterable[tuple[str, int]]) -> None:
    for name, bit in errors:
        report(name, bit)
