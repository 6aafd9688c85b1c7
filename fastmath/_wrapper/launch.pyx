"""From arrays to the executor: broadcasting, allocation, overlap and floating-point errors."""

from cpython.ref cimport Py_INCREF, PyTypeObject
from libc.stddef cimport ptrdiff_t
from libcpp.vector cimport vector

from fastmath._executor.fastmath_core cimport (
    Fold,
    Operands,
    SmallArray,
    begin_pooling,
    end_pooling,
    max_dimensions,
)
from fastmath._wrapper.settings cimport current

import numpy as np

from fastmath._executor.fastmath_core import with_room
from fastmath._layouts import broadcast_shapes, require_shape

cnp.import_array()
cnp.import_ufunc()

cdef extern from "numpy/ufuncobject.h":
    int PyUFunc_GiveFloatingpointErrors(const char* name, int errors) except -1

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

    PyTypeObject PyArray_Type
    Iterator* NpyIter_MultiNew(
        int, RawArray**, cnp.npy_uint32, cnp.NPY_ORDER, cnp.NPY_CASTING, cnp.npy_uint32*, RawDType**
    ) except NULL
    RawArray** NpyIter_GetOperandArray(Iterator*)
    int NpyIter_Deallocate(Iterator*) except 0
    int PyArray_Pack(cnp.dtype, void*, object) except -1
    int PyArray_FailUnlessWriteable(cnp.ndarray, const char*) except -1
    object PyArray_NewFromDescr(PyTypeObject*, cnp.dtype, int, const cnp.npy_intp*, void*, void*, int, PyObject*)


class Explained(BaseException):
    """Ends a call that `explain` made, at the point where it would have begun to compute."""


cdef enum:
    SHORT = 1 << 19  # the bytes of a result that is too small for the buffer pool
    ITERATOR_OPERANDS = 32  # NumPy's iterator takes at least this many

ctypedef char* Address


cdef struct Shape:
    int dimensions
    cnp.npy_intp reversed_lengths[max_dimensions]


cdef struct Scalar:
    long double parts[2]


cdef inline bint stretch(Shape* shape, cnp.ndarray array) except -1:
    """Broadcasts `shape` against the array's. False if they do not fit."""
    cdef int axis, dimensions = cnp.PyArray_NDIM(array)
    cdef cnp.npy_intp length
    if dimensions > max_dimensions:
        raise ValueError(f"fastmath takes at most {max_dimensions} dimensions, not {dimensions}")
    for axis in range(dimensions):
        length = cnp.PyArray_DIMS(array)[dimensions - 1 - axis]
        if axis >= shape.dimensions or shape.reversed_lengths[axis] == 1:
            shape.reversed_lengths[axis] = length
        elif length != 1 and length != shape.reversed_lengths[axis]:
            return False
    shape.dimensions = max(shape.dimensions, dimensions)
    return True


cdef inline bint has_shape(cnp.ndarray array, int dimensions, const cnp.npy_intp* lengths) noexcept:
    cdef int axis
    if cnp.PyArray_NDIM(array) != dimensions:
        return False
    for axis in range(dimensions):
        if cnp.PyArray_DIMS(array)[axis] != lengths[axis]:
            return False
    return True


cdef inline bint is_packed_like(cnp.ndarray array, cnp.ndarray model) noexcept:
    return cnp.PyArray_IS_C_CONTIGUOUS(array) and has_shape(array, cnp.PyArray_NDIM(model), cnp.PyArray_DIMS(model))


cdef inline object new_array(dtype, int dimensions, const cnp.npy_intp* lengths):
    Py_INCREF(dtype)  # the call steals a reference
    return PyArray_NewFromDescr(&PyArray_Type, <cnp.dtype>dtype, dimensions, lengths, NULL, NULL, 0, NULL)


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


cdef bint are_apart(cnp.ndarray source, cnp.ndarray target) noexcept:
    """Whether it is plain that writing the target changes no element that is still to be read."""
    cdef char* bounds[4]
    find_bounds(source, &bounds[0], &bounds[1])
    find_bounds(target, &bounds[2], &bounds[3])
    return bounds[1] <= bounds[2] or bounds[3] <= bounds[0] or are_same_elements(source, target)


cdef cnp.ndarray safe_from(cnp.ndarray source, cnp.ndarray target):
    if are_apart(source, target) or not np.may_share_memory(source, target, max_work=1):
        return source
    return with_room(source.copy, "K")


cdef class Plan:
    """A program, and the dtypes that it reads and writes. If it adds, it reads its outputs after its inputs."""

    def __init__(
        self, Program program, str name, input_dtypes, output_dtypes, bint adds=False, explanation=None, guard=None,
        list reports=None
    ):
        self.program = program
        self.name = name.encode()
        self.input_dtypes = tuple(input_dtypes)
        self.output_dtypes = tuple(output_dtypes)
        self.adds = adds
        self.explanation = explanation
        self.guard = guard
        self.reports = reports

    def __call__(self, *inputs, out=None):
        """The outputs, as a list. Arrays must have the plan's dtypes."""
        cdef list outputs = [None] * len(self.output_dtypes) if out is None else list(out)
        check_dtypes([*inputs, *outputs], self.input_dtypes + self.output_dtypes)
        self.launch(list(inputs), outputs, None, cnp.NPY_KEEPORDER, current(), False)
        return outputs

    def run(self, list inputs, list outputs, bint dry):
        """Fills in each output that is None, as `launch` does."""
        if any([not (x is None or cnp.PyArray_Check(x)) for x in outputs]):
            raise TypeError("an output must be an array")
        self.launch(inputs, outputs, None, cnp.NPY_KEEPORDER, current(), dry)

    cpdef bint fold(self, size_t address, bint averages, tuple error_state, list inputs, cnp.ndarray results) except -1:
        """Reduces the one output, with the `Fold` at that address, along the axes on which `results` has length 1.

        False if there are no elements.
        """
        cdef Shape shape
        cdef cnp.npy_intp lengths[max_dimensions]
        cdef Operands operands
        cdef list arrays = [*inputs, results]
        if not broadcast(&shape, lengths, arrays, [], None):
            allocate_like_numpy(arrays, [], None, (), cnp.NPY_KEEPORDER)
        cdef ptrdiff_t count = cnp.PyArray_MultiplyList(lengths, shape.dimensions)
        stop_if_explaining(self, count, current())
        if count:
            divisor = count // cnp.PyArray_SIZE(results) if averages else 1
            errors = run(self, arrays, shape.dimensions, lengths, &operands, current(), <const Fold*>address, divisor)
            report("reduce", errors, error_state)
        return count > 0

    def reduce(self, cnp.ndarray states, *inputs):
        """Folds the elements into the rows of `states`, which hold their initial values."""
        cdef Shape shape
        cdef cnp.npy_intp lengths[max_dimensions]
        cdef Operands operands
        cdef list arrays = list(inputs)
        check_dtypes(arrays, self.input_dtypes)
        if self.output_dtypes or not cnp.PyArray_ISCARRAY(states) or len(states) == 0:
            raise ValueError("a reduction needs a reducing program and a contiguous array of states")
        if not broadcast(&shape, lengths, arrays, [], None):
            allocate_like_numpy(arrays, [], None, (), cnp.NPY_KEEPORDER)
        operands.states = cnp.PyArray_BYTES(states)
        operands.state_count = len(states)
        operands.state_size = cnp.PyArray_NBYTES(states) // len(states)
        run(self, arrays, shape.dimensions, lengths, &operands, current())

    cdef object launch_short(self, PyObject** inputs, object out):
        """The one output, for scalars and arrays of one shape in C order, unless it is large and new. Or else None."""
        cdef SmallArray[Scalar] room_for_scalars
        cdef SmallArray[Address] room_for_data
        cdef SmallArray[ptrdiff_t] room_for_strides
        cdef Py_ssize_t i, input_count = len(self.input_dtypes)
        cdef PyObject* model = <PyObject*>NULL if out is None else <PyObject*>out
        if out is not None and not cnp.PyArray_ISCARRAY(<cnp.ndarray>out):
            return None
        for i in range(input_count):
            if not cnp.PyArray_CheckExact(<object>inputs[i]):
                continue
            model = inputs[i] if model == NULL else model
            if not is_packed_like(<cnp.ndarray>inputs[i], <cnp.ndarray>model):
                return None
            if out is not None and not are_apart(<cnp.ndarray>inputs[i], <cnp.ndarray>out):
                return None
        if model == NULL or cnp.PyArray_NDIM(<cnp.ndarray>model) == 0:
            return None
        cdef ptrdiff_t count = 1
        for i in range(cnp.PyArray_NDIM(<cnp.ndarray>model)):
            count *= cnp.PyArray_DIMS(<cnp.ndarray>model)[i]
        if out is None and count * (<cnp.dtype>self.output_dtypes[0]).itemsize > SHORT:
            return None
        if self.guard is not None and count:
            self.guard([<object>inputs[i] for i in range(input_count)], None)

        cdef Scalar* scalars = room_for_scalars.reserve(input_count)
        cdef char** data = room_for_data.reserve(input_count + 1)
        cdef ptrdiff_t* strides = room_for_strides.reserve(input_count + 1)
        for i in range(input_count):
            if cnp.PyArray_CheckExact(<object>inputs[i]):
                data[i] = cnp.PyArray_BYTES(<cnp.ndarray>inputs[i])
                strides[i] = cnp.PyArray_ITEMSIZE(<cnp.ndarray>inputs[i])
            else:
                data[i] = <char*>&scalars[i]
                strides[i] = 0
                PyArray_Pack(<cnp.dtype>self.input_dtypes[i], data[i], <object>inputs[i])
        if out is None:
            out = new_array(
                self.output_dtypes[0], cnp.PyArray_NDIM(<cnp.ndarray>model), cnp.PyArray_DIMS(<cnp.ndarray>model)
            )
        data[input_count] = cnp.PyArray_BYTES(<cnp.ndarray>out)
        strides[input_count] = cnp.PyArray_ITEMSIZE(<cnp.ndarray>out)
        cdef Operands operands
        operands.dimensions = 1
        operands.shape = &count
        operands.data = data
        operands.strides = strides
        execute(self, operands, count, current().threads, NULL, 0)
        return out

    cdef int launch(
        self, list inputs, list outputs, cnp.ndarray mask, cnp.NPY_ORDER order, Settings settings, bint dry
    ) except -1:
        """Fills in each output that is None. A dry launch only checks. `inputs` is used up."""
        cdef Shape shape
        cdef cnp.npy_intp lengths[max_dimensions]
        cdef Operands operands
        cdef Py_ssize_t i
        for output in outputs:
            if output is not None:
                PyArray_FailUnlessWriteable(<cnp.ndarray>output, "output array")
        if not broadcast(&shape, lengths, inputs, outputs, mask):
            allocate_like_numpy(inputs, outputs, mask, self.output_dtypes, order)
        stop_if_explaining(self, cnp.PyArray_MultiplyList(lengths, shape.dimensions), settings)
        if dry:
            for operand, dtype in zip(inputs, self.input_dtypes):
                if type(operand) is int and dtype.kind in "iu":
                    dtype.type(operand)  # raises if it does not fit
            return 0
        if self.guard is not None and cnp.PyArray_MultiplyList(lengths, shape.dimensions):
            self.guard(inputs, mask)

        for output in outputs:
            if output is None:
                continue
            for i in range(len(inputs)):
                if cnp.PyArray_Check(inputs[i]):
                    inputs[i] = safe_from(<cnp.ndarray>inputs[i], <cnp.ndarray>output)
            if mask is not None:
                mask = safe_from(mask, <cnp.ndarray>output)
        allocate(inputs, outputs, mask, self.output_dtypes, order, shape.dimensions, lengths)

        if self.adds:
            inputs.extend(outputs)
        for output in outputs:
            inputs.append(output)
        if mask is not None:
            inputs.append(mask)
            operands.masked = True
        run(self, inputs, shape.dimensions, lengths, &operands, settings)
        return 0


cdef inline int stop_if_explaining(Plan plan, ptrdiff_t count, Settings settings) except -1:
    if settings.explaining:
        raise Explained(plan.explanation._replace(threads=plan.program.threads_for(count, settings.threads)))
    return 0


cdef int check_dtypes(list operands, tuple dtypes) except -1:
    for operand, dtype in zip(operands, dtypes, strict=True):
        if cnp.PyArray_Check(operand) and operand.dtype != dtype:
            raise TypeError(f"the program takes {dtype}, not {operand.dtype}")
    return 0


cdef bint broadcast(Shape* shape, cnp.npy_intp* lengths, list inputs, list outputs, cnp.ndarray mask) except -1:
    cdef int axis
    shape.dimensions = 0
    for operand in inputs:
        if cnp.PyArray_Check(operand) and not stretch(shape, <cnp.ndarray>operand):
            return False
    for operand in outputs:
        if operand is not None and not stretch(shape, <cnp.ndarray>operand):
            return False
    if mask is not None and not stretch(shape, mask):
        return False
    for axis in range(shape.dimensions):
        lengths[axis] = shape.reversed_lengths[shape.dimensions - 1 - axis]
    for operand in outputs:
        if operand is not None and not has_shape(<cnp.ndarray>operand, shape.dimensions, lengths):
            return False
    return True


cdef int allocate(
    list inputs, list outputs, cnp.ndarray mask, tuple dtypes, cnp.NPY_ORDER order, int dimensions,
    const cnp.npy_intp* lengths
) except -1:
    cdef Py_ssize_t i
    cdef double size = 0
    cdef bint c_order = order == cnp.NPY_KEEPORDER and mask is None
    for i in range(len(outputs)):
        if outputs[i] is None:
            size = max(size, (<cnp.dtype>dtypes[i]).itemsize)
        else:
            c_order = False
    if size == 0:
        return 0
    for i in range(dimensions):
        size *= lengths[i]
    for operand in inputs:
        c_order = c_order and (not cnp.PyArray_Check(operand) or cnp.PyArray_IS_C_CONTIGUOUS(<cnp.ndarray>operand))

    previous = begin_pooling(size)
    try:
        if not (c_order or dimensions < 2):
            return allocate_like_numpy(inputs, outputs, mask, dtypes, order)
        for i in range(len(outputs)):
            if outputs[i] is None:
                outputs[i] = new_array(dtypes[i], dimensions, lengths)
        return 0
    finally:
        end_pooling(previous)


cdef int run(
    Plan plan, list arrays, int dimensions, const cnp.npy_intp* lengths, Operands* operands, Settings settings,
    const Fold* fold=NULL, double divisor=0
) except -1:
    cdef SmallArray[Scalar] room_for_scalars
    cdef SmallArray[Address] room_for_data
    cdef SmallArray[ptrdiff_t] room_for_strides
    cdef Scalar* scalars = room_for_scalars.reserve(len(arrays))
    cdef char** data = room_for_data.reserve(len(arrays))
    cdef ptrdiff_t* strides = room_for_strides.reserve(len(arrays) * max(dimensions, 1))
    cdef ptrdiff_t count = 1
    cdef int i, axis, missing
    cdef bint flat = True
    cdef cnp.ndarray array
    for axis in range(dimensions):
        count *= lengths[axis]
    for i in range(len(arrays)):
        if not cnp.PyArray_Check(arrays[i]):
            data[i] = <char*>&scalars[i]
            PyArray_Pack(<cnp.dtype>plan.input_dtypes[i], data[i], arrays[i])
            for axis in range(dimensions):
                strides[i * dimensions + axis] = 0
            continue
        array = <cnp.ndarray>arrays[i]
        data[i] = cnp.PyArray_BYTES(array)
        missing = dimensions - cnp.PyArray_NDIM(array)
        for axis in range(dimensions):
            if axis < missing or cnp.PyArray_DIMS(array)[axis - missing] == 1:
                strides[i * dimensions + axis] = 0
            else:
                strides[i * dimensions + axis] = cnp.PyArray_STRIDES(array)[axis - missing]
        if missing < dimensions:
            flat = flat and cnp.PyArray_IS_C_CONTIGUOUS(array) and has_shape(array, dimensions, lengths)

    operands.data, operands.strides = data, strides
    operands.dimensions, operands.shape = dimensions, <const ptrdiff_t*>lengths
    if flat and dimensions != 1:
        # As one dimension, which the executor has a short path for.
        operands.dimensions, operands.shape = 1, &count
        for i in range(len(arrays)):
            strides[i] = 0
            if cnp.PyArray_Check(arrays[i]) and cnp.PyArray_NDIM(<cnp.ndarray>arrays[i]):
                strides[i] = cnp.PyArray_ITEMSIZE(<cnp.ndarray>arrays[i])

    return execute(plan, operands[0], count, settings.threads, fold, divisor)


cdef inline int execute(
    Plan plan, const Operands& operands, ptrdiff_t count, int threads, const Fold* fold, double divisor
) except -1:
    """Reports the steps' floating-point errors, and returns the fold's."""
    cdef vector[unsigned char] step_errors
    if plan.reports is not None:
        step_errors.resize(plan.program.steps.steps.size())
    cdef int errors = plan.program.run(operands, count, threads, step_errors.data(), fold, divisor)
    if plan.reports is None:
        return PyUFunc_GiveFloatingpointErrors(plan.name, errors) if errors else 0
    if errors or fold != NULL:
        report_each(plan.reports, step_errors.data())
    return errors


cpdef int report(str name, int errors, tuple error_state=()) except -1:
    """NumPy's floating-point error bits, under the error state in force with these changes."""
    if errors:
        with np.errstate(**dict(error_state)):
            PyUFunc_GiveFloatingpointErrors(name.encode(), errors)
    return 0


cdef int report_each(list reports, const unsigned char* step_errors) except -1:
    cdef int errors
    cdef Py_ssize_t step
    for name, error_state, steps in reports:
        errors = 0
        for step in steps:
            errors |= step_errors[step]
        report(name, errors, error_state)
    return 0
