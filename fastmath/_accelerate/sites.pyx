"""Evaluates a site: it takes the steps in Python's order, but puts off each operation on plain arrays.

What is put off is made when something needs its value, when code runs that could change or observe it, or at the end.
"""

cimport cython
cimport numpy as cnp
from cpython.dict cimport PyDict_GetItemWithError
from cpython.long cimport PyLong_CheckExact
from cpython.ref cimport Py_XINCREF, PyObject
from libcpp.vector cimport vector

from fastmath._accelerate.calls cimport (
    ARRAY,
    ARRAYS,
    FOREIGN,
    LARGE,
    OPTIONS,
    PENDING,
    UNKNOWN,
    Callee,
    Sort,
    call_with,
    callee_of,
    callee_of_method,
    is_option,
    is_power_of_bools,
    namesake,
    new_callee,
    sort_of,
)
from fastmath._accelerate.guards cimport Guard, note_arrays, raise_as_callers
from fastmath._accelerate.tapes cimport Program, Tape
from fastmath._core.tasks cimport Function
from fastmath._executor.fastmath_core cimport SmallArray

from fastmath._accelerate import callees, programs

cnp.import_array()

cdef extern from "Python.h":
    """
    static int fastmath_has_weak_references(PyObject* x) {
      return *(PyObject**)((char*)x + Py_TYPE(x)->tp_weaklistoffset) != NULL;
    }
    """
    bint fastmath_has_weak_references(object)
    Py_ssize_t references_to "Py_REFCNT"(PyObject*)
    PyObject* PyEval_GetGlobals()
    PyObject* PyEval_GetBuiltins()

ctypedef PyObject* Reference

cdef enum Kind:
    GLOBAL
    ATTRIBUTE
    METHOD
    ITEM
    BUILD
    OPERATOR
    CALL
    UPDATE
    STORE

cdef enum:
    #: Of large arrays that the site has made for operations that are still put off. NumPy would hold as many.
    MOST_HELD = 2
    MOST_AXES = 64
    LONGEST_REST = 1024

cdef dict KINDS = {
    "global": GLOBAL, "attribute": ATTRIBUTE, "method": METHOD, "item": ITEM, "build": BUILD, "operator": OPERATOR,
    "call": CALL, "update": UPDATE, "store": STORE,
}
cdef dict BUILDERS = {"slice": slice, "tuple": lambda *parts: parts, "list": lambda *parts: [*parts]}
cdef object PUT_OFF = object()
cdef int OWN_AND_PACKED = cnp.NPY_ARRAY_OWNDATA | cnp.NPY_ARRAY_C_CONTIGUOUS

#: Called with what each site did, while a profile is being made.
cdef object observer = None


def observe(function):
    """Returns the one before."""
    global observer
    earlier, observer = observer, function
    return earlier


class Declined(Exception):
    """A run has met what only its statements, one by one, can do."""


@cython.final
cdef class Step:
    cdef Kind kind
    cdef int result
    cdef vector[int] inputs
    #: The registers that no later step reads.
    cdef vector[int] spent
    cdef object detail
    #: An operator's and a method's.
    cdef Callee callee
    #: A call's, or an operator's: its inputs after the callee, and those after the owner too.
    cdef tuple operands, later_operands, keywords
    cdef bint has_owner

    def __init__(self, int result, instruction):
        kind, inputs, self.detail = instruction
        self.kind, self.result, self.inputs, self.keywords = KINDS[kind], result, inputs, ()
        self.operands = inputs[self.kind == CALL:]
        self.later_operands = self.operands[1:]
        if self.kind == CALL:
            self.keywords, self.has_owner = self.detail
        elif self.kind == METHOD:
            self.callee = callee_of_method(self.detail)
        elif self.kind == BUILD:
            self.detail = BUILDERS[self.detail]
        elif self.kind == OPERATOR or self.kind == UPDATE:
            function, self.detail, use = callees.use_of_operator(self.detail)
            self.callee = new_callee(function, use)
            self.callee.is_operator = True


cdef PyObject* enter(Site site, PyObject** arguments, size_t count, PyObject* names) noexcept:
    try:
        if site.steps is None:
            site.prepare()
        result = site.attempt(arguments) if site.last_line else site.evaluate(arguments)
        Py_XINCREF(<PyObject*>result)
        return <PyObject*>result
    except BaseException as caught:
        error = caught
    return raise_as_callers(error)


@cython.final
cdef class Site(Guard):
    """It is called with its recipe's arguments. A run gives a tuple that holds its results, or an empty one."""

    cdef object recipe
    cdef list steps, template, last_uses
    cdef vector[int] arguments
    #: For each register, how many references a value has that nobody else can reach. 0 if that cannot be told.
    cdef vector[int] own_references
    cdef tuple results
    cdef Tape empty
    #: If it is one operator on its arguments and constants: that step, and the argument of each operand or else -1.
    cdef Step only_operator
    cdef vector[int] places
    cdef int last_line, rest, next_rest

    def __init__(self, recipe):
        self.recipe, self.results, self.last_line = recipe, recipe.results, recipe.last_line_of_run
        self.take_vectorcalls(<void*>enter, False)

    def __reduce__(self):
        return Site, (self.recipe,)

    cdef prepare(self):
        instructions = self.recipe.steps
        steps = {i: Step(i, x) for i, x in enumerate(instructions) if x.kind in KINDS}
        last_uses = list(range(len(instructions)))
        for i, each in enumerate(instructions):
            for x in each.inputs:
                last_uses[x] = i
        for x in self.results:
            last_uses[x] = len(instructions)
        for x, i in enumerate(last_uses):
            if i in steps:
                (<Step>steps[i]).spent.push_back(x)
        with cython.critical_section(self):
            if self.steps is None:
                self.template = [x.detail if x.kind == "constant" else None for x in instructions]
                self.arguments = [i for i, x in enumerate(instructions) if x.kind == "argument"]
                self.own_references = [2 * x.detail if x.kind == "argument" else 1 for x in instructions]
                if len(steps) == 1 and instructions[len(instructions) - 1].kind == "operator":
                    (self.only_operator,) = steps.values()
                    numbers = {register: i for i, register in enumerate(self.arguments)}
                    self.places = [numbers.get(x, -1) for x in self.only_operator.inputs]
                self.last_uses, self.empty, self.steps = last_uses, Tape(), list(steps.values())

    cdef object evaluate(self, PyObject** arguments):
        if self.only_operator is not None and observer is None:
            result = self.operate_at_once(arguments)
            if result is not None:
                return result
        cdef Evaluation evaluation = Evaluation.__new__(Evaluation)
        cdef size_t i
        evaluation.site, evaluation.values, evaluation.tape = self, self.template.copy(), self.empty
        for i in range(self.arguments.size()):
            evaluation.values[self.arguments[i]] = <object>arguments[i]
        evaluation.take_steps()
        self.decide()
        if self.last_line:
            return tuple([evaluation.values[x] for x in self.results])
        return evaluation.values[<Py_ssize_t>self.results[0]] if self.results else None

    cdef object operate_at_once(self, PyObject** arguments):
        """There is nothing to fuse. None unless there is an array, and our function has a short way for it."""
        cdef PyObject* operands[2]
        cdef Step step = self.only_operator
        cdef bint has_array = False
        cdef size_t i
        for i in range(self.places.size()):
            operands[i] = arguments[self.places[i]] if self.places[i] >= 0 else <PyObject*>self.template[step.inputs[i]]
            has_array |= cnp.PyArray_CheckExact(<object>operands[i]) and cnp.PyArray_NDIM(<cnp.ndarray>operands[i]) > 0
        if not has_array or step.callee.way != ARRAYS or is_power_of_bools(step.callee, <object>operands[0]):
            return None
        note_arrays()
        return (<Function>step.callee.ours).try_short(operands, None)

    cdef tuple attempt(self, PyObject** arguments):
        """It gains only on large arrays. After each attempt that meets none, or declines, it rests for longer."""
        cdef int next_rest = min(2 * self.next_rest + 1, LONGEST_REST)
        if self.rest:
            self.rest -= 1
            return ()
        self.next_rest = next_rest
        try:
            if programs.is_debugged():
                raise Declined("a debugger or a tracer is watching")
            with programs.raising_errors():
                return (self.evaluate(arguments),)
        except Exception as error:
            self.next_rest = max(next_rest, 15)
            if observer is not None:
                observer("declined", self.last_line, error)
            return ()
        finally:
            self.rest = self.next_rest // 4


@cython.final
@cython.freelist(8)
cdef class Evaluation:
    cdef Site site
    cdef list values
    cdef Tape tape
    #: Of the shape that the tape's arrays would broadcast to: its size, and its lengths from the last axis on.
    cdef Py_ssize_t size
    cdef Py_ssize_t lengths[MOST_AXES]
    cdef int axis_count
    cdef int held

    cdef int take_steps(self) except -1:
        cdef Step step = None
        try:
            for step in self.site.steps:
                self.take(step)
                if self.tape is self.site.empty:
                    for x in step.spent:
                        self.values[x] = None
        except Exception as caught:
            if self.tape is self.site.empty or self.site.last_line:
                raise
            error = caught
        else:
            return self.finish(len(self.values))
        # Python would have made those before it met the error.
        self.finish(step.result)
        raise_as_callers(error)
        return -1

    cdef inline int take(self, Step step) except -1:
        if step.kind == OPERATOR:
            if not self.puts_off(step, step.callee):
                self.values[step.result] = self.operated(step, step.callee.theirs)
        elif step.kind == CALL:
            self.take_call(step)
        elif step.kind == GLOBAL:
            self.values[step.result] = global_named(step.detail)
        elif step.kind == METHOD and step.callee.way != UNKNOWN and self.sort_at(step.inputs[0]) >= ARRAY:
            self.values[step.result] = step.callee
        elif step.kind == UPDATE:
            self.update(step)
        elif step.kind == STORE:
            self.store(step)
        else:
            self.need_inputs(step)
            self.values[step.result] = self.read(step)
        return 0

    cdef inline Sort sort_at(self, int register) except *:
        return PENDING if self.values[register] is PUT_OFF else sort_of(self.values[register])

    cdef inline int need_inputs(self, Step step) except -1:
        for x in step.inputs:
            if self.values[x] is PUT_OFF:
                return self.finish(step.result)
        return 0

    cdef int expect_anything(self, Step step, what) except -1:
        """Before code runs that could change or observe what has been put off."""
        if self.site.last_line:
            raise Declined(f"it meets {what}")
        return self.finish(step.result)

    cdef object read(self, Step step):
        owner = self.values[step.inputs[0]] if step.inputs.size() else None
        if step.kind == BUILD:
            return step.detail(*[self.values[x] for x in step.inputs])
        if step.kind == ITEM:
            if self.site.last_line and not (cnp.PyArray_CheckExact(owner) or type(owner) in (tuple, list, dict)):
                raise Declined(f"it reads an item of a {type(owner).__name__}")
            key = self.values[step.inputs[1]]
            if (self.held >= MOST_HELD or observer is not None) and cnp.PyArray_CheckExact(owner) and not is_basic(key):
                self.observed("indexed", 0)
                if self.held >= MOST_HELD:
                    self.finish(step.result)
            return self.counted(owner[key])
        if self.site.last_line and not cnp.PyArray_CheckExact(owner):
            if not callees.is_stored_attribute(owner, step.detail):
                raise Declined(f"it reads the property {step.detail}")
        return getattr(owner, step.detail)

    cdef inline object counted(self, x):
        if cnp.PyArray_CheckExact(x) and cnp.PyArray_SIZE(x) >= LARGE and references_to(<PyObject*>x) == 1:
            self.held += cnp.PyArray_BASE(x) == NULL or references_to(cnp.PyArray_BASE(x)) == 1
        return x

    cdef bint puts_off(self, Step step, Callee callee) except -1:
        cdef Py_ssize_t i, first = step.kind == CALL, count = len(step.operands)
        cdef bint has_array = False
        cdef Sort sort
        cdef tuple operands = step.operands, options = ()
        if step.has_owner and not callee.is_method:
            first, count, operands = 2, count - 1, step.later_operands
        if callee.way == OPTIONS and count > len(step.keywords):
            options = tuple([self.values[step.inputs[first + i]] for i in range(1, count)])
            if not all([is_option(x) for x in options]) or (callee.is_exact and (count != 2 or step.keywords)):
                return False
            operands, count = operands[:1], 1
        elif callee.way != ARRAYS or count != callee.operand_count or step.keywords:
            return False
        for i in range(first, first + count):
            x = self.values[step.inputs[i]]
            sort = PENDING if x is PUT_OFF else sort_of(x)
            if sort == FOREIGN and not (x is None and count == 3 and i > first):  # a bound of `clip`
                return False
            if sort == ARRAY:
                self.stretch_to(x)
            has_array |= sort >= ARRAY
        if not has_array:
            return False
        note_arrays()
        tape = self.tape.followed_by(callee, step.result, operands, options, step.keywords)
        if tape is None:
            return False
        self.tape, self.values[step.result] = tape, PUT_OFF
        return True

    cdef inline void stretch_to(self, x) noexcept:
        """An array on a GPU counts as large, since each launch there is slow."""
        cdef int axis, count = cnp.PyArray_NDIM(x) if cnp.PyArray_CheckExact(x) else 0
        cdef double size = 1 if count else LARGE
        for axis in range(max(count, self.axis_count)):
            if axis >= self.axis_count:
                self.lengths[axis] = 1
            if axis < count:
                self.lengths[axis] = max(self.lengths[axis], cnp.PyArray_DIMS(x)[count - 1 - axis])
            size *= self.lengths[axis]
        self.axis_count, self.size = max(count, self.axis_count), max(self.size, <Py_ssize_t>min(size, 1e15))

    cdef object operated(self, Step step, function):
        """An operator, as it was written."""
        cdef PyObject* operands[2]
        cdef size_t i
        self.need_inputs(step)
        for x in step.inputs:
            if sort_of(self.values[x]) == FOREIGN:
                self.expect_anything(step, "an operand that is not a plain array or a number")
                if observer is not None:
                    observer("foreign", 0, self.values[x])
        if self.held >= MOST_HELD:
            self.finish(step.result)
        for i in range(step.inputs.size()):
            operands[i] = <PyObject*>self.values[step.inputs[i]]
        return self.counted(call_with(function, operands, step.inputs.size(), ()))

    cdef int take_call(self, Step step) except -1:
        cdef SmallArray[Reference] room
        function = self.values[step.inputs[0]]
        cdef Callee callee = <Callee>function if type(function) is Callee else callee_of(function)
        if self.puts_off(step, callee):
            return 0
        self.need_inputs(step)
        cdef Py_ssize_t i, first = 1 + (step.has_owner and not callee.is_method), count = step.inputs.size() - first
        cdef PyObject** arguments = room.reserve(count)
        for i in range(count):
            arguments[i] = <PyObject*>self.values[step.inputs[first + i]]
        if self.site.last_line or self.tape is not self.site.empty:
            if not callee.changes_nothing(arguments, count, step.keywords):
                self.expect_anything(step, "a call that may change something")
            elif self.held >= MOST_HELD:
                self.finish(step.result)
        if callee.way == UNKNOWN:
            self.values[step.result] = call_with(namesake(function), arguments, count, step.keywords)
        else:
            self.values[step.result] = self.counted(callee.call(arguments, count, step.keywords))
        return 0

    cdef int update(self, Step step) except -1:
        target = self.values[step.inputs[0]]
        cdef Tape before = self.tape
        if cnp.PyArray_CheckExact(target) and cnp.PyArray_SIZE(target) >= LARGE and self.puts_off(step, step.callee):
            if self.stores_directly(step.result + 1, target):
                return 0
            self.tape, self.values[step.result] = before, None
        self.finish(step.result)
        value = self.values[step.inputs[1]]
        if sort_of(target) == ARRAY and sort_of(value) != FOREIGN and step.callee.way == ARRAYS:
            note_arrays()
            is_exact = step.callee.is_exact and target.dtype.kind != "c"
            if (target.size >= LARGE or not is_exact) and not is_power_of_bools(step.callee, target):
                self.values[step.result] = step.callee.ours(target, value, out=target)
                return self.observed("kernel", 1)
        self.values[step.result] = step.detail(target, value)
        return 0

    cdef int store(self, Step step) except -1:
        cdef int value = step.inputs[0]
        if step.detail is None and self.values[value] is PUT_OFF and self.size >= LARGE:
            owner, key = self.values[step.inputs[1]], self.values[step.inputs[2]]
            if cnp.PyArray_CheckExact(owner) and is_basic(key) and self.stores_directly(step.result, owner[key]):
                return 0
        self.finish(step.result)
        if step.detail is None:
            self.values[step.inputs[1]][self.values[step.inputs[2]]] = self.values[value]
        else:
            setattr(self.values[step.inputs[1]], step.detail, self.values[value])
        return 0

    cdef bint stores_directly(self, int step, target) except -1:
        cdef Tape tape = self.tape
        cdef Program program = tape.program_at(step, self.site.last_uses)
        self.tape = self.site.empty  # so that an error does not make them again
        if programs.errors_only_warn() and program.run_into(self.values, self.size, target):
            self.observed("fused", len(program))
            return True
        self.tape = tape
        return False

    cdef int finish(self, int step) except -1:
        """Makes what has been put off, and keeps the values that this step or a later one reads."""
        if self.tape is self.site.empty:
            return 0
        cdef Program program = self.tape.program_at(step, self.site.last_uses)
        self.tape, self.held = self.site.empty, self.size >= LARGE
        if self.size >= LARGE:
            self.site.next_rest = 0
        cdef bint is_fused = self.size >= LARGE and self.reuses_temporary(program, step)
        is_fused = is_fused or program.run(self.values, self.size)
        self.observed("fused" if is_fused else "kernel", len(program.operations))
        for x in range(step if step < len(self.values) else 0):
            if <int>self.site.last_uses[x] < step:
                self.values[x] = None
        self.size = self.axis_count = 0
        return 0

    cdef bint reuses_temporary(self, Program program, int step) except -1:
        """As NumPy does, it writes over an operand that nobody else can reach."""
        cdef int register
        cdef PyObject* x
        for register in program.inputs:
            x = <PyObject*>self.values[register]
            if references_to(x) != self.site.own_references[register] or <int>self.site.last_uses[register] >= step:
                continue
            if not (cnp.PyArray_CheckExact(<object>x) and cnp.PyArray_CHKFLAGS(<cnp.ndarray>x, OWN_AND_PACKED)):
                continue
            if not fastmath_has_weak_references(<object>x) and program.run_into(self.values, self.size, <object>x):
                return True
        return False

    cdef inline int observed(self, str outcome, Py_ssize_t count) except -1:
        if observer is not None:
            observer(outcome, self.site.last_line, (count, self.size))
        return 0


cdef object global_named(name):
    cdef PyObject* found = PyDict_GetItemWithError(<object>PyEval_GetGlobals(), name)
    if found != NULL:
        return <object>found
    for namespace in (<object>PyEval_GetGlobals(), <object>PyEval_GetBuiltins()):
        try:
            return namespace[name]
        except KeyError:
            pass
    raise NameError(f"name {name!r} is not defined", name=name)


cdef bint is_basic(key) except -1:
    """Whether it gives a view."""
    if type(key) is tuple:
        return all([type(each) is not tuple and is_basic(each) for each in <tuple>key])
    return type(key) is slice or PyLong_CheckExact(key) or key is None or key is Ellipsis
