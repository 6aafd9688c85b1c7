cimport cython
cimport numpy as cnp
from cpython.ref cimport PyObject

from fastmath._core.tasks cimport Function


cdef enum Use:
    ARRAYS
    OPTIONS
    OURS
    QUIET
    UNKNOWN


cdef enum Sort:
    FOREIGN
    NUMBER
    ARRAY
    PENDING


@cython.final
cdef class Callee(Function):
    cdef readonly object theirs, ours
    #: What a site puts off in its place for CuPy's arrays, or None.
    cdef Callee on_device
    cdef Use use
    cdef int operand_count
    #: Whether it is a reduction whose results are always NumPy's, so that either may serve.
    cdef bint is_like_numpys
    #: What `recent` knows it by: its function, or the definition of the array's method.
    cdef void* identity
    cdef bint is_method, is_operator, is_scipys, takes_maps

    cdef object call(self, PyObject** arguments, Py_ssize_t count, tuple keywords)
    cdef inline bint leaves_to_numpy(self, PyObject* x) noexcept
    cdef object call_on_maps(self, list given, tuple keywords)
    cdef object call_theirs(self, PyObject** arguments, Py_ssize_t count, tuple keywords)


cdef Callee callee_of(function)
cdef Callee callee_of_method(str name)
cdef Callee new_callee(theirs, use)
cdef PyObject* enter_namesake(PyObject* function) noexcept
cdef object unmapped(x)
cdef Sort sort_of(x) noexcept
cdef bint is_option(x) except -1
cdef bint is_plain(x, int depth=*) except -1
cdef bint is_refusal(error) except -1
cdef object call_with(function, PyObject** arguments, Py_ssize_t count, tuple keywords)


cdef inline Py_ssize_t size_of(cnp.ndarray x) noexcept:
    """NumPy's own is a call."""
    cdef Py_ssize_t size = 1
    cdef int axis
    for axis in range(cnp.PyArray_NDIM(x)):
        size *= cnp.PyArray_DIMS(x)[axis]
    return size
