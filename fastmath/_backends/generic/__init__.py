"""The generic backend: long double, complex, accumulation, and CPUs that the other two do not serve.

An element's arithmetic is that of NumPy's inner loop, which is how long double and complex match NumPy
for every row with no code of their own.
"""

from __future__ import annotations

import numpy as np

from ..._dtypes import FLOAT32, FLOAT64, DType, kernel_name
from ..._table import Operation
from .. import Loop, simd
from . import loops

_LONG_DOUBLE = np.dtype(np.longdouble)
_LONG_DOUBLE_IS_WIDER = np.finfo(_LONG_DOUBLE).nmant > np.finfo(FLOAT64).nmant
_WIDER: dict[DType, DType] = {FLOAT32: FLOAT64, FLOAT64: _LONG_DOUBLE}


def operation_loop(operation: Operation, dtype: DType) -> tuple[Loop, DType] | None:
    """A loop, and the dtype that it computes in: NumPy's own float32 and float64 can be several ULP off."""
    element = kernel_name(dtype)
    has_kernel = element in operation.dtypes
    wide = _WIDER.get(dtype, dtype) if operation.is_approximate else dtype
    numpy_will_do = dtype.kind == "f" and (wide != _LONG_DOUBLE or _LONG_DOUBLE_IS_WIDER)
    # What is kept from MKL promises more than 1 ULP, such as that x ** 2 is x * x. Only our kernel keeps that.
    numpy_will_do &= not operation.is_approximate or operation.mkl is not None
    if operation.promotes_like is None and (numpy_will_do or not has_kernel):
        dtypes = [wide if code == "T" else np.dtype(code) for code in operation.codes]
        loop = loops.numpy_loop(getattr(np, operation.name), dtypes, 8 * operation.cost)
        if loop:
            return loop, wide
    return (simd.kernel_loop(operation, element, "scalar"), dtype) if has_kernel else None
