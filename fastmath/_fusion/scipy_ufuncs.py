"""Those of SciPy's ufuncs that we have too. They keep SciPy's promotion, and its silence about errors."""

from __future__ import annotations

import sys
from typing import Any

import numpy as np

from .._core.dtypes import FLOAT32, FLOAT64
from .._functions.ufunc import UFUNCS

_ROWS = {"expit": "sigmoid", "log_expit": "logsigmoid"} | {
    name: name for name in ("erf", "cbrt", "exp2", "expm1", "log1p")
}


def is_ours_too(x: object) -> bool:
    return (
        type(x) is np.ufunc and x.__name__ in _ROWS and getattr(sys.modules.get("scipy.special"), x.__name__, None) is x
    )


def call(ufunc: Any, x: Any, /) -> Any:
    """None if we have no loop for the dtype that SciPy would compute in."""
    dtype = ufunc.resolve_dtypes((x.dtype, None))[0]
    if dtype not in (FLOAT32, FLOAT64):
        return None
    with np.errstate(all="ignore"):
        return UFUNCS[_ROWS[ufunc.__name__]](x, dtype=dtype)
