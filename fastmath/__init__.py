"""NumPy's element-wise math, several times faster and within 1 ULP."""

import os as _os

from ._config import show_config
from ._executor import threadpoolctl_support as _threadpoolctl_support
from ._functions.array import Array
from ._functions.choices import clip, where
from ._functions.gelu import gelu
from ._functions.rounding import round, round_
from ._functions.rounding import round as around
from ._functions.rows import public_functions as _public_functions
from ._histograms import histogram, minmax, self_binning_histogram
from ._wrapper.explanation import explain
from ._wrapper.options import options, set_options
from ._wrapper.options import read_environment as _read_environment

__version__ = "0.1.0"

_FROM_TABLE = _public_functions()
globals().update(_FROM_TABLE)
__all__ = ["explain", "histogram", "minmax", "options", "self_binning_histogram", "set_options", "show_config"]
__all__ += ["Array", "around", "clip", "gelu", "round", "round_", "where"]
__all__ += _FROM_TABLE

_read_environment(_os.environ)
_threadpoolctl_support.install()
