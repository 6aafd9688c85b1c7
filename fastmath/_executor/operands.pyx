"""NumPy's arrays as the executor takes them: broadcasting, allocation and overlap."""

from libc.math cimport INFINITY

from fastmath._executor.fastmath_core cimport begin_pooling, end_pooling
from fastmath._executor.indirect cimport Indirect, standing_behind

from fastmath._core.errors import ErrorLog, report_all
from fastmath._core.layouts import broadcast_shapes, require_shape
from fastmath._core.own_numpy import np

cnp.import_array()

cdef extern from "numpy/arrayobject.h":
    ctypedef struct Iterator "NpyIter"

    enum:
        NPY_ITER_ZEROSIZE_OK
        NPY_ITER_READONLY
        NPY_ITER_WRITEONLY
        NPY_ITER_ALLOCATE
        NPY_ITER_NO_SUBTYPE
        NPY_ITER_NO_BROADCAST

    ctypedef struct RawArray "PyArrayObject"
    ctypedef struct RawDType "PyArray_Descr"

    Iterator* NpyIter_MultiNew(
        int, RawArray**, cnp.npy_uint32, cnp.NPY_ORDER, cnp.NPY_CASTING, cnp.npy_uint32*, RawDType**
    ) except NULL
    RawArray** NpyIter_GetOperandArray(Iterator*)
    int NpyIter_Deallocate(Iterator*) except 0

cdef extern from "<numeric>" namespace "std":
    cnp.npy_intp gcd(cnp.npy_intp, cnp.npy_intp)

cdef enum:
    ITERATOR_OPERANDS = 32  # NumPy's iterator takes at least this many


cdef inline bint stretch(Shape* shape, cnp.ndarray array) except -1:
    """Broadcasts `shape` against the array's. Its lengths are in reverse. False if they do not fit."""
    cdef int axis, dimensions = cnp.PyArray_NDIM(array)
    cdef cnp.npy_intp length
    if dimensions > max_dimensions:
        raise ValueError(f"fastmath takes at most {max_dimensions} dimensions, not {dimensions}")
    for axis in range(dimensions):
        length = cnp.PyArray_DIMS(array)[dimensions - 1 - axis]
        if axis >= shape.dimensions or shape.lengths[axis] == 1:
            shape.lengths[axis] = length
        elif length != 1 and length != shape.lengths[axis]:
            return False
    shape.dimensions = max(shape.dimensions, dimensions)
    return True


cdef bint fit_together(Shape* shape, list inputs, list outputs, cnp.ndarray mask) except -1:
    cdef int axis, last
    shape.dimensions, shape.count = 0, 1
    for operand in inputs:
        if cnp.PyArray_Check(operand) and not stretch(shape, <cnp.ndarray>operand):
            return False
    for operand in outputs:
        if operand is not None and not stretch(shape, <cnp.ndarray>operand):
            return False
    if mask is not None and not stretch(shape, mask):
        return False
    last = shape.dimensions - 1
    for axis in range(shape.dimensions // 2):
        shape.lengths[axis], shape.lengths[last - axis] = shape.lengths[last - axis], shape.lengths[axis]
    for axis in range(shape.dimensions):
        shape.count *= shape.lengths[axis]
    for operand in outputs:
        if operand is not None and not has_shape(<cnp.ndarray>operand, shape.dimensions, shape.lengths):
            return False
    return True


cdef int broadcast(Shape* shape, list inputs, list outputs, cnp.ndarray mask) except -1:
    """Raises NumPy's error if the shapes do not fit."""
    if not fit_together(shape, inputs, outputs, mask):
        allocate_like_numpy(inputs, outputs, mask, (np.dtype(bool),) * len(outputs), cnp.NPY_KEEPORDER)
    return 0


cdef int allocate_like_numpy(list inputs, list outputs, cnp.ndarray mask, tuple dtypes, cnp.NPY_ORDER order) except -1:
    """Fills in the missing outputs, with NumPy's layout. Raises NumPy's error if the shapes do not fit."""
    cdef list operands = [np.empty(()) if not cnp.PyArray_Check(x) else x for x in inputs] + outputs
    cdef RawArray* arrays[ITERATOR_OPERANDS]
    cdef RawDType* array_dtypes[ITERATOR_OPERANDS]
    cdef cnp.npy_uint32 flags[ITERATOR_OPERANDS]
    cdef Py_ssize_t i, first_output = len(inputs)
    if mask is not None:
        operands.append(mask)
    if len(operands) > ITERATOR_OPERANDS:
        return allocate_one_by_one(operands, outputs, dtypes, order)
    for i in range(len(operands)):
        arrays[i] = <RawArray*><PyObject*>operands[i]
        array_dtypes[i] = NULL
        flags[i] = NPY_ITER_READONLY
    for i in range(len(outputs)):
        flags[first_output + i] = NPY_ITER_WRITEONLY | NPY_ITER_NO_BROADCAST
        if outputs[i] is None:
            arrays[first_output + i] = NULL
            array_dtypes[first_output + i] = <RawDType*><PyObject*>dtypes[i]
            flags[first_output + i] |= NPY_ITER_ALLOCATE | NPY_ITER_NO_SUBTYPE
    cdef Iterator* iterator = NpyIter_MultiNew(
        len(operands), arrays, NPY_ITER_ZEROSIZE_OK, order, cnp.NPY_NO_CASTING, flags, array_dtypes
    )
    for i in range(len(outputs)):
        outputs[i] = <object><PyObject*>NpyIter_GetOperandArray(iterator)[first_output + i]
    NpyIter_Deallocate(iterator)
    return 0


cdef int allocate_one_by_one(list operands, list outputs, tuple dtypes, cnp.NPY_ORDER order) except -1:
    """For more operands than NumPy's iterator takes. The first of their distinct layouts decide the outputs'."""
    cdef list models = list({(x.shape, x.strides): x for x in operands if x is not None}.values()), one
    shape = broadcast_shapes([x.shape for x in models])
    models[ITERATOR_OPERANDS - 2:] = [np.broadcast_to(False, shape)]
    for i in range(len(outputs)):
        if outputs[i] is None:
            one = [None]
            allocate_like_numpy(models, one, None, dtypes[i:i + 1], order)
            outputs[i] = one[0]
        require_shape(outputs[i].shape, shape)
    return 0


cdef bint are_in_c_order(list operands) except -1:
    """Whether no array has a longer stride after a shorter one. NumPy then lays out a result in C order."""
    cdef int axis
    cdef cnp.npy_intp stride, earlier
    for x in operands:
        earlier = 0
        for axis in range(cnp.PyArray_NDIM(<cnp.ndarray>x) if cnp.PyArray_Check(x) else 0):
            stride = abs(cnp.PyArray_STRIDES(<cnp.ndarray>x)[axis]) * (cnp.PyArray_DIMS(<cnp.ndarray>x)[axis] > 1)
            if 0 < earlier < stride:
                return False
            earlier = stride or earlier
    return True


cdef int allocate(
    list inputs, list outputs, cnp.ndarray mask, tuple dtypes, cnp.NPY_ORDER order, const Shape* shape
) except -1:
    cdef Py_ssize_t i
    cdef double size = 0
    cdef bint c_order = order == cnp.NPY_KEEPORDER and mask is None and are_in_c_order(inputs)
    for i in range(len(outputs)):
        if outputs[i] is None:
            size = max(size, (<cnp.dtype>dtypes[i]).itemsize)
        else:
            c_order = False
    if size == 0:
        return 0

    previous = begin_pooling(size * shape.count)
    try:
        if not (c_order or shape.dimensions < 2):
            return allocate_like_numpy(inputs, outputs, mask, dtypes, order)
        for i in range(len(outputs)):
            if outputs[i] is None:
                outputs[i] = new_array(dtypes[i], shape.dimensions, shape.lengths)
        return 0
    finally:
        end_pooling(previous)


cdef inline void find_bounds(cnp.ndarray array, char** low, char** high) noexcept:
    cdef int axis
    cdef cnp.npy_intp reach
    low[0] = cnp.PyArray_BYTES(array)
    high[0] = low[0] + cnp.PyArray_ITEMSIZE(array)
    for axis in range(cnp.PyArray_NDIM(array)):
        reach = cnp.PyArray_STRIDES(array)[axis] * (cnp.PyArray_DIMS(array)[axis] - 1)
        if reach < 0:
            low[0] += reach
        else:
            high[0] += reach


cdef bint are_same_elements(cnp.ndarray source, cnp.ndarray target) noexcept:
    cdef int axis
    if cnp.PyArray_BYTES(source) != cnp.PyArray_BYTES(target):
        return False
    if cnp.PyArray_ITEMSIZE(source) != cnp.PyArray_ITEMSIZE(target):
        return False
    if not has_shape(source, cnp.PyArray_NDIM(target), cnp.PyArray_DIMS(target)):
        return False
    for axis in range(cnp.PyArray_NDIM(target)):
        if cnp.PyArray_DIMS(target)[axis] == 1:
            continue
        if cnp.PyArray_STRIDES(source)[axis] != cnp.PyArray_STRIDES(target)[axis]:
            return False
        if cnp.PyArray_STRIDES(target)[axis] == 0:
            return False
    return True


cdef inline cnp.npy_intp common_period(cnp.ndarray x, cnp.npy_intp period) noexcept:
    """The greatest number that divides the period and each of the array's steps."""
    cdef int axis
    for axis in range(cnp.PyArray_NDIM(x)):
        period = gcd(period, cnp.PyArray_STRIDES(x)[axis] * (cnp.PyArray_DIMS(x)[axis] > 1))
    return period


cdef bint are_disjoint(cnp.ndarray a, cnp.ndarray b) noexcept:
    """Whether one ends before the other begins, or their elements take turns, as two columns of a table do."""
    cdef char* bounds[4]
    find_bounds(a, &bounds[0], &bounds[1])
    find_bounds(b, &bounds[2], &bounds[3])
    if bounds[1] <= bounds[2] or bounds[3] <= bounds[0]:
        return True
    cdef cnp.npy_intp period = common_period(b, common_period(a, 0))
    if not period:
        return False
    cdef cnp.npy_intp phase = ((bounds[2] - bounds[0]) % period + period) % period
    return cnp.PyArray_ITEMSIZE(a) <= phase <= period - cnp.PyArray_ITEMSIZE(b)


cdef bint are_apart(cnp.ndarray source, cnp.ndarray target) noexcept:
    """Whether it is plain that writing the target changes no element that is still to be read."""
    return are_disjoint(source, target) or are_same_elements(source, target)


cdef cnp.ndarray safe_from(cnp.ndarray source, cnp.ndarray target):
    if are_apart(source, target) or not np.may_share_memory(source, target, max_work=1):
        return source
    return source.copy("K")


cdef int pack_reporting(cnp.dtype dtype, char* data, scalar) except -1:
    """An overflow warns at the line that called fastmath, which may not be the line that Python is at."""
    cdef double largest = 65504 if dtype.type_num == cnp.NPY_FLOAT16 else 3.4e38
    if type(scalar) is float:
        fits = not largest < abs(<double>scalar) < INFINITY
    elif type(scalar) is complex:
        fits = abs(scalar.real) <= largest and abs(scalar.imag) <= largest
    else:
        fits = type(scalar) is not int or abs(scalar) <= largest
    if fits:
        return PyArray_Pack(dtype, data, scalar)
    log = ErrorLog()
    with log.recording():
        PyArray_Pack(dtype, data, scalar)
    report_all(log)
    return 0


cdef int describe(
    list arrays, tuple dtypes, const Shape* shape, char** data, ptrdiff_t* strides, Scalar* scalars
) except -1:
    """Gives each an address, and a stride along each axis. A scalar, which is an input, is stored as its dtype.

    The array that a stand-in is for is made.
    """
    cdef int i, axis, missing, dimensions = shape.dimensions
    cdef cnp.ndarray array
    for i in range(len(arrays)):
        if not cnp.PyArray_Check(arrays[i]):
            data[i] = <char*>&scalars[i]
            pack(<cnp.dtype>dtypes[i], data[i], arrays[i])
            for axis in range(dimensions):
                strides[i * dimensions + axis] = 0
            continue
        array = <cnp.ndarray>arrays[i]
        if (hidden := standing_behind(array)) is not None:
            array = (<Indirect>hidden).realised()
        data[i] = cnp.PyArray_BYTES(array)
        missing = dimensions - cnp.PyArray_NDIM(array)
        for axis in range(dimensions):
            if axis < missing or cnp.PyArray_DIMS(array)[axis - missing] == 1:
                strides[i * dimensions + axis] = 0
            else:
                strides[i * dimensions + axis] = cnp.PyArray_STRIDES(array)[axis - missing]
    return 0
