"""NumPy's names as they were when the package loaded.

A program may replace one, as ``mock.patch("numpy.sum")`` does. What it puts there is for its own calls, not for ours.
"""

import types
from typing import TYPE_CHECKING

import numpy

__all__ = ["np"]

if TYPE_CHECKING:
    import numpy as np
else:
    np = types.ModuleType("numpy")
    vars(np).update(vars(numpy))  # with its `__getattr__`, which imports a subpackage on first use
