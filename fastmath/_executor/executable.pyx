"""A graph's launches for one kind of call, and the one loop that runs them."""

cimport cython
cimport numpy as cnp
from libc.string cimport memcmp

from fastmath._executor.fastmath_core cimport SmallArray
from fastmath._executor.operands cimport returned

from fastmath._core.own_numpy import np
from fastmath._core.scalars import PYTHON_SCALARS
from fastmath._executor.batches import Batch, Writes

cnp.import_array()

cdef extern from "Python.h":
    object PyObject_Vectorcall(object, PyObject**, size_t, PyObject*)

ctypedef PyObject* Reference

cdef enum Kind:
    LAUNCH
    STORE
    WRITE
    FILL
    CALL

cdef tuple KINDS = ("launch", "store", "write", "fill", "call")


@cython.final
cdef class Step:
    """An `Instruction`, in a form that is quick to read. A target of -1 is dropped."""

    cdef Kind kind
    cdef object work
    cdef vector[Py_ssize_t] sources, targets
    #: The places that nothing reads afterwards.
    cdef vector[Py_ssize_t] spent
    cdef bint may_be_short

    def __init__(self, instruction, bint adds):
        self.kind, self.work = <Kind><int>KINDS.index(instruction.kind), instruction.work
        self.sources, self.targets = instruction.sources, [-1 if x is None else x for x in instruction.targets]
        self.spent = self.targets if self.kind == FILL else self.spent
        self.may_be_short = self.kind == LAUNCH or (self.kind == STORE and not adds and self.targets.size() == 1)

    cdef inline PyObject** inputs(self, list state, SmallArray[Reference]& room) except NULL:
        cdef PyObject** inputs = room.reserve(self.sources.size())
        cdef size_t i
        for i in range(self.sources.size()):
            inputs[i] = <PyObject*>state[self.sources[i]]
        return inputs

    cdef bint runs_short(self, list state, Settings settings) except -1:
        """Launches it by a short way, if its plan has one for these operands."""
        cdef SmallArray[Reference] room
        cdef size_t i
        out = None if self.kind == LAUNCH else state[self.targets[0]]
        if out is not None:
            return cnp.PyArray_CheckExact(out) and (
                (<Plan>self.work).launch_short(self.inputs(state, room), out, settings) is not None
            )
        result = launch_few(<Plan>self.work, self.inputs(state, room), settings)
        for i in range(0 if result is None else self.targets.size()):
            if self.targets[i] >= 0:
                state[self.targets[i]] = result if self.targets.size() == 1 else (<tuple>result)[i]
        return result is not None

    cdef int launch(self, list state, Settings settings, launcher) except -1:
        """`launcher` is a `Batch`, a `Writes` or None."""
        cdef size_t i
        cdef list inputs = [state[place] for place in self.sources]
        cdef list outputs = [None if self.kind == LAUNCH else state[place] for place in self.targets]
        if self.kind == FILL:
            self.work.fill(inputs, outputs, settings)
        elif launcher is None:
            (<Plan>self.work).launch(inputs, outputs, settings)
        else:
            launcher.launch(self.work, inputs, outputs)
        for i in range(self.targets.size()):
            if self.targets[i] >= 0:
                state[self.targets[i]] = outputs[i]
        return 0

    cdef int call(self, list state) except -1:
        cdef SmallArray[Reference] room
        result = PyObject_Vectorcall(self.work, self.inputs(state, room), self.sources.size(), NULL)
        if self.targets[0] >= 0:
            state[self.targets[0]] = result
        return 0


@cython.final
cdef class Executable:
    """It never changes, so threads share it."""

    def __init__(self, assembly, pattern, tuple outs, given, bint is_tuple, bint is_batched):
        """`given` are the assembly's circumstances."""
        cdef Step step
        self.assembly, self.pattern, self.is_tuple, self.is_batched = assembly, pattern, is_tuple, is_batched
        self.out_dtypes = tuple([None if out is None else out.dtype for out in outs])
        self.are_outs_clear = given.are_outs_clear
        self.results = [-1 if place is None else place for place in assembly.results]
        self.steps = [Step(each, given.req == "add") for each in assembly.instructions]
        last_readers = {place: step for step in self.steps for place in step.sources}
        for place in assembly.temporaries.intersection(last_readers):
            (<Step>last_readers[place]).spent.push_back(place)
        if len(self.steps) == 1 and is_tuple == (len(outs) > 1):
            step = self.steps[0]
            if step.kind == LAUNCH and step.targets == self.results:
                self.only_plan, self.only_sources = step.work, step.sources

    cdef bint is_for(self, const Py_ssize_t* pattern, Py_ssize_t length, tuple outs) except -1:
        cdef Py_ssize_t i
        if <size_t>length != self.pattern.size() or memcmp(pattern, self.pattern.data(), length * sizeof(Py_ssize_t)):
            return False
        for i in range(0 if outs is None else len(outs)):
            if outs[i] is not None and outs[i].dtype is not self.out_dtypes[i]:
                return False
        return True

    cdef object run(self, list state, tuple outs, Settings settings):
        """The state has a place for each node, and its early views. `outs` may be None."""
        cdef Step step
        cdef size_t i
        cdef Py_ssize_t node_count = len(state)
        batch, writes = Batch(settings) if self.is_batched else None, None
        for i in range(self.results.size() + 1):
            state.append(None if outs is None or i == self.results.size() else outs[i])
        try:
            for step in self.steps:
                if batch is not None and (step.kind == LAUNCH or (step.kind == STORE and self.are_outs_clear)):
                    step.launch(state, settings, batch)
                else:
                    if batch is not None:
                        batch.flush()
                    if step.kind == CALL:
                        step.call(state)
                    elif step.kind == WRITE:
                        writes = writes or Writes(settings)
                        step.launch(state, settings, writes)
                    elif not (step.may_be_short and step.runs_short(state, settings)):
                        step.launch(state, settings, None)
                for place in step.spent:
                    state[place] = None
            if batch is not None:
                batch.flush()
            if writes is not None:
                writes.flush()
            if not self.is_tuple:
                return result_at(state, self.results[0], outs, 0)
            return tuple([result_at(state, self.results[i], outs, i) for i in range(self.results.size())])
        finally:
            del state[node_count:]


cdef inline object result_at(list state, Py_ssize_t place, tuple outs, Py_ssize_t position):
    if place < 0:
        return None
    x = state[place]
    if outs is not None and outs[position] is not None:
        return x
    if cnp.PyArray_CheckExact(x):
        return returned(x)
    return np.asarray(x)[()] if type(x) in PYTHON_SCALARS else x  # as a step in Python may give
