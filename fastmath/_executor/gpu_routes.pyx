"""Repeats an element-wise launch on a GPU with no Python, which would take as long again as CuPy's launch does."""

cimport cython
cimport numpy as cnp
from libc.stdint cimport int64_t
from libcpp.vector cimport vector

from fastmath._core.cache cimport Cache
from fastmath._core.settings cimport Settings
from fastmath._executor.fastmath_core cimport SmallArray
from fastmath._executor.plans cimport Plan

import sys

from fastmath._backends.cuda.kernels import WIDEST_LOAD, scalar

cnp.import_array()

cdef enum:
    ROUTES_KEPT = 128

cdef int64_t ALIGNMENT = WIDEST_LOAD


# An input and a given output, by their positions among the operands. They overlap if the input's address less the
# output's lies strictly between the two bounds.
cdef struct Hazard:
    Py_ssize_t source, target
    int64_t low, high
    bint may_coincide


cpdef new_array(tuple shape, dtype, list axes):
    """`axes` are in the order of memory, or None for C's."""
    array = sys.modules["cupy"].ndarray
    if axes is None:
        return array(shape, dtype)
    return array([shape[axis] for axis in axes], dtype).transpose([axes.index(axis) for axis in range(len(axes))])


@cython.final
cdef class Route:
    """All that a launch has decided, which holds for operands of the same shapes, strides, alignments and device."""

    cdef int device
    cdef tuple shape
    cdef list axes, numbers
    cdef vector[Hazard] hazards
    cdef object kernel, threads

    def __init__(self, int device, tuple shape, list axes, hazards, kernel, list numbers, threads):
        """`axes` are those of new outputs. A strided kernel has None for `threads`, and no `numbers`."""
        self.device, self.shape, self.axes = device, shape, axes
        self.kernel, self.numbers, self.threads = kernel, numbers, threads
        for source, target, low, high, may_coincide in hazards:
            self.hazards.push_back(Hazard(source, target, low, high, may_coincide))

    cdef bint is_safe_for(self, const int64_t* addresses) noexcept:
        cdef int64_t distance
        for hazard in self.hazards:
            distance = addresses[hazard.source] - addresses[hazard.target]
            if hazard.low < distance < hazard.high and not (distance == 0 and hazard.may_coincide):
                return False
        return True

    cpdef run(self, list inputs, list outputs):
        """The scalars must be as a kernel takes them, and the outputs made."""
        if self.threads is None:
            self.kernel(*(inputs + outputs))
        else:
            self.kernel(*(inputs + self.numbers + outputs), size=self.threads)


cdef class RepeatingPlan(Plan):
    """It keeps the routes that its subclass's `first_launch` gives."""

    cdef Cache routes
    cdef object array_type, current_device

    def __cinit__(self):
        cupy = sys.modules["cupy"]
        self.routes = Cache(ROUTES_KEPT)
        self.array_type, self.current_device = cupy.ndarray, cupy.cuda.runtime.getDevice

    cpdef launch(self, list inputs, list outputs, Settings settings, where=True, int order=cnp.NPY_KEEPORDER):
        if where is not True or self.check_values is not None:
            self.first_launch(inputs, outputs, where, order)
            return
        cdef SmallArray[int64_t] room
        cdef int64_t* addresses = room.reserve(len(inputs) + len(outputs))
        cdef tuple key = self.key_of(inputs + outputs, order, addresses)
        cdef Route route = self.routes.get(key)
        if route is not None and route.is_safe_for(addresses) and route.device == self.current_device():
            self.follow(route, inputs, outputs)
            return
        route = self.first_launch(inputs, outputs, where, order)
        if route is not None:
            self.routes.put(key, route)

    cdef tuple key_of(self, list operands, int order, int64_t* addresses):
        """It also notes each array's address."""
        cdef list key = [order]
        cdef Py_ssize_t i
        for i, x in enumerate(operands):
            if isinstance(x, self.array_type):
                memory = x.data
                addresses[i] = memory.ptr
                key += x.shape, x.strides, addresses[i] % ALIGNMENT, memory.device_id
            else:
                key.append(type(x))
        return tuple(key)

    cdef int follow(self, Route route, list inputs, list outputs) except -1:
        cdef Py_ssize_t i
        for i in range(len(inputs)):
            if not isinstance(inputs[i], self.array_type):
                inputs[i] = scalar(inputs[i], self.input_dtypes[i])
        for i in range(len(outputs)):
            if outputs[i] is None:
                outputs[i] = new_array(route.shape, self.output_dtypes[i], route.axes)
        route.run(inputs, outputs)
        return 0
