cimport numpy as cnp
from cpython.float cimport PyFloat_AS_DOUBLE, PyFloat_Check
from cpython.ref cimport Py_INCREF, PyObject, PyTypeObject
from libc.stddef cimport ptrdiff_t

from fastmath._executor.fastmath_core cimport max_dimensions


cdef extern from "numpy/arrayobject.h":
    PyTypeObject PyArray_Type
    int PyArray_Pack(cnp.dtype, void*, object) except -1
    object PyArray_NewFromDescr(PyTypeObject*, cnp.dtype, int, const cnp.npy_intp*, void*, void*, int, PyObject*)
    object PyArray_ToScalar(void*, cnp.ndarray)

ctypedef char* Address


cdef struct Shape:
    int dimensions
    ptrdiff_t count
    cnp.npy_intp lengths[max_dimensions]


cdef struct Scalar:
    long double parts[2]


cdef bint fit_together(Shape* shape, list inputs, list outputs, cnp.ndarray mask) except -1
cdef bint are_in_c_order(list operands) except -1
cdef int broadcast(Shape* shape, list inputs, list outputs, cnp.ndarray mask) except -1
cdef int allocate(
    list inputs, list outputs, cnp.ndarray mask, tuple dtypes, cnp.NPY_ORDER order, const Shape* shape
) except -1
cdef cnp.ndarray safe_from(cnp.ndarray source, cnp.ndarray target)
cdef bint are_disjoint(cnp.ndarray a, cnp.ndarray b) noexcept
cdef bint are_same_elements(cnp.ndarray source, cnp.ndarray target) noexcept
cdef bint are_apart(cnp.ndarray source, cnp.ndarray target) noexcept
cdef int pack_reporting(cnp.dtype dtype, char* data, scalar) except -1
cdef int describe(
    list arrays, tuple dtypes, const Shape* shape, char** data, ptrdiff_t* strides, Scalar* scalars
) except -1


cdef inline bint has_shape(cnp.ndarray array, int dimensions, const cnp.npy_intp* lengths) noexcept:
    cdef int axis
    if cnp.PyArray_NDIM(array) != dimensions:
        return False
    for axis in range(dimensions):
        if cnp.PyArray_DIMS(array)[axis] != lengths[axis]:
            return False
    return True


cdef inline int pack(cnp.dtype dtype, char* data, scalar) except -1:
    """NumPy's own takes as long as a few elements do."""
    if PyFloat_Check(scalar) and dtype.type_num == cnp.NPY_DOUBLE and cnp.PyArray_ISNBO(dtype.byteorder):
        (<double*>data)[0] = PyFloat_AS_DOUBLE(scalar)
        return 0
    if dtype.type_num in (cnp.NPY_FLOAT16, cnp.NPY_FLOAT, cnp.NPY_CFLOAT):
        return pack_reporting(dtype, data, scalar)
    return PyArray_Pack(dtype, data, scalar)


cdef inline object new_array(dtype, int dimensions, const cnp.npy_intp* lengths, bint in_f_order=False):
    Py_INCREF(dtype)  # the call steals a reference
    return PyArray_NewFromDescr(&PyArray_Type, <cnp.dtype>dtype, dimensions, lengths, NULL, NULL, in_f_order, NULL)


cdef inline object returned(y):
    """What NumPy returns for a new array, which is a scalar if it has no dimensions."""
    is_scalar = cnp.PyArray_CheckExact(y) and cnp.PyArray_NDIM(<cnp.ndarray>y) == 0
    return PyArray_ToScalar(cnp.PyArray_DATA(<cnp.ndarray>y), <cnp.ndarray>y) if is_scalar else y
