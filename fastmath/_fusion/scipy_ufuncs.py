"""Those of SciPy's ufuncs that we have too. They keep SciPy's promotion, and its silence about errors."""

from __future__ import annotations

import sys
from typing import Any

import numpy as np

from .._core.dtypes import BOOL, FLOAT32, FLOAT64
from .._functions import special
from .._functions.ufunc import UFUNCS, Ufunc
from .._graph.promotion import PYTHON_SCALARS

_OURS = {name: UFUNCS[name] for name in ("cbrt", "exp2", "expm1", "log1p")}
_OURS |= {name: function for name, function in special.PUBLIC.items() if type(function) is Ufunc}


def is_ours_too(x: object) -> bool:
    return (
        type(x) is np.ufunc and x.__name__ in _OURS and getattr(sys.modules.get("scipy.special"), x.__name__, None) is x
    )


def call(ufunc: Any, /, *inputs: Any) -> Any:
    """None if we have no loop for the dtype that SciPy would compute in."""
    if not all(hasattr(x, "dtype") or x.__class__ in PYTHON_SCALARS for x in inputs):
        return None
    kinds = [x.__class__ if x.__class__ in (int, float, complex) else getattr(x, "dtype", BOOL) for x in inputs]
    dtype = ufunc.resolve_dtypes((*kinds, None))[-1]
    if dtype not in (FLOAT32, FLOAT64):
        return None
    ours = _OURS[ufunc.__name__]
    if ours._operation.scipy_loops:
        return ours(*inputs, dtype=dtype)
    with np.errstate(all="ignore"):
        return ours(*inputs, dtype=dtype)
