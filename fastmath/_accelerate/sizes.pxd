cimport numpy as cnp

from fastmath._executor.fastmath_core cimport max_dimensions


# A shape that is as long as each array so far along each axis. Its lengths are from the last axis on.
cdef struct Extent:
    int axis_count
    bint has_device_array
    Py_ssize_t lengths[max_dimensions]


cdef int stretch(Extent* extent, x) except -1
cdef Py_ssize_t size_of_extent(const Extent* extent) noexcept
cdef tuple estimate(block, tuple arguments)
