cimport cython
cimport numpy as cnp
from cpython.ref cimport PyObject
from libc.stddef cimport ptrdiff_t
from libcpp.vector cimport vector

from fastmath._executor.fastmath_core cimport Elements, Patch, RowsOfArray

cdef enum:
    MOST_AXES = 8


cdef struct Strided:
    char* data
    int ndim
    ptrdiff_t shape[MOST_AXES]
    ptrdiff_t strides[MOST_AXES]


@cython.final
cdef class Indirect:
    cdef Elements* elements
    cdef readonly cnp.dtype dtype
    cdef readonly int ndim
    #: How many of its last axes are those of a row.
    cdef int row_ndim
    cdef cnp.npy_intp lengths[MOST_AXES]
    #: How many elements it has, and about how many NumPy would go through to make it.
    cdef ptrdiff_t count, reach
    #: All that it reads. A store goes to the first.
    cdef tuple arrays
    #: What chooses its rows, if those are all apart, so that threads can share a store.
    cdef object mask
    #: Whether a mask chooses its rows at all, and if so from which.
    cdef bint is_chosen
    cdef RowsOfArray rows
    #: Those that it is made of, if they have its own axes.
    cdef vector[Patch] patches
    #: Whatever else its elements need.
    cdef object kept
    #: Whether NumPy gives a view of a new array.
    cdef readonly bint is_view
    cdef cnp.ndarray real

    cpdef cnp.ndarray realised(self)
    cdef cnp.ndarray stand_in(self)
    cdef int store(self, cnp.ndarray values) except -1


@cython.final
cdef class Room:
    cdef Indirect indirect
    cdef long double element[2]


cdef Indirect new_indirect(cnp.ndarray model, int ndim, const ptrdiff_t* shape)
cdef bint describes(Strided* described, x) noexcept
cdef bint is_ordered(const Strided* x) noexcept
cdef object one_element(cnp.dtype dtype, value)
cdef bint reads_integer(x, ptrdiff_t* value) except -1


cdef inline Indirect standing_behind(cnp.ndarray x):
    """None unless it is a stand-in."""
    cdef PyObject* base = cnp.PyArray_BASE(x)
    return (<Room>base).indirect if base != NULL and type(<object>base) is Room else None
