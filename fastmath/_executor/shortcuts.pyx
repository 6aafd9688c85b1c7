"""Runs a graph's launches with no Python between them, which would take several times as long as a few elements do."""

cimport cython
cimport numpy as cnp
from cpython.ref cimport PyObject

from fastmath._executor.fastmath_core cimport SmallArray

cnp.import_array()

cdef extern from "numpy/arrayobject.h":
    object PyArray_ToScalar(void*, cnp.ndarray)

ctypedef PyObject* Reference


@cython.final
cdef class Shortcut:
    """Each step is a plan or a view's function, and the places in a call's state of its inputs and of its outputs.

    That of a paste is a tuple: its plan, its view's function, the place of the array, and whether that may be changed.
    The state has one more place for each result.
    """

    def __init__(self, list steps, tuple results, bint is_tuple):
        self.steps, self.results, self.is_tuple = steps, results, is_tuple
        self.launch_count = sum([isinstance(step[0], Plan) for step in steps])
        is_one_plan = self.launch_count == len(steps) == 1 and steps[0][1:] == ((0,), results) and not is_tuple
        self.only_plan = steps[0][0] if is_one_plan else None

    cdef object run(self, list state, Settings settings):
        """It uses up the state."""
        cdef SmallArray[Reference] room
        cdef PyObject** inputs
        cdef list outputs
        cdef tuple sources, targets
        cdef Py_ssize_t i
        for _ in self.results:
            state.append(None)
        for step, sources, targets in self.steps:
            if type(step) is tuple:
                plan, viewed, base, is_spare = <tuple>step
                y = state[<Py_ssize_t>targets[0]] = state[<Py_ssize_t>base] if is_spare else state[base].copy("K")
                (<Plan>plan).launch([state[i] for i in sources], [viewed(y)], settings)
                continue
            if not isinstance(step, Plan):
                state[<Py_ssize_t>targets[0]] = step(state[<Py_ssize_t>sources[0]])
                continue
            inputs = room.reserve(len(sources))
            for i in range(len(sources)):
                inputs[i] = <PyObject*>state[<Py_ssize_t>sources[i]]
            result = (<Plan>step).launch_short(inputs, None, settings) if len(targets) == 1 else None
            if result is None and len(targets) == 1:
                result = (<Plan>step).launch_small(inputs, settings)
            if result is not None:
                state[<Py_ssize_t>targets[0]] = result
                continue
            outputs = [None] * len(targets)
            (<Plan>step).launch([state[i] for i in sources], outputs, settings)
            for i in range(len(targets)):
                state[<Py_ssize_t>targets[i]] = outputs[i]
        if self.is_tuple:
            return tuple([returned(state[i]) for i in self.results])
        return returned(state[<Py_ssize_t>self.results[0]])


cdef object returned(y):
    """As NumPy returns an array, which is as a scalar if it has no dimensions."""
    is_scalar = cnp.PyArray_CheckExact(y) and cnp.PyArray_NDIM(<cnp.ndarray>y) == 0
    return PyArray_ToScalar(cnp.PyArray_DATA(<cnp.ndarray>y), <cnp.ndarray>y) if is_scalar else y
