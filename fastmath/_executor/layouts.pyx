"""Gives a graph's results the layouts that they would have in NumPy.

A launch lays out its results by all its inputs at once, and NumPy step by step. The two agree for most operands, so
a result is copied in the rare case that they do not.
"""

cimport cython
cimport numpy as cnp

from fastmath._core.dtypes import is_device_array
from fastmath._core.own_numpy import np
from fastmath._graph.moved import Moved
from fastmath._graph.nodes import Cast, View
from fastmath._graph.shapes import checked_shapes, strides_of
from fastmath._graph.strides import of_copy

cnp.import_array()

cdef extern from "Python.h":
    PyObject** PySequence_Fast_ITEMS(object)

cdef enum:
    LAYOUTS_KEPT = 32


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
    """The layouts of one graph's results, by those of its arrays."""

    def __init__(self, outline):
        graph, self.outline, self.known = outline.graph, outline, Cache(LAYOUTS_KEPT)
        self.leaves = [x.index for x in outline.leaves]
        self.is_flat = all([x is None or x.ndim < 2 for x in outline.results])
        is_transposed = any([type(x) is View and x.viewing.method == "transpose" for x in graph.nodes])
        is_transposed |= any([type(x) is Moved and not x.keeps_c_order for x in graph.nodes])
        self.keeps_c_order = not (is_transposed or graph.copied_strides)
        is_reordered = any([isinstance(x, Cast) and x.order == "C" for x in graph.nodes])
        self.keeps_f_order = not (outline.ends or is_reordered or graph.copied_strides)

    cdef bint are_plain(self, PyObject** values) except -1:
        """Whether it is quick to tell that a launch's own layouts are right."""
        return self.is_flat or (self.keeps_c_order and self.are_in_c_order(values)) or (
            self.keeps_f_order and self.are_in_f_order(values)
        )

    cpdef object for_call(self, list state):
        """Each result's strides, in elements. It is empty if a launch's are right, and None if only NumPy knows."""
        if self.are_plain(PySequence_Fast_ITEMS(state)):
            return ()
        key = tuple([(state[index].shape, state[index].strides) for index in self.leaves])
        return (self.known.get(key) or self.known.put(key, (worked_out(self.outline, state),)))[0]

    cdef bint are_in_c_order(self, PyObject** values) except -1:
        for index in self.leaves:
            x = <object>values[index]
            if not (is_in_c_order(<cnp.ndarray>x) if cnp.PyArray_Check(x) else x.flags.c_contiguous):
                return False
        return True

    cdef bint are_in_f_order(self, PyObject** values) except -1:
        cdef cnp.ndarray x, first = None
        for index in self.leaves:
            if not cnp.PyArray_Check(<object>values[index]):
                return False
            x = <cnp.ndarray>values[index]
            if cnp.PyArray_NDIM(x):
                first = x if first is None else first
                if not (cnp.PyArray_IS_F_CONTIGUOUS(x) and cnp.PyArray_SAMESHAPE(x, first)):
                    return False
        return True


cdef object worked_out(outline, list state):
    graph, arrays = outline.graph, {x.index: state[x.index] for x in outline.leaves}
    shapes = checked_shapes(graph, {index: x.shape for index, x in arrays.items()})
    leaves = {index: x.strides for index, x in arrays.items()} | graph.copied_strides
    # CuPy's operators reuse no temporary.
    operators = () if any(map(is_device_array, arrays.values())) else graph.operators
    found = strides_of(graph.nodes, shapes, leaves, operators)
    if any([found[x] is None for x in outline.results]):
        return None
    # Even a view is returned as a new array.
    return tuple([of_copy(shapes[x.index], found[x]) for x in outline.results])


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
