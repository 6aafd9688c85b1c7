"""Indexing by arrays of indices and by masks. What is at fault, or would have another layout, is left to NumPy."""

cimport cython
from cpython.slice cimport PySlice_GetIndicesEx
from libc.stddef cimport ptrdiff_t
from libc.stdint cimport UINT64_MAX, int64_t

from fastmath._core.settings cimport current
from fastmath._executor.fastmath_core cimport (
    Bitmap,
    Indices,
    RowsOfArray,
    adds_offsets,
    are_all_below,
    begin_pooling,
    chosen_of,
    end_pooling,
    picked_of,
    read_bitmap,
)
from fastmath._executor.indirect cimport (
    MOST_AXES,
    Strided,
    describes,
    is_ordered,
    new_indirect,
    one_element,
    reads_integer,
)
from fastmath._executor.operands cimport Shape, are_disjoint, are_in_c_order, fit_together, has_shape

from fastmath._core.own_numpy import np

cnp.import_array()

cdef enum:
    #: NumPy is the quicker to begin with one index or mask of one axis.
    LEAST_IN_A_VECTOR = 400
    #: And with `take` of single elements from several rows.
    LEAST_IN_COLUMNS = 8000
    LONGEST_LIST = 64

cdef unsigned WRITEABLE = cnp.NPY_ARRAY_WRITEABLE, WARNS_OF_A_WRITE = 0x80000000


@cython.final
cdef class Mask:
    """The truths that an array of bools had, which serve every array that it indexes."""

    cdef Bitmap bitmap
    cdef cnp.ndarray array


cpdef object mask_of(x):
    """A `Mask` for a plain array of bools. Anything else is given back."""
    cdef Strided described
    if not (describes(&described, x) and cnp.PyArray_ISBOOL(<cnp.ndarray>x)):
        return x
    cdef Mask mask = Mask.__new__(Mask)
    cdef cnp.ndarray packed = cnp.PyArray_GETCONTIGUOUS(x)
    mask.array = x
    read_bitmap(mask.bitmap, cnp.PyArray_BYTES(packed), cnp.PyArray_SIZE(packed))
    return mask


cdef bint merges(const Strided* x, int first, int end, ptrdiff_t* length, ptrdiff_t* stride) noexcept:
    """Whether these axes are one run, with one stride."""
    cdef int axis
    length[0], stride[0] = 1, 0
    for axis in reversed(range(first, end)):
        if length[0] == 1:
            stride[0] = x.strides[axis]
        elif x.shape[axis] != 1 and x.strides[axis] != stride[0] * length[0]:
            return False
        length[0] *= x.shape[axis]
    return True


cdef inline void append_axis(Strided* x, ptrdiff_t length, ptrdiff_t stride) noexcept:
    x.shape[x.ndim], x.strides[x.ndim] = length, stride
    x.ndim += 1


cdef bint is_plain_slice(x) except -1:
    cdef ptrdiff_t value = 1
    if type(x) is not slice:
        return False
    for part in (x.start, x.stop, x.step):
        value = 1
        if part is not None and not reads_integer(part, &value):
            return False
    return value != 0


cdef object as_indices(x):
    """The array or the short list as an array of int64, or None."""
    cdef Strided described
    cdef ptrdiff_t value
    if type(x) is list and 0 < len(x) <= LONGEST_LIST:
        for each in <list>x:
            if type(each) is not int or not reads_integer(each, &value):
                return None
        return cnp.PyArray_FROM_OT(x, cnp.NPY_INT64)
    if not (describes(&described, x) and cnp.PyArray_ISINTEGER(<cnp.ndarray>x)):
        return None
    if cnp.PyArray_ITEMSIZE(<cnp.ndarray>x) == 8:
        return x if cnp.PyArray_ISSIGNED(<cnp.ndarray>x) else None
    return cnp.PyArray_Cast(x, cnp.NPY_INT64) if is_ordered(&described) and goes_forwards(x) else None


cdef bint goes_forwards(cnp.ndarray x) noexcept:
    cdef int axis
    for axis in range(cnp.PyArray_NDIM(x)):
        if cnp.PyArray_STRIDES(x)[axis] < 0:
            return False
    return True


cdef inline int axes_taken_by(part) noexcept:
    if type(part) is Mask:
        return cnp.PyArray_NDIM((<Mask>part).array)
    if cnp.PyArray_CheckExact(part) and cnp.PyArray_ISBOOL(<cnp.ndarray>part):
        return cnp.PyArray_NDIM(<cnp.ndarray>part)
    return part is not Ellipsis


cdef Indirect rows_of(x, key, int* position):
    """``x[key]`` with the axes of its indices first, or None. `position` is where NumPy's result has those."""
    cdef Strided whole, indexed, rest
    cdef Py_ssize_t start, stop, step, count
    cdef ptrdiff_t index
    cdef int k, axis = 0, runs = 0
    cdef bint is_in_run = False
    cdef tuple parts = key if type(key) is tuple else (key,)
    cdef list pickers = []
    if not describes(&whole, x) or len(parts) > MOST_AXES:
        return None
    cdef int spare = whole.ndim
    for part in parts:
        spare -= axes_taken_by(part)
    indexed.ndim, rest.ndim, rest.data = 0, 0, whole.data
    for part in parts if spare >= 0 else ():
        if part is Ellipsis and spare >= 0:
            for k in range(axis, axis + spare):
                append_axis(&rest, whole.shape[k], whole.strides[k])
            axis, spare, is_in_run = axis + spare, -1, False
            continue
        if is_plain_slice(part):
            PySlice_GetIndicesEx(part, whole.shape[axis], &start, &stop, &step, &count)
            append_axis(&rest, count, step * whole.strides[axis])
            rest.data += start * whole.strides[axis] * (count > 0)
            axis, is_in_run = axis + 1, False
            continue
        if not is_in_run:
            position[0], runs, is_in_run = rest.ndim * (runs == 0), runs + 1, True
        if reads_integer(part, &index):
            if not -whole.shape[axis] <= index < whole.shape[axis]:
                return None
            rest.data += (index + whole.shape[axis] * (index < 0)) * whole.strides[axis]
        elif (picker := as_indices(part)) is not None or type(picker := mask_of(part)) is Mask:
            pickers.append(picker)
            for k in range(axis, axis + axes_taken_by(part)):
                append_axis(&indexed, whole.shape[k], whole.strides[k])
        else:
            return None
        axis += axes_taken_by(part)
    for k in range(axis, whole.ndim):
        append_axis(&rest, whole.shape[k], whole.strides[k])
    cdef Indirect made = of_pickers(x, pickers, &indexed, &rest) if pickers else None
    if made is not None:
        made.row_ndim = rest.ndim
    return made


cdef Indirect of_pickers(cnp.ndarray x, list pickers, const Strided* indexed, const Strided* rest):
    """`indexed` has the axes that they pick along, and `rest` is the first row."""
    cdef RowsOfArray rows = RowsOfArray(rest.data, cnp.PyArray_ITEMSIZE(x), 0, 0, 0)
    cdef Shape shape
    cdef int axis
    if not (merges(rest, 0, rest.ndim, &rows.length, &rows.step) and is_ordered(rest)):
        return None
    if type(pickers[0]) is Mask and len(pickers) == 1:
        return of_mask(x, pickers[0], indexed, rest, rows)
    for picker in pickers:
        # NumPy goes through several indices in the order of their memory.
        if type(picker) is Mask or not (goes_forwards(picker) or len(pickers) == cnp.PyArray_NDIM(picker) == 1):
            return None
    if not (fit_together(&shape, pickers, [], None) and are_in_c_order(pickers)):
        return None
    for axis in range(rest.ndim):
        shape.lengths[shape.dimensions + axis] = rest.shape[axis]
    cdef Indirect made = new_indirect(x, shape.dimensions + rest.ndim, <ptrdiff_t*>shape.lengths)
    return made if made is not None and picks(made, x, pickers, indexed, &shape, rows, 0) else None


cdef Indirect of_mask(cnp.ndarray x, Mask mask, const Strided* indexed, const Strided* rest, RowsOfArray rows):
    cdef ptrdiff_t shape[MOST_AXES + 1]
    cdef ptrdiff_t count
    cdef int axis
    if not has_shape(mask.array, indexed.ndim, <cnp.npy_intp*>indexed.shape):
        return None
    if not merges(indexed, 0, indexed.ndim, &count, &rows.stride):
        return None
    shape[0] = mask.bitmap.before.back()
    for axis in range(rest.ndim):
        shape[1 + axis] = rest.shape[axis]
    cdef Indirect made = new_indirect(x, 1 + rest.ndim, shape)
    if made is not None:
        made.arrays, made.kept, made.reach = (x,), mask, max(made.count, count)
        made.elements, made.rows, made.is_chosen = chosen_of(rows, mask.bitmap), rows, True
        if abs(rows.step) >= rows.size * (rows.length > 1) and abs(rows.stride) >= max(rows.length * abs(rows.step), 1):
            made.mask = mask
    return made


cdef bint picks(
    Indirect made, cnp.ndarray x, list pickers, const Strided* indexed, const Shape* shape, RowsOfArray rows,
    ptrdiff_t outer_stride,
) except -1:
    """Gives it its elements. False if an index is out of range."""
    cdef cnp.ndarray picker = pickers[0]
    cdef Indices indices = Indices(<int64_t*>cnp.PyArray_DATA(picker), shape.count, indexed.shape[0] - 1, outer_stride)
    cdef ptrdiff_t steps[MOST_AXES]
    cdef int i, axis, own, threads = current().thread_limit
    made.arrays, rows.stride = (x, picker), indexed.strides[0]
    is_packed = len(pickers) == 1 and cnp.PyArray_IS_C_CONTIGUOUS(picker)
    if not (is_packed and are_all_below(indices.values, indices.count, indexed.shape[0], threads)):
        previous = begin_pooling(8 * shape.count)
        try:
            made.kept = cnp.PyArray_SimpleNew(1, <cnp.npy_intp*>&shape.count, cnp.NPY_INT64)
        finally:
            end_pooling(previous)
        made.arrays, rows.stride = (x,), 1
        indices.values, indices.greatest = <int64_t*>cnp.PyArray_DATA(made.kept), UINT64_MAX
        for i, picker in enumerate(pickers):
            for axis in range(shape.dimensions):
                own = axis - shape.dimensions + cnp.PyArray_NDIM(picker)
                steps[axis] = cnp.PyArray_STRIDES(picker)[own] if own >= 0 and cnp.PyArray_DIMS(picker)[own] > 1 else 0
            if not adds_offsets(
                <int64_t*>indices.values, shape.dimensions, <ptrdiff_t*>shape.lengths, cnp.PyArray_BYTES(picker), steps,
                indexed.shape[i], indexed.strides[i], i == 0, threads,
            ):
                return False
    made.elements = picked_of(rows, indices)
    return True


def picked(x, key):
    """``x[key]`` as an `Indirect`, or NotImplemented. The key may be a `Mask`."""
    cdef int position = 0
    made = rows_of(x, key, &position)
    return NotImplemented if made is None or position else made


cdef inline bint is_worth_it(x, key) except -1:
    """Whether the key has an array, and NumPy would not be done with that before we had begun."""
    if cnp.PyArray_CheckExact(key):
        return cnp.PyArray_SIZE(<cnp.ndarray>key) >= LEAST_IN_A_VECTOR or (
            cnp.PyArray_CheckExact(x) and cnp.PyArray_NDIM(<cnp.ndarray>x) > cnp.PyArray_NDIM(<cnp.ndarray>key)
        )
    for part in <tuple>key if type(key) is tuple else ():
        if cnp.PyArray_CheckExact(part) or type(part) is list:
            return True
    return False


cdef object quick_item(x, key):
    """``x[key]``, or None."""
    cdef int position = 0
    cdef Indirect made = rows_of(x, key, &position) if is_worth_it(x, key) else None
    if made is None or not position:
        return None if made is None else made.realised()
    cdef int count = made.ndim - made.row_ndim
    cdef int end = count + position
    return made.realised().transpose(*range(count, end), *range(count), *range(end, made.ndim))


cdef object in_index_order(Indirect rows, cnp.ndarray values, int position):
    """Values of NumPy's shape for the rows, packed as those take them. None if they have another shape."""
    cdef int count = rows.ndim - rows.row_ndim
    if cnp.PyArray_NDIM(values) != rows.ndim:
        return None
    if position:
        end = position + count
        values = values.transpose(*range(position, end), *range(position), *range(end, rows.ndim))
    return cnp.PyArray_GETCONTIGUOUS(values) if has_shape(values, rows.ndim, rows.lengths) else None


cdef bint is_writeable(Indirect rows) except -1:
    """Whether a store gives no error or warning, and changes none of its own indices."""
    cdef cnp.ndarray x = rows.arrays[0]
    if <unsigned>cnp.PyArray_FLAGS(x) & (WRITEABLE | WARNS_OF_A_WRITE) != WRITEABLE:
        return False
    return len(rows.arrays) == 1 or are_disjoint(x, rows.arrays[1])


cdef bint stores(x, key, value) except -1:
    """Whether it has made the store ``x[key] = value``."""
    cdef Strided described
    cdef int position = 0
    if not (cnp.PyArray_CheckExact(x) and is_worth_it(x, key)):
        return False
    if cnp.PyArray_CheckExact(value):
        if not (describes(&described, value) and is_ordered(&described) and goes_forwards(value)):
            return False
        if cnp.PyArray_TYPE(<cnp.ndarray>value) != cnp.PyArray_TYPE(<cnp.ndarray>x) or not are_disjoint(x, value):
            return False
    elif not describes(&described, x) or (value := one_element((<cnp.ndarray>x).descr, value)) is None:
        return False
    cdef Indirect rows = rows_of(x, key, &position)
    if rows is None or not is_writeable(rows) or overlaps_key(x, key):
        return False
    if cnp.PyArray_NDIM(value) and (value := in_index_order(rows, value, position)) is None:
        return False
    rows.store(value)
    return True


cdef bint overlaps_key(cnp.ndarray x, key) except -1:
    for part in <tuple>key if type(key) is tuple else (key,):
        if cnp.PyArray_CheckExact(part) and not are_disjoint(x, part):
            return True
    return False


def item(x, key):
    found = quick_item(x, key)
    return x[key] if found is None else found


def set_item(x, key, value):
    if not stores(x, key, value):
        x[key] = value


# NumPy's functions, as in `patchworks.pyx`


cpdef object take(a, indices, axis=None):
    cdef Strided x, indexed
    cdef RowsOfArray rows
    cdef Shape shape
    cdef ptrdiff_t lengths[2 * MOST_AXES]
    cdef ptrdiff_t along = 0, outer_count, outer_stride
    if not (cnp.PyArray_CheckExact(indices) and describes(&x, a) and (axis is None or reads_integer(axis, &along))):
        return NotImplemented
    if (x.ndim == 1 and cnp.PyArray_SIZE(<cnp.ndarray>indices) < LEAST_IN_A_VECTOR) or not -x.ndim <= along < x.ndim:
        return NotImplemented
    cdef int k, first = along + x.ndim * (along < 0), end = x.ndim if axis is None else first + 1
    rows.data, rows.size, indexed.ndim = x.data, cnp.PyArray_ITEMSIZE(<cnp.ndarray>a), 1
    if not (
        merges(&x, 0, first, &outer_count, &outer_stride)
        and merges(&x, first, end, indexed.shape, indexed.strides)
        and merges(&x, end, x.ndim, &rows.length, &rows.step)
        and (picker := as_indices(indices)) is not None
    ):
        return NotImplemented
    fit_together(&shape, [picker], [], None)
    if x.ndim > 1 and rows.length == 1 and outer_count * shape.count < LEAST_IN_COLUMNS:
        return NotImplemented
    cdef int ndim = x.ndim - (end - first) + shape.dimensions
    for k in range(ndim):
        if first <= k < first + shape.dimensions:
            lengths[k] = shape.lengths[k - first]
        else:
            lengths[k] = x.shape[k if k < first else k - ndim + x.ndim]
    cdef Indirect made = new_indirect(a, ndim, lengths)
    is_made = made is not None and picks(made, a, [picker], &indexed, &shape, rows, outer_stride)
    return made if is_made else NotImplemented


def take_along_axis(arr, indices, axis):
    cdef Strided x, chosen
    cdef ptrdiff_t along
    if not (describes(&x, arr) and describes(&chosen, indices) and reads_integer(axis, &along)):
        return NotImplemented
    if x.ndim != chosen.ndim or not -x.ndim <= along < x.ndim or not cnp.PyArray_ISINTEGER(<cnp.ndarray>indices):
        return NotImplemented
    key = [
        indices if k - along in (0, x.ndim) else np.arange(x.shape[k]).reshape(-1, *[1] * (x.ndim - 1 - k))
        for k in range(x.ndim)
    ]
    return picked(arr, tuple(key))


def extract(condition, arr):
    cdef Strided x, truths
    is_mask = describes(&truths, condition) and cnp.PyArray_ISBOOL(<cnp.ndarray>condition)
    return picked(arr, condition) if is_mask and describes(&x, arr) and x.ndim == truths.ndim else NotImplemented
