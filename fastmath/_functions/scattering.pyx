"""NumPy's functions that write through indices or a mask. Each gives NotImplemented for a call that it leaves to NumPy.

Floats are added one at a time, in the order of the indices, as NumPy adds them.
"""

cimport numpy as cnp
from libc.stddef cimport ptrdiff_t

from fastmath._core.errors cimport report
from fastmath._executor.fastmath_core cimport add_elements
from fastmath._executor.indirect cimport Indirect, Strided, describes, one_element, reads_integer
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
        values = np.broadcast_to(values, [rows.lengths[axis] for axis in range(rows.ndim)]) if fits(values, rows) else None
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
    cdef int position
    if not (describes(&bins, x) and bins.ndim == 1 and bins.shape[0] >= 8 * LEAST_IN_A_VECTOR):
        return NotImplemented
    if not (cnp.PyArray_ISSIGNED(<cnp.ndarray>x) and reads_integer(minlength, &length) and length >= 0):
        return NotImplemented
    if weights is not None and not (describes(&described, weights) and weights.shape == x.shape):
        return NotImplemented
    if weights is not None and not cnp.PyArray_CanCastSafely(cnp.PyArray_TYPE(weights), cnp.NPY_DOUBLE):
        return NotImplemented
    greatest = x.view(f"u{x.itemsize}").max()  # which a negative one is
    if greatest >> min(8 * x.itemsize - 1, 40):
        return NotImplemented
    totals = np.zeros(max(int(greatest) + 1, length), np.intp if weights is None else np.float64)
    if (rows := rows_of(totals, x, &position)) is None:
        return NotImplemented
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
