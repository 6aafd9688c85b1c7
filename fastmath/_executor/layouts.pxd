cimport cython
cimport numpy as cnp
from cpython.ref cimport PyObject
from libcpp.vector cimport vector

from fastmath._core.cache cimport Cache


@cython.final
cdef class Layouts:
    cdef object outline
    cdef vector[Py_ssize_t] leaves
    cdef Cache known
    cdef bint is_flat, keeps_c_order, keeps_f_order

    cdef bint are_plain(self, PyObject** values) except -1
    cpdef object for_call(self, list state)
    cdef bint are_in_c_order(self, PyObject** values) except -1
    cdef bint are_in_f_order(self, PyObject** values) except -1


cpdef object laid_out(results, tuple wanted)
cdef bint is_in_c_order(cnp.ndarray x) noexcept
