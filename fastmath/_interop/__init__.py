"""Other libraries' arrays. A library's module here takes one apart, calls us on what is inside, and rebuilds it."""

from __future__ import annotations

import functools
import importlib
import sys

from .._core.protocol import Adapter, register_library
from . import subclasses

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


def _load(module: str) -> Adapter:
    if module == "subclasses":
        return subclasses.ADAPTER
    if sys.is_finalizing():  # no import works any more, so the call is left to the array's own library
        return Adapter(lambda call: None)
    adapter: Adapter = importlib.import_module(f"{__name__}.{module}").ADAPTER
    return adapter


def install() -> None:
    for module, (package, classes) in _MODULES.items():
        register_library(module, package, classes, functools.partial(_load, module))
