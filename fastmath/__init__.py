"""NumPy's element-wise math, several times faster and within 1 ULP. Every other name is NumPy's own."""

import os as _os

import numpy as _numpy

from ._config import show_config
from ._dropin import namespace as _namespace
from ._dropin import numba_support as _numba_support
from ._dropin.patch import patch_numpy, unpatch_numpy
from ._executor import threadpoolctl_support as _threadpoolctl_support
from ._functions.array import Array
from ._functions.choices import clip, where
from ._functions.gelu import gelu
from ._functions.rounding import round, round_
from ._functions.rounding import round as around
from ._functions.rows import public_functions as _public_functions
from ._fusion import fuse, vjp
from ._histograms import histogram, minmax, self_binning_histogram
from ._wrapper.explanation import explain
from ._wrapper.options import options, set_options
from ._wrapper.options import read_environment as _read_environment

__version__ = "0.1.0"

_FROM_TABLE = _public_functions()
globals().update(_FROM_TABLE)
__all__ = ["explain", "histogram", "minmax", "options", "self_binning_histogram", "set_options", "show_config"]
__all__ += ["Array", "around", "clip", "gelu", "patch_numpy", "round", "round_", "unpatch_numpy", "where"]
__all__ += ["fuse", "vjp"]
__all__ += _FROM_TABLE
_OURS = tuple(__all__)
__all__ += sorted(set(_numpy.__all__) - set(_OURS))
__getattr__, __dir__ = _namespace.attribute, _namespace.names

_read_environment(_os.environ)
_threadpoolctl_support.install()
_namespace.install()
_numba_support.install()
