"""Which operations on CuPy's arrays accelerated code takes over. All others are CuPy's, with its errors and layouts.

An operation is taken if its function has `on_device` in the registry, its arrays have one `float_dtype`, and its
numbers suit that. Its result then qualifies too, so a region takes just what is taken as written.
"""

from cpython.float cimport PyFloat_CheckExact
from cpython.long cimport PyLong_CheckExact
from libc.float cimport FLT_MAX
from libc.math cimport fabs

import sys

from fastmath._core.dtypes import FLOAT32, FLOAT64
from fastmath._table import OPERATIONS

cdef object LARGEST_EXACT_INTEGER = 1 << 24
cdef dict modules = sys.modules


def row_for(op, bint is_ours):
    """The row that a region applies to CuPy's arrays for an operation, or None. `is_ours` if it was called as ours."""
    if not op.on_device:
        return None
    row = OPERATIONS[op.name]
    if op.on_device == "same" or is_ours:
        return row
    # As written these are CuPy's, since Python calls its operators. So a region's have the same bits.
    return row._replace(name=f"flushed_{op.name}", kernel="flushed.hpp", promotes_like=op.name)


cpdef str short_cut_of(exponent):
    """The function of one argument that serves CuPy's ``**``, or None. `sqrt` differs from `power` at -0 and -inf."""
    if PyLong_CheckExact(exponent) and exponent == 2:
        return "square"
    return "sqrt" if PyFloat_CheckExact(exponent) and exponent == 0.5 else None


cpdef bint is_cupys(x) except -1:
    """Whether it is one of CuPy's arrays, and of no subclass."""
    cupy = modules.get("cupy")
    return cupy is not None and type(x) is getattr(cupy, "ndarray", None)


cdef bint is_in_c_order(x) except -1:
    cdef Py_ssize_t stride, length, outer = -1
    for stride, length in zip(<tuple>x.strides, <tuple>x.shape):
        if stride and length > 1:
            if 0 < outer < max(stride, -stride):
                return False
            outer = max(stride, -stride)
    return True


cdef bint suits(number, dtype) except -1:
    """Whether every version of CuPy converts it to the dtype, and with no complaint."""
    if PyFloat_CheckExact(number):
        return not fabs(number) > FLT_MAX
    return abs(number) <= LARGEST_EXACT_INTEGER if PyLong_CheckExact(number) else type(number) is dtype.type


cpdef object float_dtype(list operands, dtype=None):
    """The one dtype of CuPy's arrays among these, or None if the operation is not taken. `dtype` is that of others.

    They must be float32 or float64, on the current device, and in C order, which is that of CuPy's results.
    """
    device = None
    for x in operands:
        if not is_cupys(x):
            continue
        own = x.dtype
        if dtype is None and (own is FLOAT32 or own is FLOAT64):
            dtype = own
        if device is None:
            device = modules["cupy"].cuda.runtime.getDevice()
        if own is not dtype or x.data.device_id != device or not is_in_c_order(x):
            return None
    if dtype is not None:
        for x in operands:
            if not (is_cupys(x) or suits(x, dtype)):
                return None
    return dtype
