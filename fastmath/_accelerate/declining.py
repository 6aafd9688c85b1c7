"""The reasons for which a region leaves its code to Python."""

from __future__ import annotations

from typing import Any

from .._core.own_numpy import np


class Declined(Exception):
    """The region has met what only Python can do, this time."""


class Refused(Declined):
    """The same holds whenever the guards so far do."""


class Foreign(Refused):
    """An operand is not a plain array or a number. The message is its type."""


class TooSmall(Declined):
    """The arrays are small. Its argument is their size."""


def describe(x: Any) -> str:
    """The message of a `Foreign`."""
    return f"{x.dtype} ndarray" if type(x) is np.ndarray else type(x).__name__
