"""Other libraries' arrays. A library's module here takes one apart, calls us on what is inside, and rebuilds it.

Arrays are recognised by the names of their classes, so no library is imported unless the caller has imported it.
"""

from __future__ import annotations

import functools
import importlib
from collections.abc import Callable
from typing import Any

import numpy as np

from .._dtypes import is_device_array
from .calls import Call, overrides_ufuncs

#: Each module here, with the package and the classes that it serves. Those that can hold the others come first.
_MODULES = {
    "xarray": ("xarray", ("DataArray", "Dataset", "Variable")),
    "pandas": ("pandas", ("Series", "DataFrame", "Index", "ExtensionArray")),
    "pint": ("pint", ("Quantity",)),
    "dask": ("dask", ("Array",)),
    "astropy": ("astropy", ("Quantity",)),
    "torch": ("torch", ("Tensor",)),
    "sparse": ("scipy", ("sparray", "spmatrix")),
    "subclasses": ("numpy", ("ndarray",)),
}


@functools.lru_cache(maxsize=256)
def _library_of_type(kind: type) -> str | None:
    ancestors = {(str(base.__module__).partition(".")[0], base.__name__) for base in kind.__mro__}
    for module, (package, classes) in _MODULES.items():
        if kind is not np.ndarray and any((package, name) in ancestors for name in classes):
            return module
    return None


def library_of(x: object) -> str | None:
    """The name of the module here that serves `x`."""
    kind: type = type(x)
    return _library_of_type(kind)


@functools.cache
def _server(module: str) -> Callable[[Call], Any]:
    serve: Callable[[Call], Any] = importlib.import_module(f"{__name__}.{module}").serve
    return serve


def dispatch(
    function: Callable[..., Any], arguments: tuple[Any, ...], keywords: dict[str, Any], insists: bool = False
) -> Any:
    """``function(*arguments, **keywords)``, or NotImplemented if it is for NumPy or the array's own library to do.

    The function is element-wise or fused, and `arguments` are just its inputs.
    """
    if len(arguments) == 1 and not keywords and (module := library_of(arguments[0])):
        return _server(module)(Call(function, arguments, (), keywords, insists))
    call = Call.of(function, arguments, keywords, insists)
    libraries = set()
    for x in (*call.inputs, *call.outs, call.where):
        if library := library_of(x):
            libraries.add(library)
        elif overrides_ufuncs(x) and not is_device_array(x):
            return NotImplemented
    for module in _MODULES:
        if module in libraries:
            return _server(module)(call)
    return NotImplemented
