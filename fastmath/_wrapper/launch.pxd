cimport numpy as cnp
from cpython.ref cimport PyObject

from fastmath._executor.fastmath_core cimport Program
from fastmath._wrapper.settings cimport Settings


cdef class Plan:
    cdef readonly Program program
    cdef readonly bytes name
    cdef readonly tuple input_dtypes
    cdef readonly tuple output_dtypes
    cdef readonly bint adds
    cdef readonly object explanation
    cdef readonly object guard
    cdef list reports

    cdef object launch_short(self, PyObject** inputs, object out)
    cpdef bint fold(self, size_t address, bint averages, tuple error_state, list inputs, cnp.ndarray results) except -1
    cdef int launch(
        self, list inputs, list outputs, cnp.ndarray mask, cnp.NPY_ORDER order, Settings settings, bint dry
    ) except -1
