"""NumPy's functions that write through indices or a mask. Each gives NotImplemented for a call that it leaves to NumPy.

Floats are added one at a time, in the order of the indices, as NumPy adds them.
"""

cimport numpy as cnp
from libc.stddef cimport ptrdiff_t
from libc.stdint cimport int64_t

from fastmath._core.errors cimport report
from fastmath._core.settings cimport current
from fastmath._executor.fastmath_core cimport Indices, RowsOfArray, add_elements, are_all_below, picked_of
from fastmath._executor.indirect cimport Indirect, Strided, describes, new_indirect, one_element, reads_integer
from fastmath._executor.operands cimport are_disjoint
from fastmath._functions.picking cimport in_index_order, is_writeable, rows_of, stores

from fastmath._core.own_numpy import np

cnp.import_array()

cdef enum:
    #: NumPy is done with fewer in one axis before we have begun.
    LEAST_IN_A_VECTOR = 2000

cdef tuple NUMBERS = (int, float, complex, np.float64, np.float32, np.int64, np.int32, np.complex128)


cdef int add(Indirect rows, cnp.ndarray values, bint subtracts) except -1:
    """Gives NumPy's error bits."""
    cdef bint is_complex = rows.dtype.kind == b"c"
    return add_elements(
        rows.elements[0], b"f" if is_complex else rows.dtype.kind, rows.dtype.itemsize >> is_complex, subtracts,
        rows.count, cnp.PyArray_BYTES(values), not cnp.PyArray_NDIM(values),
    )


cdef object at(tuple arguments, bint subtracts):
    cdef Strided described
    cdef int axis, position = 0
    if len(arguments) != 3 or not describes(&described, arguments[0]):
        return NotImplemented
    cdef cnp.ndarray values, x = arguments[0]
    if x.dtype.char not in "ilIqLQfdFD" or not (type(arguments[2]) in NUMBERS or describes(&described, arguments[2])):
        return NotImplemented
    key, values = arguments[1], np.asarray(arguments[2])
    if not (cnp.PyArray_CanCastSafely(cnp.PyArray_TYPE(values), cnp.PyArray_TYPE(x)) and are_disjoint(x, values)):
        return NotImplemented
    # NumPy has a loop of its own for this, which warns under its own name.
    has_loop = cnp.PyArray_NDIM(x) == 1 and cnp.PyArray_NDIM(values) < 2 and values.dtype == x.dtype
    if has_loop and not (cnp.PyArray_CheckExact(key) and cnp.PyArray_SIZE(key) >= LEAST_IN_A_VECTOR):
        return NotImplemented
    cdef Indirect rows = rows_of(x, key, &position)
    if rows is None or rows.is_chosen or not is_writeable(rows):
        return NotImplemented
    values = values.astype(x.dtype, copy=False)
    if cnp.PyArray_NDIM(values) and cnp.PyArray_SIZE(values) < rows.count and not position:
        shape = [rows.lengths[axis] for axis in range(rows.ndim)]
        values = np.broadcast_to(values, shape) if fits(values, rows) else None
    if values is None or (cnp.PyArray_NDIM(values) and (values := in_index_order(rows, values, position)) is None):
        return NotImplemented
    report(("subtract" if subtracts else "add") if has_loop else "at", add(rows, values, subtracts))


cdef bint fits(cnp.ndarray values, Indirect rows) noexcept:
    cdef int axis, missing = rows.ndim - cnp.PyArray_NDIM(values)
    for axis in range(cnp.PyArray_NDIM(values) if missing >= 0 else 0):
        if cnp.PyArray_DIMS(values)[axis] not in (1, rows.lengths[missing + axis]):
            return False
    return missing >= 0


def add_at(*arguments, **named):
    return NotImplemented if named else at(arguments, False)


def subtract_at(*arguments, **named):
    return NotImplemented if named else at(arguments, True)


def bincount(x, /, weights=None, minlength=0):
    cdef Strided bins, described
    cdef ptrdiff_t length
    if not (describes(&bins, x) and bins.ndim == 1 and bins.shape[0] >= 8 * LEAST_IN_A_VECTOR):
        return NotImplemented
    if not (x.dtype == np.int64 and bins.strides[0] == 8 and reads_integer(minlength, &length) and length >= 0):
        return NotImplemented
    if weights is not None and not (describes(&described, weights) and weights.shape == x.shape):
        return NotImplemented
    if weights is not None and not cnp.PyArray_CanCastSafely(cnp.PyArray_TYPE(weights), cnp.NPY_DOUBLE):
        return NotImplemented
    cdef const int64_t* indices = <int64_t*>bins.data
    # The usual call says how many bins there are, which the threads check sooner than one could count them.
    if not (length and are_all_below(indices, bins.shape[0], length, current().thread_limit)):
        if (greatest := int(x.view(np.uint64).max())) >> 40:  # as a negative one is
            return NotImplemented
        length = greatest + 1 if greatest >= length else length
    cdef cnp.ndarray totals = np.zeros(length, np.intp if weights is None else np.float64)
    cdef Indirect rows = new_indirect(totals, 1, bins.shape)
    rows.elements = picked_of(
        RowsOfArray(cnp.PyArray_BYTES(totals), 8, 8, 1, 8), Indices(indices, rows.count, length - 1, 0)
    )
    add(rows, one_element(totals.dtype, 1) if weights is None else np.ascontiguousarray(weights, np.float64), False)
    return totals


cdef object masked(tuple arguments, bint takes_values_in_turn):
    cdef Strided x, truths
    if len(arguments) != 3 or not (describes(&x, arguments[0]) and describes(&truths, arguments[1])):
        return NotImplemented
    array, mask, value = arguments
    is_plain = cnp.PyArray_ISBOOL(mask) and x.ndim == truths.ndim
    is_plain = is_plain and (takes_values_in_turn or not cnp.PyArray_CheckExact(value))
    return None if is_plain and stores(array, mask, value) else NotImplemented


def putmask(*arguments, **named):
    return NotImplemented if named else masked(arguments, False)


def place(*arguments, **named):
    return NotImplemented if named else masked(arguments, True)
