cimport cython


@cython.final
cdef class WarningLog:
    cdef readonly list entries
    cdef public int line


@cython.final
cdef class HeldWarnings:
    cdef WarningLog log
    #: The values of `np.geterr` outside.
    cdef frozenset modes
    cdef bint reports_underflow
    cdef object outer, inner, token

    cdef list end(self)


cpdef int report(str name, int errors, tuple error_state=*, int line=*) except -1
cdef HeldWarnings hold_warnings()
cdef int reported_errors() except -2
