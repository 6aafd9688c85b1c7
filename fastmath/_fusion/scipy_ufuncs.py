"""Those of SciPy's ufuncs that we have too. They keep SciPy's promotion, and its rules about errors."""

from __future__ import annotations

import sys
from typing import Any

from .._core.dtypes import BOOL, FLOAT32, FLOAT64
from .._core.errors import errstate
from .._core.own_numpy import np
from .._core.scalars import PYTHON_SCALARS
from .._functions import function_for
from .._functions.ufunc import UFUNCS
from .._ops.identities import scipy_reports_errors, scipys_op

#: NumPy has these too, so they are not among our special functions.
_ELEMENTARY = ("cbrt", "exp2", "expm1", "log1p")


def _ours(x: object) -> Any:
    if type(x) is not np.ufunc:
        return None
    name = x.__name__
    if name in _ELEMENTARY and getattr(sys.modules.get("scipy.special._ufuncs"), name, None) is x:
        return UFUNCS[name]
    return (op := scipys_op(x)) and function_for(op)


def is_ours_too(x: object) -> bool:
    return _ours(x) is not None


class ErrorState:
    """SciPy's, as an attribute that a check can read."""

    @property
    def reports_errors(self) -> bool:
        return scipy_reports_errors()


def call(ufunc: Any, /, *inputs: Any) -> Any:
    """Our result. None if we have no loop for the dtype that SciPy would compute in."""
    if not all(hasattr(x, "dtype") or x.__class__ in PYTHON_SCALARS for x in inputs):
        return None
    kinds = [x.__class__ if x.__class__ in (int, float, complex) else getattr(x, "dtype", BOOL) for x in inputs]
    dtype = ufunc.resolve_dtypes((*kinds, None))[-1]
    if dtype not in (FLOAT32, FLOAT64):
        return None
    ours = _ours(ufunc)
    if ours._operation.scipy_loops:
        return ours(*inputs, dtype=dtype)
    with errstate(all="ignore"):
        return ours(*inputs, dtype=dtype)
