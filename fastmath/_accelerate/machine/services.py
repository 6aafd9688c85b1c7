"""What running machine code asks of Python. It remembers most of the answers."""

from __future__ import annotations

from typing import Any

from ..._core.interruptions import reraise_interruption
from .. import attributes
from .signatures import BY_TYPE, generator_types, signature_of

#: As objects.hpp has them.
MAY_READ, MAY_WRITE, IS_PROPERTY = 1, 2, 4


def poll() -> None:
    """At the start of any function, Python runs the handlers of signals and lets other threads have the GIL."""


def has_signature(x: object, wanted: tuple[Any, ...]) -> int:
    """1 if it has, and 2 more if all objects of its type have the same."""
    found = signature_of(x)
    return (found == wanted) + 2 * (found in BY_TYPE)


def attribute_access(owner: object, name: str) -> int:
    """What may be done with this attribute of any object of the owner's type, with none of the user's code."""
    if type(owner) in generator_types():
        return MAY_READ
    may_read, may_write, is_property = attributes.access_to(type(owner), name)
    return MAY_READ * may_read + MAY_WRITE * may_write + IS_PROPERTY * is_property


def attribute_of_class(owner: type, name: str) -> Any:
    if (found := attributes.stored_attribute(owner, name)) is attributes.UNKNOWN:
        raise AttributeError(name)
    return found


def is_interruption(error: BaseException) -> bool:
    try:
        reraise_interruption(error)
    except BaseException as raised:
        if raised is not error:
            raise
        return True
    return not isinstance(error, Exception)
