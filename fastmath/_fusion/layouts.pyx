"""Gives a trace's results the layouts that its body's would have in NumPy.

A launch lays out its results by all its inputs at once, and NumPy step by step. The two agree for most operands, so
a result is copied in the rare case that they do not.
"""

cimport cython
cimport numpy as cnp

from fastmath._core.dtypes import is_device_array
from fastmath._core.own_numpy import np
from fastmath._executor.schedule import keep
from fastmath._graph import strides as numpys

cnp.import_array()


cdef bint is_in_c_order(cnp.ndarray x) noexcept:
    """Whether each axis steps over all of the next, so that no slice of it, nor any copy, has another order."""
    if cnp.PyArray_IS_C_CONTIGUOUS(x) or cnp.PyArray_NDIM(x) < 2:
        return True
    cdef cnp.npy_intp stride, reach = 0
    cdef int axis
    for axis in reversed(range(cnp.PyArray_NDIM(x))):
        if cnp.PyArray_DIMS(x)[axis] > 1:
            stride = abs(cnp.PyArray_STRIDES(x)[axis])
            if stride <= reach:
                return False
            reach = stride * (cnp.PyArray_DIMS(x)[axis] - 1)
    return True


@cython.final
cdef class Layouts:
    """The layouts of one trace's results, by those of its arrays."""

    def __init__(self, traced):
        self.traced, self.leaves, self.known = traced, traced.leaves, {}
        nodes = traced.trace.nodes
        self.is_flat = all([x.ndim < 2 for x in traced.results])
        is_transposed = any([x.form == "view" and x.detail.method == "transpose" for x in nodes])
        self.keeps_c_order = not (is_transposed or traced.trace.copied_strides)
        is_reordered = any([x.form == "copy" and x.detail == "C" for x in nodes])
        self.keeps_f_order = not (traced.ends or is_reordered or traced.trace.copied_strides)

    cpdef object for_call(self, list state):
        """Each result's strides, in elements. It is empty if a launch's are right, and None if only the body knows."""
        cdef bint is_c_order = self.keeps_c_order, on_device = False
        if self.is_flat:
            return ()
        for index in self.leaves:
            x = state[<Py_ssize_t>index]
            on_device |= not cnp.PyArray_Check(x)
            is_c_order = is_c_order and (x.flags.c_contiguous if on_device else is_in_c_order(<cnp.ndarray>x))
        if is_c_order or (self.keeps_f_order and not on_device and self.are_in_f_order(state)):
            return ()
        key = tuple([(state[<Py_ssize_t>index].shape, state[<Py_ssize_t>index].strides) for index in self.leaves])
        found = self.known.get(key, False)
        return keep(self.known, key, worked_out(self.traced, state, on_device)) if found is False else found

    cdef bint are_in_f_order(self, list state) except -1:
        cdef cnp.ndarray x, first = None
        for index in self.leaves:
            x = <cnp.ndarray>state[<Py_ssize_t>index]
            if cnp.PyArray_NDIM(x):
                first = x if first is None else first
                if not (cnp.PyArray_IS_F_CONTIGUOUS(x) and cnp.PyArray_SAMESHAPE(x, first)):
                    return False
        return True


cdef object worked_out(traced, list state, bint on_device):
    trace, shapes = traced.trace, traced.shapes_for(state)
    leaves = {index: state[index].strides for index in traced.leaves} | trace.copied_strides
    # CuPy's operators reuse no temporary.
    found = numpys.strides_of(trace.nodes, shapes, leaves, () if on_device else trace.operators)
    if any([found[x] is None for x in traced.results]):
        return None
    # Even a view is returned as a new array.
    return tuple([numpys.of_copy(shapes[x.index], found[x]) for x in traced.results])


cpdef object laid_out(results, tuple wanted):
    """One result or a tuple of them, with these strides. One for which None is wanted is left as it is."""
    if not wanted:
        return results
    if type(results) is not tuple:
        return with_strides(results, wanted[0])
    return tuple([with_strides(x, strides) for x, strides in zip(results, wanted)])


cdef object with_strides(result, tuple strides):
    if strides is None:
        return result
    if not cnp.PyArray_CheckExact(result):
        return with_strides_on_device(result, strides) if is_device_array(result) else result
    if not cnp.PyArray_SIZE(<cnp.ndarray>result):
        return result
    cdef cnp.ndarray x = <cnp.ndarray>result
    cdef int axis
    for axis in range(cnp.PyArray_NDIM(x)):
        stride = <cnp.npy_intp>strides[axis] * cnp.PyArray_ITEMSIZE(x)
        if stride and cnp.PyArray_STRIDES(x)[axis] != stride:
            return copy_with(x, strides)
    return x


def with_strides_on_device(x, tuple strides):
    axes = sorted(range(x.ndim), key=strides.__getitem__, reverse=True)
    in_order = x.transpose(axes)
    return x if in_order.flags.c_contiguous else in_order.copy().transpose([*map(axes.index, range(x.ndim))])


def copy_with(x, tuple strides):
    # A model that is never read lets NumPy make an array that owns its data.
    model = np.lib.stride_tricks.as_strided(np.empty(1, bool), x.shape, [2 * stride for stride in strides])
    copy = np.empty_like(model, x.dtype)
    copy[...] = x
    return copy
