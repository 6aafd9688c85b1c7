"""`angle`."""

from __future__ import annotations

import math
from typing import Any

from .._core import protocol
from .._core.dtypes import kernel_name
from .._core.own_numpy import np
from .._core.tasks import Routed, Task, by_numpy, later
from .._table import OF_COMPLEX
from . import provide
from .fallback import FOREIGN, runs_on_fastmath
from .ufunc import UFUNCS


@Routed
def angle(z: Any, deg: bool = False) -> Task[Any]:
    """The angle of a complex number from the positive real axis, from -pi to pi, or with `deg` in degrees.

    It is ``arctan2(z.imag, z.real)``, within 1 ULP.

    Examples
    --------
    >>> fm.angle([1, 1j, -1 - 1j], deg=True)
    array([   0.,   90., -135.])
    """
    if recorded := protocol.recorded(angle, z, deg=deg):
        return recorded
    if type(z) in (list, tuple, range, bool, int, float, complex):
        z = np.asarray(z)
    if not (type(z) is np.ndarray or issubclass(type(z), np.generic) or runs_on_fastmath(z)):
        return by_numpy(FOREIGN, np.angle, z, deg)
    if kernel_name(z.dtype) in OF_COMPLEX["phase"].dtypes:
        task = later(UFUNCS["phase"], z)
    else:
        task = later(UFUNCS["arctan2"], *((z.imag, z.real) if z.dtype.kind == "c" else (0, z)))
    return task.then(lambda radians: radians * (180 / math.pi)) if deg else task


provide("angle", angle)
