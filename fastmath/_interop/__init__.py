"""Other libraries' arrays. A library's module here takes one apart, calls us on what is inside, and rebuilds it.

Arrays are recognised by the names of their classes, so no library is imported unless the caller has imported it.
"""

from __future__ import annotations

import functools
import importlib
from collections.abc import Callable
from typing import Any

#: A package and a class in it, and the module that serves them. Those that can hold the others come first.
_MODULES = {
    ("xarray", "DataArray"): "xarray",
    ("xarray", "Dataset"): "xarray",
    ("xarray", "Variable"): "xarray",
}
_ORDER = list(dict.fromkeys(_MODULES.values()))


@functools.lru_cache(maxsize=256)
def library_of(kind: type) -> str | None:
    names = ((str(base.__module__).partition(".")[0], base.__name__) for base in kind.__mro__)
    return next((_MODULES[name] for name in names if name in _MODULES), None)


def dispatch(function: Callable[..., Any], arguments: tuple[Any, ...], keywords: dict[str, Any]) -> Any:
    """`function(*arguments, **keywords)` for an element-wise function, or NotImplemented if no module here serves."""
    libraries = [library for x in arguments if (library := library_of(type(x)))]  # type: ignore[arg-type]
    if not libraries or keywords or (hasattr(function, "_reduces")):
        return NotImplemented
    return importlib.import_module(f"{__name__}.{min(libraries, key=_ORDER.index)}").call(function, arguments)
