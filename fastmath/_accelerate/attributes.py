"""Reads an attribute where that runs none of the user's code."""

from __future__ import annotations

import collections
import inspect
import types
from typing import Any

from .._core.own_numpy import np

#: What is given in place of an attribute that only Python may read.
UNKNOWN = object()
#: Of a class with slots, and of a named tuple.
_FIELDS = (types.MemberDescriptorType, type(collections.namedtuple("_Pair", "first").first))  # type: ignore[attr-defined]
_PLAIN_LOOK_UPS = [each.__getattribute__ for each in (object, tuple, type, types.SimpleNamespace)]


def is_lazy_import(x: object) -> bool:
    return type(x) is getattr(types, "LazyImportType", None)


def stored_attribute(owner: Any, name: str) -> Any:
    """Its value, or `UNKNOWN`."""
    kind = type(owner)
    if kind is types.ModuleType:
        found = vars(owner).get(name, UNKNOWN)
        return UNKNOWN if is_lazy_import(found) or hasattr(kind, name) else found
    if kind in (int, float, complex) or (issubclass(kind, (np.generic, np.dtype)) and _is_numpys(kind)):
        return getattr(owner, name)
    if _of_class(kind, "__getattribute__") not in _PLAIN_LOOK_UPS:
        return UNKNOWN
    of_class = _of_class(kind, name)
    if type(of_class) in _FIELDS:
        return of_class.__get__(owner)
    if of_class is None and not issubclass(kind, type):
        return object.__getattribute__(owner, name)  # which leaves out `__getattr__`
    found = inspect.getattr_static(owner, name, UNKNOWN)
    return found if _of_class(type(found), "__get__") is None else UNKNOWN


def is_stored_plainly(owner: object, name: str) -> bool:
    """Whether to store there what is there already would do nothing."""
    if type(owner) is types.ModuleType or type(owner) is types.SimpleNamespace:
        return True
    of_class = _of_class(type(owner), name)
    is_field = type(of_class) is types.MemberDescriptorType
    return _of_class(type(owner), "__setattr__") is object.__setattr__ and (of_class is None or is_field)


def _of_class(kind: type, name: str) -> Any:
    for each in kind.__mro__:
        if name in each.__dict__:
            return each.__dict__[name]
    return None


def _is_numpys(kind: type) -> bool:
    return kind.__module__.partition(".")[0] == "numpy"
