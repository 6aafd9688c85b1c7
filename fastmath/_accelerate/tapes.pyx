"""The operations that a site has put off, and the two ways to make them: one by one, or fused."""

cimport cython
cimport numpy as cnp
from cpython.ref cimport PyObject

from fastmath._accelerate.calls cimport ARRAYS, LARGE, call_with, is_power_of_bools
from fastmath._core.tasks cimport Function
from fastmath._executor.fastmath_core cimport SmallArray
from fastmath._executor.operands cimport are_apart

import numpy as np

from fastmath._accelerate import programs

cnp.import_array()

ctypedef PyObject* Reference

cdef enum:
    MOST_BRANCHES = 64
    CALLS_BEFORE_A_PLAN = 100
    #: In elements of one operation: what a call costs, and what a trace and its plans do.
    WORK_OF_A_CALL = 1 << 8
    WORK_OF_TRACING = 1 << 19

cdef tuple REFUSALS = programs.REFUSALS, COMPLEX = (complex, np.complexfloating)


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
    for i in range(len(a)):
        if type(a[i]) is not type(b[i]):
            return False
    return a == b


@cython.final
cdef class Program:
    """`values` are a site's registers, and `size` is about how many elements the operations work on."""

    def __init__(self, Tape tape, int step, list last_uses):
        self.step, self.operations = step, []
        while tape.earlier is not None:
            self.operations.append(tape)
            tape = tape.earlier
        self.operations.reverse()
        made = {(<Tape>each).result: each for each in self.operations}
        last_reader = {x: each for each in self.operations for x in (<Tape>each).operands}
        self.inputs = tuple([x for x in last_reader if x not in made])
        self.outputs = tuple([x for x in made if last_uses[x] >= step])
        spent = {each: [] for each in self.operations}
        for x, reader in (made | last_reader).items():
            spent[reader] += [x] * (last_uses[x] < step)
        self.freed = list(spent.values())

    def __len__(self):
        return len(self.operations)

    cdef object fused(self):
        cdef Tape tape
        if self.function is None:
            operations = []
            for tape in self.operations:
                # An operator has a meaning of its own on the scalar that a reduction gives.
                function = tape.callee.theirs if tape.callee.is_operator else tape.callee.ours
                operations.append(programs.Operation(function, tape.result, tape.operands, tape.options, tape.keywords))
            self.function = programs.fused(operations, self.inputs, self.outputs)
        return self.function

    cdef bint is_due(self, Py_ssize_t size) noexcept:
        """Tracing waits until the operations have taken about as long as it will."""
        if self.work < WORK_OF_TRACING:
            self.work += (size + WORK_OF_A_CALL) * len(self.operations)
        return self.work >= WORK_OF_TRACING and len(self.outputs) > 0

    cdef int run(self, list values, Py_ssize_t size) except -1:
        """Returns whether they were fused."""
        cdef SmallArray[Reference] room
        cdef Py_ssize_t i, count = len(self.inputs)
        if len(self.operations) == 1 or not self.is_due(size):
            return self.run_one_by_one(values, size)
        cdef PyObject** inputs = room.reserve(count)
        for i in range(count):
            inputs[i] = <PyObject*>values[<Py_ssize_t>self.inputs[i]]
        try:
            results = call_with(self.fused(), inputs, count, ())
        except REFUSALS:
            results = None
        if results is None:
            self.work = 0
            return self.run_one_by_one(values, size)
        if len(self.outputs) == 1:
            values[<Py_ssize_t>self.outputs[0]] = results
        else:
            for i in range(len(self.outputs)):
                values[<Py_ssize_t>self.outputs[i]] = (<tuple>results)[i]
        return True

    cdef int run_one_by_one(self, list values, Py_ssize_t size) except -1:
        cdef Py_ssize_t i
        for i in range(len(self.operations)):
            values[(<Tape>self.operations[i]).result] = computed(<Tape>self.operations[i], values, size)
            for x in <list>self.freed[i]:
                values[<Py_ssize_t>x] = None
        return False

    cdef bint run_into(self, list values, Py_ssize_t size, target) except -1:
        """Writes the one output straight into the target, if that gives what a new array and a copy would."""
        if len(self.outputs) != 1 or not cnp.PyArray_CheckExact(target) or not cnp.PyArray_ISBEHAVED(target):
            return False
        if cnp.PyArray_SIZE(target) < LARGE or not self.is_due(size):
            return False
        inputs = [values[<Py_ssize_t>x] for x in self.inputs]
        for x in inputs:
            if cnp.PyArray_CheckExact(x) and not are_apart(<cnp.ndarray>x, <cnp.ndarray>target):
                return False
        if not programs.gives_array_like(self.fused(), inputs, target):
            return False
        try:
            self.function(*inputs, out=target)
        except REFUSALS:
            return False
        values[<Py_ssize_t>self.outputs[0]] = target
        return True


cdef object computed(Tape tape, list values, Py_ssize_t size):
    cdef SmallArray[Reference] room
    cdef Py_ssize_t i, count = len(tape.operands)
    cdef PyObject** arguments = room.reserve(count + len(tape.options))
    cdef bint has_array = False, has_complex = False
    for i in range(count):
        x = values[<Py_ssize_t>tape.operands[i]]
        arguments[i] = <PyObject*>x
        has_array |= cnp.PyArray_CheckExact(x) or not cnp.PyArray_IsAnyScalar(x)
        has_complex |= cnp.PyArray_ISCOMPLEX(x) if cnp.PyArray_CheckExact(x) else isinstance(x, COMPLEX)
    for i in range(len(tape.options)):
        arguments[count + i] = <PyObject*>tape.options[i]
    if tape.callee.is_operator and (not has_array or is_power_of_bools(tape.callee, <object>arguments[0])):
        return call_with(tape.callee.theirs, arguments, count, ())
    if tape.callee.is_method and tape.callee.is_exact and tape.callee.way != ARRAYS:
        # Our `astype` is Python, whose frame would take the warning.
        return tape.callee.call(arguments, count + len(tape.options), tape.keywords)
    cdef bint is_exact = tape.callee.way == ARRAYS and tape.callee.is_exact and not has_complex
    if is_exact and size < LARGE and not tape.callee.is_method:
        # Either has the same bits. Ours is the quicker where it has a short way, and it needs a plan for that.
        tape.calls += 1
        if tape.calls < CALLS_BEFORE_A_PLAN:
            return call_with(tape.callee.theirs, arguments, count, ())
        if tape.calls > CALLS_BEFORE_A_PLAN and tape.callee.is_operator:
            result = (<Function>tape.callee.ours).try_short(arguments, None)
            return call_with(tape.callee.theirs, arguments, count, ()) if result is None else result
    return call_with(tape.callee.ours, arguments, count + len(tape.options), tape.keywords)
