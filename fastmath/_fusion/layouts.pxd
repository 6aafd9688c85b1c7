cimport numpy as cnp


cdef class Layouts:
    cdef object traced
    cdef list leaves
    cdef dict known
    #: Whether it is plain that the results need no looking at: always, or if all the arguments are in that order.
    cdef bint is_flat, keeps_c_order, keeps_f_order

    cpdef object for_call(self, list state)
    cdef bint are_in_f_order(self, list state) except -1


cdef bint is_in_c_order(cnp.ndarray x) noexcept
cpdef object laid_out(results, tuple wanted)
