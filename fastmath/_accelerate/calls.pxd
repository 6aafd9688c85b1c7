from cpython.ref cimport PyObject

from fastmath._core.tasks cimport Function


cdef enum Way:
    ARRAYS
    OPTIONS
    OURS
    PURE
    UNKNOWN


cdef enum Sort:
    FOREIGN
    NUMBER
    ARRAY
    PENDING

cdef enum:
    #: In elements. Only from here on is a call's fixed cost lost in its work.
    LARGE = 1 << 15


cdef class Callee(Function):
    cdef readonly object theirs, ours
    cdef Way way
    #: From the second of these on, an array among the arguments may be an `out`.
    cdef int operand_count, first_out
    cdef bint is_exact, is_method, is_operator, may_write

    cdef object call(self, PyObject** arguments, Py_ssize_t count, tuple keywords)
    cdef bint changes_nothing(self, PyObject** arguments, Py_ssize_t count, tuple keywords) except -1


cdef Callee callee_of(function)
cdef Callee callee_of_method(str name)
cdef Callee new_callee(theirs, use)
cdef object namesake(function)
cdef Sort sort_of(x) except *
cdef bint is_power_of_bools(Callee callee, base) except -1
cdef bint is_option(x) except -1
cdef object call_with(function, PyObject** arguments, Py_ssize_t count, tuple keywords)
