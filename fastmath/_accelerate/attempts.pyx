"""Evaluates a site, all or nothing. It takes the steps in Python's order, and puts off each operation on plain arrays.

An attempt runs none of the user's code, and changes nothing before its last step. On anything unusual it *declines*,
and Python runs the code as written. So errors, tracebacks, side effects and small arrays are Python's own.
"""

cimport cython
cimport numpy as cnp
from cpython.dict cimport PyDict_GetItemWithError
from cpython.long cimport PyLong_CheckExact
from cpython.ref cimport PyObject
from libcpp.vector cimport vector

from fastmath._accelerate.calls cimport (
    ARRAY,
    ARRAYS,
    FOREIGN,
    NUMBER,
    OPTIONS,
    PENDING,
    QUIET,
    UNKNOWN,
    Callee,
    Sort,
    callee_of,
    callee_of_method,
    is_option,
    is_plain,
    new_callee,
    sort_of,
)
from fastmath._accelerate.devices cimport float_dtype, is_cupys, short_cut_of
from fastmath._accelerate.guards cimport TILES, forced_way, note_large_arrays, note_outcome, seconds_now
from fastmath._accelerate.sites cimport Site, serve_sites
from fastmath._accelerate.tapes cimport Program, Tape
from fastmath._core.settings cimport current
from fastmath._executor.fastmath_core cimport SmallArray

import sys
from pickle import loads

from fastmath._accelerate import attributes, callees, programs, written
from fastmath._accelerate.names import QUIET_KEYWORDS
from fastmath._core.errors import Unsupported, WarningLog
from fastmath._core.interruptions import reraise_interruption
from fastmath._core.layouts import is_broadcast
from fastmath._core.own_numpy import np
from fastmath._functions.piecewise import clip, nan_to_num
from fastmath._functions.special import scipy_reports_errors
from fastmath._functions.ufunc import UFUNCS

cnp.import_array()

cdef extern from "Python.h":
    """
    static int fastmath_has_weak_references(PyObject* x) {
      return *(PyObject**)((char*)x + Py_TYPE(x)->tp_weaklistoffset) != NULL;
    }
    """
    enum:
        CO_OPTIMIZED

    bint fastmath_has_weak_references(PyObject*)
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
    RELEASE

cdef enum:
    #: In elements. Only from here on is an attempt's fixed cost lost in its work.
    LARGE = 1 << 15
    #: The same for a site of one operation, which gains only by its threads.
    LARGE_FOR_ONE = 1 << 17
    #: In elements of one operation: what a trace and its plans cost.
    WORK_OF_TRACING = 1 << 19
    #: Of large arrays that the site has made for operations that are still put off. NumPy would hold as many.
    MOST_HELD = 2
    MOST_AXES = 64
    #: How many attempts in a row may meet no large array, before the next ones wait.
    PATIENCE = 4
    #: In evaluations.
    LONGEST_REST = 1024

LEAST_FUSED, LEAST_ALONE = LARGE, LARGE_FOR_ONE

cdef double SECONDS_BETWEEN_LOOKS = 0.05
cdef dict KINDS = {
    "global": GLOBAL, "attribute": ATTRIBUTE, "method": METHOD, "item": ITEM, "build": BUILD, "operator": OPERATOR,
    "call": CALL, "update": UPDATE, "store": STORE, "release": RELEASE,
}
cdef dict BUILDERS = {"slice": slice, "tuple": lambda *parts: parts, "list": lambda *parts: [*parts]}
cdef object PUT_OFF = object(), POWER = UFUNCS["power"]
cdef int OWN_AND_PACKED = cnp.NPY_ARRAY_OWNDATA | cnp.NPY_ARRAY_C_CONTIGUOUS


class Declined(Exception):
    """The attempt has met what only Python can do."""


class Foreign(Declined):
    """An operand is not a plain array or a number. The message is its type."""


class TooSmall(Declined):
    """The arrays are small, or have not yet taken as long as tracing will. Its argument is their size."""


#: Python then raises its own, if the program is at fault.
cdef tuple REFUSALS = (
    Declined, Unsupported, TypeError, ValueError, ArithmeticError, LookupError, AttributeError, MemoryError,
    RecursionError,
)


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
    cdef bint has_owner, may_be_ours

    def __init__(self, int result, instruction):
        kind, inputs, self.detail, self.may_be_ours = instruction
        self.kind, self.result, self.inputs, self.keywords = KINDS[kind], result, inputs, ()
        self.operands = inputs[1:] if self.kind == CALL else inputs[:2]
        self.later_operands = self.operands[1:]
        if self.kind == CALL:
            self.keywords, self.has_owner = self.detail
        elif self.kind == METHOD:
            self.callee = callee_of_method(self.detail)
        elif self.kind == BUILD:
            self.detail = BUILDERS[self.detail]
        elif self.kind == OPERATOR or self.kind == UPDATE:
            name, attribute = self.detail if self.kind == UPDATE else (self.detail, None)
            function, use = callees.use_of_operator(name)
            self.callee = new_callee(function, use)
            self.callee.is_operator = True
            as_written = getattr(written, name, function) if self.may_be_ours else function
            self.detail = attribute if self.kind == UPDATE else as_written
            self.may_be_ours |= not hasattr(written, name)  # any other operator has NumPy's bits


@cython.final
cdef class Evaluator:
    """A site's steps, and when it is next worth trying. Threads may lose a count, which no result depends on."""

    cdef list steps, template, last_uses
    cdef vector[int] arguments
    #: The arguments that are results with no name.
    cdef vector[int] unnamed
    cdef tuple results
    cdef Tape empty
    cdef bint is_run, is_one_line
    cdef int last_line, misses, rest, next_rest
    cdef double next_look, work
    cdef Py_ssize_t least_size

    def __init__(self, recipe):
        instructions, self.results, self.is_run = loads(recipe.steps), recipe.results, recipe.is_run
        self.is_one_line = recipe.first_line == recipe.last_line
        self.last_line = recipe.last_line if self.is_run else 0
        steps = {i: Step(i, x) for i, x in enumerate(instructions) if x.kind in KINDS}
        self.last_uses = list(range(len(instructions)))
        for i, each in enumerate(instructions):
            for x in each.inputs:
                self.last_uses[x] = i
        for x in self.results:
            self.last_uses[x] = len(instructions)
        for x, i in enumerate(self.last_uses):
            if i in steps:
                (<Step>steps[i]).spent.push_back(x)
        self.template = [x.detail if x.kind == "constant" else None for x in instructions]
        self.arguments = [i for i, x in enumerate(instructions) if x.kind == "argument"]
        self.unnamed = [i for i, register in enumerate(self.arguments) if instructions[register].detail]
        self.empty, self.steps = Tape(), list(steps.values())
        operations = [x.kind for x in instructions if x.kind in ("operator", "call", "update", "store")]
        # The checks before a store take as long as fusing it with one operator saves.
        is_one = len(operations) < 2 or operations in (["operator", "update"], ["operator", "store"])
        self.least_size = LARGE_FOR_ONE if is_one else LARGE

    cdef inline bint is_large(self, x) noexcept:
        return cnp.PyArray_CheckExact(x) and cnp.PyArray_SIZE(<cnp.ndarray>x) >= self.least_size

    cdef inline void take_longer_rest(self) noexcept:
        self.rest, self.next_rest = self.next_rest // 2, min(4 * self.next_rest + 3, 2 * LONGEST_REST)

    cdef object attempt(self, PyObject** arguments):
        cdef bint is_forced = forced_way() == TILES, has_large = is_forced
        cdef size_t i
        for i in range(self.arguments.size()):
            has_large |= self.is_large(<object>arguments[i])
        if self.rest and not is_forced:
            self.rest -= 1
            note_large_arrays()
            return None
        if not has_large and self.misses >= PATIENCE and seconds_now() < self.next_look:
            return None
        cdef Evaluation evaluation = Evaluation.__new__(Evaluation)
        evaluation.begin(self, arguments, has_large)
        results = None
        try:
            results = evaluation.evaluate()
            self.next_rest = 0
        except TooSmall as error:
            # Its large arguments gave small arrays, as by a mask, which Python must now make again.
            if has_large and evaluation.has_computed and not evaluation.has_met_large:
                self.take_longer_rest()
            note_outcome("small", self.last_line, error.args[0])
        except REFUSALS as error:
            reraise_interruption(error)
            if evaluation.has_met_large or (has_large and evaluation.has_computed):
                self.take_longer_rest()
            note_outcome("foreign" if type(error) is Foreign else "declined", self.last_line, error)
        if evaluation.has_met_large:
            self.misses = 0
            note_large_arrays()
        else:
            self.misses, self.next_look = min(self.misses + 1, PATIENCE), seconds_now() + SECONDS_BETWEEN_LOOKS
        if results is not None:
            evaluation.report()
        return results


cdef object attempt(Site site, PyObject** arguments):
    cdef Evaluator evaluator
    with cython.critical_section(site):
        evaluator = site.evaluator
    if evaluator is None:
        if sys.is_finalizing():  # opening the recipe takes an import
            return None
        evaluator = Evaluator(site.recipe)
        with cython.critical_section(site):
            site.evaluator = evaluator
    return evaluator.attempt(arguments)


@cython.final
cdef class Evaluation:
    cdef Evaluator site
    cdef list values, outcomes
    cdef Tape tape
    #: Of the shape that the tape's arrays would broadcast to: its size, and its lengths from the last axis on.
    cdef Py_ssize_t size
    cdef Py_ssize_t lengths[MOST_AXES]
    cdef int axis_count
    #: That of the tape's arrays if they are CuPy's, and otherwise None.
    cdef object dtype_on_device
    cdef int held
    #: The registers of the arguments that only the interpreter's stack holds.
    cdef set spare_arguments
    cdef object log, recording
    #: Those of `np.errstate` around the site.
    cdef dict modes
    cdef bint may_meet_large, has_met_large, has_read_elements
    #: Whether NumPy has made an array for it, which is lost work if it declines.
    cdef bint has_computed
    #: Whether it has written over what the code as written would read.
    cdef bint is_committed

    cdef int begin(self, Evaluator site, PyObject** arguments, bint has_large) except -1:
        cdef size_t i
        self.spare_arguments = {site.arguments[i] for i in site.unnamed if is_spare(arguments[i])}
        self.site, self.values, self.tape, self.outcomes = site, site.template.copy(), site.empty, []
        self.may_meet_large = has_large
        for i in range(site.arguments.size()):
            self.values[site.arguments[i]] = <object>arguments[i]
        return 0

    cdef tuple evaluate(self):
        cdef Step step
        if sys.is_finalizing() or (self.site.is_run and programs.is_debugged()):
            raise Declined("a debugger or a tracer is watching")
        try:
            for step in self.site.steps:
                self.take(step)
                if self.tape is self.site.empty:
                    for x in step.spent:
                        self.values[x] = None
            self.finish(len(self.values))
        finally:
            if self.recording is not None:
                self.recording.__exit__(None, None, None)
        if self.has_warned() and not self.is_committed:
            self.require_few_warnings()
        return tuple([self.values[x] for x in self.site.results]) or (None,)

    cdef int record_warnings(self) except -1:
        """Before any arithmetic on the host. A GPU gives no warning, and this takes half as long as a launch."""
        if self.log is not None:
            return 0
        self.modes = np.geterr()
        if self.modes["under"] != "ignore" or current().default_float != "float64":
            raise Declined("underflow is reported, or default_float is set, and our operators are not NumPy's there")
        self.log = WarningLog(self.modes)
        recording = self.log.recording()
        recording.__enter__()
        self.recording = recording
        return 0

    cdef int require_few_warnings(self) except -1:
        """One function's warnings have no order to keep, and one line is the line that Python is at."""
        is_one = len({name for name, _ in self.log}) == 1 and not self.log.messages
        if not (is_one and self.site.is_one_line and self.errors_only_warn()):
            raise Declined("it warns, which `np.errstate` may silence")
        return 0

    cdef inline bint has_warned(self) except -1:
        return self.log is not None and (len(self.log) or len(self.log.messages))

    cdef inline bint errors_only_warn(self) except -1:
        return programs.errors_only_warn(set(self.modes.values()))

    cdef int report(self) except -1:
        for outcome, count, size in self.outcomes:
            note_outcome(outcome, self.site.last_line, (count, size))
        if self.has_warned():
            self.log.release()
        return 0

    cdef inline int take(self, Step step) except -1:
        if step.kind == OPERATOR:
            if not self.puts_off(step, step.callee):
                self.need_inputs(step)
                self.record_warnings()
                self.values[step.result] = step.detail(*self.numbers_of(step))
        elif step.kind == CALL:
            self.take_call(step)
        elif step.kind == GLOBAL:
            self.values[step.result] = global_named(step.detail[0], step.detail[1])
        elif step.kind == METHOD and step.callee.use != UNKNOWN and self.sort_at(step.inputs[0]) >= ARRAY:
            self.values[step.result] = step.callee
        elif step.kind == UPDATE:
            self.update(step)
        elif step.kind == STORE:
            self.store(step)
        elif step.kind == RELEASE:
            if not is_freed_quietly(self.values[step.inputs[0]]):
                raise Declined("an assignment may free something whose finaliser must run before the next")
        else:
            self.need_inputs(step)
            self.values[step.result] = self.read(step)
        return 0

    cdef inline Sort sort_at(self, int register) noexcept:
        return PENDING if self.values[register] is PUT_OFF else sort_of(self.values[register])

    cdef inline int need_inputs(self, Step step) except -1:
        for x in step.inputs:
            if self.values[x] is PUT_OFF:
                return self.finish(step.result)
        return 0

    cdef list numbers_of(self, Step step):
        for x in step.inputs:
            if self.sort_at(x) == FOREIGN:
                value = self.values[x]
                dtype = value.dtype if cnp.PyArray_CheckExact(value) else ""
                raise Foreign(f"{dtype} {type(value).__name__}".strip())
            if self.sort_at(x) != NUMBER:
                raise Declined("an array stands where a number was expected")
        return [self.values[x] for x in step.inputs]

    cdef object read(self, Step step):
        if step.kind == BUILD:
            return step.detail(*[self.values[x] for x in step.inputs])
        owner = self.values[step.inputs[0]]
        if step.kind == ITEM:
            return self.item(step, owner, self.values[step.inputs[1]])
        if cnp.PyArray_CheckExact(owner) or is_cupys(owner):
            return getattr(owner, step.detail)
        found = attributes.stored_attribute(owner, step.detail)
        if found is attributes.UNKNOWN:
            raise Declined(f"it reads {step.detail} of a {type(owner).__name__}, which may run any code")
        return found

    cdef object item(self, Step step, owner, key):
        cdef bint is_array = cnp.PyArray_CheckExact(owner)
        if not is_array and is_cupys(owner) and is_basic(key):
            return owner[key]
        if not (is_array or type(owner) is tuple or type(owner) is list or type(owner) is dict) or not is_plain(key):
            raise Declined(f"it reads an item of a {type(owner).__name__}, which may run any code")
        if not is_array:
            return owner[key]
        if not is_basic(key):
            note_outcome("indexed", 0, None)
            self.before_computing(step)
        found = owner[key]
        self.has_read_elements |= not cnp.PyArray_CheckExact(found)
        return self.counted(found)

    cdef int before_computing(self, Step step) except -1:
        """Before NumPy makes an array of the elements of others."""
        if self.held >= MOST_HELD:
            self.finish(step.result)
        self.has_read_elements = self.has_computed = True
        return 0

    cdef inline object counted(self, x):
        if self.site.is_large(x):
            base = cnp.PyArray_BASE(x)
            if base == NULL or references_to(base) == 1:
                self.held, self.has_met_large = self.held + 1, True
        return x

    cdef bint puts_off(self, Step step, Callee callee) except -1:
        cdef bint has_array = False
        cdef Sort sort
        cdef tuple operands = step.later_operands if step.has_owner and not callee.is_method else step.operands
        cdef tuple options = ()
        if not step.may_be_ours or (callee.is_scipys and scipy_reports_errors()):
            return False
        if self.dtype_on_device is not None or (callee.use == UNKNOWN and self.tape is self.site.empty):
            return self.puts_off_on_device(step, callee, operands)
        if callee.use == OPTIONS and len(operands) > len(step.keywords):
            options, operands = tuple([self.values[x] for x in operands[1:]]), operands[:1]
            if not all([is_option(x) for x in options]):
                return False
            if callee.ours is None and (len(options) != 1 or step.keywords):  # `astype`, which may give its owner
                return False
        elif callee.use != ARRAYS or len(operands) != callee.operand_count or step.keywords:
            return False
        for i, register in enumerate(operands):
            sort = self.sort_at(register)
            if sort == FOREIGN and not (self.values[register] is None and i and callee.ours is clip):
                return self.tape is self.site.empty and self.puts_off_on_device(step, callee, operands)
            has_array |= sort >= ARRAY
        if not has_array:
            return False
        self.record_warnings()
        for register in operands:
            if self.sort_at(register) == ARRAY:
                if (callee.use == OPTIONS or callee.ours is nan_to_num) and is_broadcast(self.values[register]):
                    raise Declined("NumPy may copy a broadcast array first, and so change its layout")
                self.take_in(register)
        return self.extend_tape(step, callee, operands, options)

    cdef bint puts_off_on_device(self, Step step, Callee callee, tuple operands) except -1:
        """CuPy's arrays count as large for a site of several operations, since it saves a launch."""
        cdef list given = [self.values[x] for x in operands if self.values[x] is not PUT_OFF]
        cdef bint has_pending = len(given) < len(operands)
        dtype = None
        if callee.on_device is not None and len(operands) == callee.operand_count and not step.keywords:
            dtype = float_dtype(given, self.dtype_on_device if has_pending else None)
        if dtype is None and not has_pending:
            return False
        if dtype is None or not (self.dtype_on_device is None or self.dtype_on_device is dtype):
            raise Declined("an operation on CuPy's arrays is left to CuPy")
        self.dtype_on_device, self.size = dtype, LARGE
        self.has_met_large |= self.size >= self.site.least_size
        if callee.ours is POWER and step.kind == OPERATOR and (name := short_cut_of(self.values[operands[1]])):
            callee, operands = callee_of(UFUNCS[name]), operands[:1]
        return self.extend_tape(step, callee.on_device, operands, ())

    cdef bint extend_tape(self, Step step, Callee callee, tuple operands, tuple options) except -1:
        self.tape = self.tape.followed_by(callee, step.result, operands, options, step.keywords)
        if self.tape is None:
            raise Declined("it has had too many different arguments")
        self.values[step.result] = PUT_OFF
        return True

    cdef int take_in(self, int register) except -1:
        """Stretches the tape's shape to an operand's."""
        cdef PyObject* x = <PyObject*>self.values[register]
        cdef int axis, count = cnp.PyArray_NDIM(<cnp.ndarray>x)
        cdef double size = 1
        if not cnp.PyArray_SIZE(<cnp.ndarray>x):
            raise Declined("an array is empty")
        if not cnp.PyArray_ISNOTSWAPPED(<cnp.ndarray>x) and (register in self.spare_arguments or is_spare(x)):
            raise Declined("NumPy may keep a temporary's byte order in the next result")
        for axis in range(max(count, self.axis_count)):
            if axis >= self.axis_count:
                self.lengths[axis] = 1
            if axis < count:
                self.lengths[axis] = max(self.lengths[axis], cnp.PyArray_DIMS(<cnp.ndarray>x)[count - 1 - axis])
            size *= self.lengths[axis]
        self.axis_count, self.size = max(count, self.axis_count), max(self.size, <Py_ssize_t>min(size, 1e15))
        self.has_met_large |= self.size >= self.site.least_size
        return 0

    cdef int take_call(self, Step step) except -1:
        cdef SmallArray[Reference] room
        function = self.values[step.inputs[0]]
        cdef Callee callee = <Callee>function if type(function) is Callee else callee_of(function)
        if self.puts_off(step, callee):
            return 0
        if callee.use == UNKNOWN or (callee.use != QUIET and not step.may_be_ours):
            raise Declined("it calls a function that may do anything")
        self.need_inputs(step)
        self.record_warnings()
        cdef tuple operands = step.later_operands if step.has_owner and not callee.is_method else step.operands
        cdef list given = [self.values[x] for x in operands]
        if not is_harmless(callee, given, step.keywords):
            raise Declined("it makes a call that may write or warn")
        if callee.use == QUIET and callee.operand_count:
            self.before_computing(step)
        cdef PyObject** arguments = room.reserve(len(given))
        for i in range(len(given)):
            arguments[i] = <PyObject*>given[i]
        if callee.use == QUIET:
            self.values[step.result] = self.counted(callee.call_theirs(arguments, len(given), step.keywords))
        else:
            self.values[step.result] = callee.call(arguments, len(given), step.keywords)
        return 0

    cdef int update(self, Step step) except -1:
        target = self.values[step.inputs[0]]
        if step.inputs.size() > 2 and not self.stores_back_nothing(step):
            raise Declined("the update ends with a store that may run any code")
        if not (cnp.PyArray_CheckExact(target) and self.puts_off(step, step.callee)):
            raise Declined("it updates something other than a plain array")
        # The update's own result is the program's one output.
        return self.store_directly(self.program_at(step.result + 1), target)

    cdef bint stores_back_nothing(self, Step step) except -1:
        owner = self.values[step.inputs[2]]
        if step.detail is not None:
            return attributes.is_stored_plainly(owner, step.detail)
        if cnp.PyArray_CheckExact(owner):
            return sort_of(owner) == ARRAY and is_basic(self.values[step.inputs[3]])
        return type(owner) is list or type(owner) is dict

    cdef int store(self, Step step) except -1:
        if self.dtype_on_device is not None:
            raise Declined("it stores one of CuPy's arrays")
        owner, key = self.values[step.inputs[1]], self.values[step.inputs[2]]
        if not (self.values[step.inputs[0]] is PUT_OFF and cnp.PyArray_CheckExact(owner) and is_basic(key)):
            raise Declined("it does not store an array into a view")
        return self.store_directly(self.program_at(step.result), owner[key])

    cdef int store_directly(self, Program program, target) except -1:
        """On several lines a warning must find its own, so the code as written must be able to store again."""
        cdef bint may_commit = self.may_commit()
        is_undoable = not (may_commit or self.has_read_elements) and self.errors_only_warn()
        if not ((may_commit or is_undoable) and program.can_write_into(self.values, target, may_commit)):
            raise Declined("its target needs a temporary array")
        program.run_into(self.values, target)
        self.is_committed = may_commit
        return self.end_program(program)

    cdef bint may_commit(self) except -1:
        """Whether any warning of the last program could be given after it, at the line that Python is at."""
        if self.has_warned():
            return False
        return self.errors_only_warn() if self.site.is_one_line else set(self.modes.values()) == {"ignore"}

    cdef Program program_at(self, int step):
        """That of what has been put off, if it is worth running."""
        cdef Program program = self.tape.program_at(step, self.site.last_uses)
        if forced_way() != TILES:
            if not (self.has_met_large or self.may_meet_large) or (step == len(self.values) and not self.has_met_large):
                raise TooSmall(self.size)
            # Tracing waits until the operations have taken about as long as it will.
            if self.site.work < WORK_OF_TRACING and program.only_function is None:
                self.site.work += max(self.size, LARGE) * len(program.operations)
                if self.site.work < WORK_OF_TRACING:
                    raise TooSmall(self.size)
        return program

    cdef int finish(self, int step) except -1:
        """Makes what has been put off, and keeps the values that this step or a later one reads."""
        if self.tape is self.site.empty:
            return 0
        cdef Program program = self.program_at(step)
        # `fuse` gives NumPy's layouts, but takes each of its arguments to have a name.
        if not program.has_one_order(self.values) and any([self.may_be_reused(x) for x in program.inputs]):
            raise Declined("its operands' layouts differ, and NumPy's result may take that of a temporary")
        if not (self.size >= LARGE and self.reuses_temporary(program, step)):
            program.run(self.values)
        for x in program.inputs:
            if <int>self.site.last_uses[x] < step:
                self.values[x] = None
        return self.end_program(program)

    cdef bint may_be_reused(self, int register) except -1:
        """Whether it is a temporary of several axes that NumPy could write over."""
        cdef PyObject* x = <PyObject*>self.values[register]
        if not (register in self.spare_arguments or is_spare(x)):
            return False
        return cnp.PyArray_NDIM(<cnp.ndarray>x) > 1 and cnp.PyArray_CHKFLAGS(<cnp.ndarray>x, cnp.NPY_ARRAY_OWNDATA)

    cdef int end_program(self, Program program) except -1:
        self.outcomes.append(("fused" if len(program.operations) > 1 else "kernel", len(program.operations), self.size))
        self.tape, self.held, self.has_read_elements = self.site.empty, self.size >= LARGE, True
        self.size = self.axis_count = 0
        self.dtype_on_device = None
        return 0

    cdef bint reuses_temporary(self, Program program, int step) except -1:
        """As NumPy does, it writes over an operand that nobody else can reach."""
        cdef int register
        cdef PyObject* x
        cdef bint is_argument
        for register in program.inputs:
            x, is_argument = <PyObject*>self.values[register], register in self.spare_arguments
            if not (is_argument or is_spare(x)) or <int>self.site.last_uses[register] >= step:
                continue
            if is_argument and not (step == len(self.values) and self.may_commit()):
                continue
            if not (cnp.PyArray_CHKFLAGS(<cnp.ndarray>x, OWN_AND_PACKED) and program.has_one_order(self.values)):
                continue
            if program.can_write_into(self.values, <object>x, True):
                program.run_into(self.values, <object>x)
                self.is_committed = is_argument
                return True
        return False


cdef inline bint is_spare(PyObject* x) noexcept:
    """Whether it is an array that only the one reference at hand can reach."""
    return references_to(x) == 1 and cnp.PyArray_CheckExact(<object>x) and not fastmath_has_weak_references(x)


cdef bint is_freed_quietly(x) except -1:
    """Whether no code can run when it goes."""
    while cnp.PyArray_CheckExact(x):
        if fastmath_has_weak_references(<PyObject*>x) or x.dtype.hasobject:
            return False
        x = x.base
    return x is None or sort_of(x) != FOREIGN or type(x) is bytes or type(x) is str


cdef bint is_harmless(Callee callee, list arguments, tuple keywords) except -1:
    """Whether a call that is not put off writes nothing, and gives no warning but those of floating point."""
    if callee.use == QUIET and callee.operand_count:
        is_short = len(arguments) - len(keywords) <= callee.operand_count
        return is_short and QUIET_KEYWORDS.issuperset(keywords) and is_plain(arguments)
    if keywords or not all([sort_of(x) == NUMBER and not cnp.PyArray_CheckExact(x) for x in arguments]):
        return False
    if callee.use == QUIET:
        return not any([isinstance(x, (complex, np.complexfloating)) for x in arguments])
    return callee.use == ARRAYS and not (callee.is_scipys and scipy_reports_errors())


cdef object global_named(name, bint is_outside_functions):
    cdef PyObject* namespaces[2]
    cdef PyObject* found
    namespaces[0], namespaces[1] = PyEval_GetGlobals(), PyEval_GetBuiltins()
    if is_outside_functions and not sys._getframe().f_code.co_flags & CO_OPTIMIZED:
        if sys._getframe().f_locals is not <object>namespaces[0]:
            raise Declined("it has local names outside any function")
    for i in range(2):
        if type(<object>namespaces[i]) is not dict:
            break
        found = PyDict_GetItemWithError(<object>namespaces[i], name)
        if found != NULL:
            if attributes.is_lazy_import(<object>found):
                break
            return <object>found
    raise Declined(f"only Python can look up {name}")


cdef bint is_basic(key) except -1:
    """Whether it gives a view, or one element."""
    if type(key) is tuple:
        return all([type(each) is not tuple and is_basic(each) for each in <tuple>key])
    if type(key) is slice:
        return is_plain(key)
    return PyLong_CheckExact(key) or key is None or key is Ellipsis or is_integer(key)


cdef inline bint is_integer(x) except -1:
    return sort_of(x) == NUMBER and issubclass(type(x), np.integer)


serve_sites(attempt)
