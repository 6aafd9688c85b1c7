"""Gathers the package's public names. Importing it reads the environment and registers us with other libraries."""

import functools
import os
from typing import Any

from . import _interop, _released
from ._accelerate import accelerate, accelerate_imports, profile
from ._core.own_numpy import np
from ._core.shutdown import load_numpys_methods
from ._dropin import namespace, numba_support
from ._dropin.extension import load_ipython_extension, unload_ipython_extension
from ._dropin.patch import patch_numpy, unpatch_numpy
from ._executor import threadpoolctl_support
from ._functions.angle import angle
from ._functions.array import Array
from ._functions.config import show_config
from ._functions.elementwise import PUBLIC as _FROM_TABLE
from ._functions.explain import explain
from ._functions.extremes import minmax
from ._functions.gelu import gelu
from ._functions.histograms import histogram, self_binning_histogram
from ._functions.options import options, read_environment, set_options
from ._functions.piecewise import clip, nan_to_num, where
from ._functions.reductions import PUBLIC as _REDUCTIONS
from ._functions.rounding import round, round_
from ._functions.rounding import round as around
from ._fusion import fuse, vjp

__all__ = ["explain", "histogram", "minmax", "options", "self_binning_histogram", "set_options", "show_config"]
__all__ += ["Array", "around", "clip", "gelu", "patch_numpy", "round", "round_", "unpatch_numpy", "where"]
__all__ += ["accelerate", "accelerate_imports", "angle", "fuse", "nan_to_num", "profile", "vjp"]


def export(package: dict[str, Any]) -> None:
    """Put our names among the package's globals, and forward the rest to NumPy."""
    ours = {name: globals()[name] for name in __all__} | _FROM_TABLE | _REDUCTIONS
    package.update(
        ours,
        _OURS=tuple(ours),
        __all__=[*ours, *sorted(set(np.__all__) - set(ours))],
        __getattr__=functools.partial(namespace.attribute, package),
        __dir__=functools.partial(namespace.names, package),
        load_ipython_extension=load_ipython_extension,
        unload_ipython_extension=unload_ipython_extension,
    )


read_environment(os.environ)
load_numpys_methods()
_interop.install()
_released.install()
threadpoolctl_support.install()
namespace.install()
numba_support.install()
