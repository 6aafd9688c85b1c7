cimport cython

from fastmath._core.errors cimport HeldWarnings


@cython.final
cdef class Run:
    cdef readonly list registers
    #: The size of its largest launch.
    cdef readonly Py_ssize_t largest
    #: For each line that may warn: the register of its function, or -1 for the region's own, and its number.
    cdef list lines
    #: For the profile: each launch's count of operations, and its size.
    cdef list launches
    cdef int last_line
    #: The frame that has reached the region.
    cdef object frame
    cdef tuple results
    cdef HeldWarnings held
    cdef list warnings
    cdef double bytes_released
    cdef int released_count
    #: Whether it has written over what the code as written would read.
    cdef bint is_committed

    cdef bint may_commit(self) except -1
