"""NumPy's element-wise math and reductions, several times faster, within 1 ULP. Every other name is NumPy's own."""

import functools as _functools
import os as _os

import numpy as _numpy

from . import _interop, _released
from ._accelerate import accelerate, accelerate_imports, profile
from ._core import VERSION as _VERSION
from ._dropin import namespace as _namespace
from ._dropin import numba_support as _numba_support
from ._dropin.extension import load_ipython_extension, unload_ipython_extension  # noqa: F401
from ._dropin.patch import patch_numpy, unpatch_numpy
from ._executor import threadpoolctl_support as _threadpoolctl_support
from ._functions.angle import angle
from ._functions.array import Array
from ._functions.config import show_config
from ._functions.elementwise import PUBLIC as _FROM_TABLE
from ._functions.explain import explain
from ._functions.extremes import minmax
from ._functions.gelu import gelu
from ._functions.histograms import histogram, self_binning_histogram
from ._functions.options import options, set_options
from ._functions.options import read_environment as _read_environment
from ._functions.piecewise import clip, nan_to_num, where
from ._functions.reductions import PUBLIC as _REDUCTIONS
from ._functions.rounding import round, round_
from ._functions.rounding import round as around
from ._fusion import fuse, vjp

__version__ = _VERSION

__all__ = ["explain", "histogram", "minmax", "options", "self_binning_histogram", "set_options", "show_config"]
__all__ += ["Array", "around", "clip", "gelu", "patch_numpy", "round", "round_", "unpatch_numpy", "where"]
__all__ += ["accelerate", "accelerate_imports", "angle", "fuse", "nan_to_num", "profile", "vjp"]
__all__ += [*_FROM_TABLE, *_REDUCTIONS]
_OURS = tuple(__all__)
globals().update(_FROM_TABLE | _REDUCTIONS)
__all__ += sorted(set(_numpy.__all__) - set(_OURS))
__getattr__, __dir__ = (_functools.partial(each, globals()) for each in (_namespace.attribute, _namespace.names))

_read_environment(_os.environ)
_interop.install()
_released.install()
_threadpoolctl_support.install()
_namespace.install()
_numba_support.install()
