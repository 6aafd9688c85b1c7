cimport numpy as cnp
from cpython.ref cimport PyObject
from libc.stddef cimport ptrdiff_t

from fastmath._core.settings cimport Settings
from fastmath._executor.fastmath_core cimport Folding, Operands, Program


cdef class Plan:
    cdef readonly tuple input_dtypes
    cdef readonly tuple output_dtypes
    cdef readonly object explanation
    cdef readonly object guard

    cpdef launch(self, list inputs, list outputs, Settings settings, where=*, int order=*)
    cdef object launch_short(self, PyObject** inputs, object out, Settings settings)


cdef class CpuPlan(Plan):
    cdef readonly Program program
    cdef str name
    cdef list reports

    cdef int execute(self, const Operands& operands, ptrdiff_t count, Settings settings, const Folding*) except -1
