from cpython.ref cimport PyObject

from fastmath._core.tasks cimport Function


cdef class Guard(Function):
    cdef int misses, patience
    cdef unsigned skipped
    cdef size_t sightings_before
    cdef bint is_undecided
    cdef double last_look

    cdef void decide(self) noexcept


cdef void note_arrays() noexcept
cdef PyObject* raise_as_callers(error) noexcept
