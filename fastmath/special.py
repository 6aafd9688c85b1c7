"""A stand-in for `scipy.special`. Every name that is not fastmath's own is SciPy's."""

import functools as _functools

from ._functions import special as _special

globals().update(_special.PUBLIC)
__getattr__, __dir__ = _special.attribute, _functools.partial(_special.names, globals())
