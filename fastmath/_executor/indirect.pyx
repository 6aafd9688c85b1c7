"""An array that has not been made, since its elements lie in others. A launch fetches them a tile at a time."""

cimport cython
from cpython.long cimport PyLong_AsLongLongAndOverflow, PyLong_CheckExact
from libc.math cimport INFINITY

from fastmath._core.settings cimport current
from fastmath._executor.fastmath_core cimport begin_pooling, end_pooling, fetch_elements, store_elements

cnp.import_array()

cdef extern from "numpy/arrayobject.h":
    void* PyDataType_METADATA(cnp.dtype)
    int PyArray_Pack(cnp.dtype, void*, object) except -1
    bint is_numpy_scalar "PyArray_CheckAnyScalarExact"(object)
    object PyArray_New(type, int, const cnp.npy_intp*, int, const cnp.npy_intp*, void*, int, int, void*)

cdef enum:
    LARGEST_ELEMENT = 16

cdef cnp.npy_intp NO_STRIDES[MOST_AXES]


@cython.final
@cython.freelist(8)
cdef class Indirect:
    """It is in C order, and has at least two elements. `_functions/patchworks.pyx` and `picking.pyx` make these."""

    def __dealloc__(self):
        del self.elements

    cpdef cnp.ndarray realised(self):
        """The array that it stands for. That is made once."""
        cdef cnp.ndarray made
        if self.real is None:
            previous = begin_pooling(self.count * self.elements.size)
            try:
                made = cnp.PyArray_SimpleNew(self.ndim, self.lengths, self.dtype.type_num)
            finally:
                end_pooling(previous)
            fetch_elements(self.elements[0], self.count, cnp.PyArray_BYTES(made), current().thread_limit)
            self.real = made.view() if self.is_view else made
        return self.real

    cdef cnp.ndarray stand_in(self):
        """An array of its shape with one element, for the code that only plans. `describe` sees through it."""
        cdef Room room = Room.__new__(Room)
        cdef cnp.ndarray made = PyArray_New(
            cnp.ndarray, self.ndim, self.lengths, self.dtype.type_num, NO_STRIDES, room.element, 0,
            cnp.NPY_ARRAY_WRITEABLE, NULL,
        )
        room.indirect = self
        cnp.set_array_base(made, room)
        return made

    cdef int store(self, cnp.ndarray values) except -1:
        """They are of its dtype, in C order, and have its shape or no axes."""
        cdef int threads = 1 if self.mask is None else current().thread_limit
        store_elements(self.elements[0], self.count, cnp.PyArray_BYTES(values), not cnp.PyArray_NDIM(values), threads)
        return 0


@cython.final
@cython.freelist(8)
cdef class Room:
    """The base of a stand-in."""


cdef Indirect new_indirect(cnp.ndarray model, int ndim, const ptrdiff_t* shape):
    """One that has no elements yet, with the model's dtype. None if it would have fewer than two, or far too many."""
    cdef int axis
    cdef double count = 1
    for axis in range(ndim):
        count *= shape[axis]
    if ndim > MOST_AXES or not 2 <= count < 1e13:
        return None
    cdef Indirect made = Indirect.__new__(Indirect)
    made.dtype, made.ndim, made.count, made.reach = model.descr, ndim, <ptrdiff_t>count, <ptrdiff_t>count
    for axis in range(ndim):
        made.lengths[axis] = shape[axis]
    return made


cdef bint describes(Strided* described, x) noexcept:
    """False unless it is a plain, aligned array of numbers, with a few axes."""
    if not cnp.PyArray_CheckExact(x):
        return False
    cdef cnp.ndarray array = <cnp.ndarray>x
    cdef int axis, ndim = cnp.PyArray_NDIM(array)
    if not (cnp.PyArray_ISNUMBER(array) and cnp.PyArray_ISBEHAVED_RO(array) and 0 < ndim <= MOST_AXES):
        return False
    if PyDataType_METADATA(array.descr) != NULL or cnp.PyArray_ITEMSIZE(array) > LARGEST_ELEMENT:
        return False
    described.data, described.ndim = cnp.PyArray_BYTES(array), ndim
    for axis in range(ndim):
        described.shape[axis] = cnp.PyArray_DIMS(array)[axis]
        described.strides[axis] = cnp.PyArray_STRIDES(array)[axis]
    return True


cdef bint is_ordered(const Strided* x) noexcept:
    """Whether NumPy's copy of it is in C order."""
    cdef int axis
    cdef ptrdiff_t inner = -1
    for axis in reversed(range(x.ndim)):
        if x.shape[axis] > 1:
            if abs(x.strides[axis]) <= inner:
                return False
            inner = abs(x.strides[axis])
    return True


cdef bint reads_integer(x, ptrdiff_t* value) except -1:
    """False unless it is an integer of Python's or NumPy's, and of a size that no arithmetic here overflows with."""
    cdef int overflow
    if not PyLong_CheckExact(x):
        if not (is_numpy_scalar(x) and x.dtype.kind in "iu"):
            return False
        x = int(x)
    value[0] = PyLong_AsLongLongAndOverflow(x, &overflow)
    return not overflow and -2**40 < value[0] < 2**40


cdef object one_element(cnp.dtype dtype, value):
    """The number as an array of no axes, or None if NumPy might refuse to store it, or warn."""
    cdef ptrdiff_t whole = 0
    cdef bint fits
    if is_numpy_scalar(value) and value.dtype.num == dtype.type_num:
        fits = True
    elif type(value) is bool or reads_integer(value, &whole):
        fits = 0 <= whole < 128 or (dtype.kind != b"u" and dtype.itemsize >= 4 and abs(whole) < 2**24)
    elif isinstance(value, float) and (type(value) is float or is_numpy_scalar(value)):
        size = abs(<double>value)
        is_usual = size == 0 or 1e-37 < size < 1e38 or size == INFINITY
        fits = dtype.type_num in (cnp.NPY_DOUBLE, cnp.NPY_CDOUBLE) or (dtype.type_num == cnp.NPY_FLOAT and is_usual)
    else:
        fits = type(value) is complex and dtype.type_num == cnp.NPY_CDOUBLE
    if not fits:
        return None
    cdef cnp.ndarray made = cnp.PyArray_SimpleNew(0, NULL, dtype.type_num)
    PyArray_Pack(dtype, cnp.PyArray_DATA(made), value)
    return made
