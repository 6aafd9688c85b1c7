"""The operations that a site has put off, and the fused program that makes them."""

cimport cython
cimport numpy as cnp

from fastmath._accelerate.calls cimport ARRAYS
from fastmath._executor.operands cimport are_apart, are_in_c_order

import operator

from fastmath._accelerate import layouts, programs
from fastmath._core.layouts import may_overlap

cnp.import_array()

cdef enum:
    MOST_BRANCHES = 64


@cython.final
cdef class Tape:
    """An operation, after those of an earlier tape. A site keeps each tape that it has made, so none is made twice."""

    def __cinit__(self):
        self.later, self.programs = [], []

    cdef Tape followed_by(self, Callee callee, int result, tuple operands, tuple options, tuple keywords):
        """None if there have been too many different ones."""
        cdef Tape tape
        for tape in self.later:
            if tape.result == result and tape.callee is callee and (not options or are_same(tape.options, options)):
                return tape
        if len(self.later) >= MOST_BRANCHES:
            return None
        tape = Tape()
        tape.earlier, tape.callee, tape.result = self, callee, result
        tape.operands, tape.options, tape.keywords = operands, options, keywords
        self.later.append(tape)
        return tape

    cdef Program program_at(self, int step, list last_uses):
        """It gives the values that this step or a later one reads."""
        cdef Program program
        for program in self.programs:
            if program.step == step:
                return program
        program = Program(self, step, last_uses)
        self.programs.append(program)
        return program


cdef bint are_same(tuple a, tuple b) except -1:
    cdef Py_ssize_t i
    for i in range(min(len(a), len(b))):
        if type(a[i]) is not type(b[i]):
            return False
    return a == b


@cython.final
cdef class Program:
    """The operations of a tape. Its methods take a site's registers as `values`, and raise what `fuse` refuses with."""

    def __init__(self, Tape tape, int step, list last_uses):
        cdef Callee callee = tape.callee
        operations = []
        while tape.earlier is not None:
            # An operator has a meaning of its own on the scalar that a reduction gives.
            function = tape.callee.theirs if tape.callee.is_operator else tape.callee.ours or programs.astype
            operations.append(programs.Operation(function, tape.result, tape.operands, tape.options, tape.keywords))
            tape = tape.earlier
        self.step, self.operations = step, tuple(reversed(operations))
        made = dict.fromkeys([each.result for each in self.operations])
        self.inputs = tuple(dict.fromkeys([x for each in self.operations for x in each.operands if x not in made]))
        self.outputs = tuple([x for x in made if last_uses[x] >= step])
        if len(operations) == 1 and callee.use == ARRAYS and callee.theirs is not operator.pow:
            self.only_function = callee.ours

    cdef object fused(self):
        if self.function is None:
            self.function = programs.fused(self.operations, self.inputs, self.outputs)
        return self.function

    cdef bint has_one_order(self, list values) except -1:
        """Whether all of its arrays lie in memory alike."""
        cdef list inputs = [values[<Py_ssize_t>x] for x in self.inputs]
        return are_in_c_order(inputs) or layouts.are_all_in_f_order(inputs)

    cdef int run(self, list values) except -1:
        cdef Py_ssize_t i
        if self.only_function is not None:
            (only,) = self.operations
            values[only.result] = self.only_function(*[values[<Py_ssize_t>x] for x in only.operands])
            return 0
        results = self.fused()(*[values[<Py_ssize_t>x] for x in self.inputs])
        for i in range(len(self.outputs)):
            values[<Py_ssize_t>self.outputs[i]] = (<tuple>results)[i] if len(self.outputs) > 1 else results
        return 0

    cdef bint can_write_into(self, list values, target, bint in_place) except -1:
        """Whether that gives what a new array and a copy would. Only `in_place` may it read the target's elements."""
        if len(self.outputs) != 1 or not cnp.PyArray_CheckExact(target) or not cnp.PyArray_ISBEHAVED(target):
            return False
        inputs = [values[<Py_ssize_t>x] for x in self.inputs]
        for x in inputs:
            if not cnp.PyArray_CheckExact(x):
                continue
            if not are_apart(<cnp.ndarray>x, <cnp.ndarray>target) or (not in_place and may_overlap(x, target)):
                return False
        return layouts.has_private_elements(target) and programs.gives_array_like(self.fused(), inputs, target)

    cdef int run_into(self, list values, target) except -1:
        self.fused()(*[values[<Py_ssize_t>x] for x in self.inputs], out=target)
        values[<Py_ssize_t>self.outputs[0]] = target
        return 0
