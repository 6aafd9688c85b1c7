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


cdef class Callee(Function):
    cdef readonly object theirs, ours
    #: What a site puts off in its place for CuPy's arrays, or None.
    cdef Callee on_device
    cdef Use use
    cdef int operand_count
    cdef bint is_method, is_operator, is_scipys, takes_maps

    cdef object call(self, PyObject** arguments, Py_ssize_t count, tuple keywords)
    cdef object call_on_maps(self, list given, tuple keywords)
    cdef object call_theirs(self, PyObject** arguments, Py_ssize_t count, tuple keywords)


cdef Callee callee_of(function)
cdef Callee callee_of_method(str name)
cdef Callee new_callee(theirs, use)
cdef PyObject* enter_namesake(PyObject* function) noexcept
cdef object unmapped(x)
cdef Sort sort_of(x) except *
cdef bint is_option(x) except -1
cdef bint is_plain(x, int depth=*) except -1
cdef bint is_refusal(error) except -1
cdef object call_with(function, PyObject** arguments, Py_ssize_t count, tuple keywords)
