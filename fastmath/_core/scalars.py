"""The rules for scalars: what counts as one, and when two constants mean the same."""

from __future__ import annotations

from collections.abc import Hashable
from typing import Any

from .own_numpy import np

PYTHON_SCALARS = (bool, int, float, complex)


def is_number(x: object) -> bool:
    """Whether it is one of Python's numbers or NumPy's scalars. Not by `isinstance`, which a tracer satisfies."""
    return type(x) in PYTHON_SCALARS or issubclass(type(x), np.generic)


def spelling_of(x: Any) -> Hashable:
    """A key that is equal only for constants that mean the same, as 1 and True or the two zeros do not."""
    kind: Any = type(x)
    if kind is tuple:
        return tuple(map(spelling_of, x))
    if kind is float or kind is complex:
        return kind, repr(x)
    if kind is slice:
        return kind, spelling_of((x.start, x.stop, x.step))
    return kind, x.tobytes() if issubclass(kind, np.generic) else x
