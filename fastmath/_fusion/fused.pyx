"""A fused function: it finds the trace for its arguments, having checked that the trace still holds."""

cimport cython
cimport numpy as cnp
from cpython.ref cimport PyObject
from libcpp.vector cimport vector

from fastmath._core.settings cimport Settings, current
from fastmath._core.tasks cimport Function, Task
from fastmath._executor.fastmath_core cimport SmallArray
from fastmath._executor.plans cimport Plan
from fastmath._executor.shortcuts cimport Shortcut, returned
from fastmath._fusion.conditions cimport Conditions, all_hold
from fastmath._fusion.layouts cimport Layouts, is_in_c_order, laid_out

import functools
import math
import sys
import types

from fastmath._core import protocol
from fastmath._core.dtypes import is_device_array
from fastmath._core.errors import ErrorLog, Unsupported, errstate, report_all
from fastmath._core.interruptions import reraise_interruption
from fastmath._core.settings import scope
from fastmath._core.tasks import by_numpy
from fastmath._executor import schedule
from fastmath._executor.batches import LEAST_SIZE
from fastmath._functions.powers import EXPONENTS
from fastmath._fusion import survey, tracing, unfused
from fastmath._fusion.frozen import Frozen
from fastmath._fusion.recording import SHAPE, Trace, UfuncOfPower, Untraceable, refuse
from fastmath._graph import shapes

cnp.import_array()

cdef extern from "Python.h":
    Py_ssize_t PyVectorcall_NARGS(size_t)

ctypedef PyObject* Reference

cdef class Fused

cdef enum:
    MOST_KEYS = 64
    MOST_VARIANTS = 8
    MOST_BYTES_IN_A_TRACE = 1 << 16  # of arrays that the body made, which a kept trace would hold on to

cdef Py_ssize_t LEAST_WORK_SAVED = shapes.LEAST_WORK_SAVED
cdef tuple SPECIAL_EXPONENTS = EXPONENTS
cdef object MISSING = survey.MISSING
cdef str UNKNOWN_LAYOUT = (
    "an operator has large operands of different layouts, and NumPy's result takes that of one which has no name: "
    "give the arrays one order, or pass `out=`"
)
#: What another library raises for an operation that it lacks.
cdef tuple REFUSALS = (TypeError, ValueError, AttributeError, RuntimeError)


@cython.final
cdef class Variant(Conditions):
    """A trace, and what a call needs of it before anything is launched."""

    cdef readonly object traced
    cdef list captured
    cdef Layouts layouts
    cdef object constant_errors
    cdef Plan plan
    cdef tuple sources
    cdef bint ignores_shapes, is_tuple, takes_out, has_smaller_steps, on_device, may_have_plan
    #: Whether a call has nothing to compute or check before it launches, given the shapes of its arrays.
    cdef bint needs_only_arrays
    #: By the shapes of the leaves, a Shortcut or None.
    cdef dict shortcuts
    cdef list leaves
    #: The indices of the arguments that are pinned only to be ordinary exponents, which is quick to check.
    cdef list exponents

    def __init__(self, traced, Settings settings, bint on_device, bint is_broadcast):
        """If large arrays are broadcast, the plan of the whole as one launch may never be needed."""
        Conditions.__init__(self, traced.trace)
        self.traced, self.layouts = traced, Layouts(traced)
        self.captured = [x for x in self.template if cnp.PyArray_Check(x) or is_device_array(x)]
        self.constant_errors = traced.trace.constant_errors
        self.on_device = on_device or any(map(is_device_array, self.captured))
        self.shortcuts, self.leaves = {}, traced.leaves
        self.has_smaller_steps = traced.may_have_smaller_steps
        pins = [pin for pin in traced.trace.pins if pin.convert is not SHAPE]
        self.exponents = [
            node.index
            for node, convert, seen in pins
            if type(convert) is UfuncOfPower and seen == "power" and node.form == "input"
        ]
        has_pins = len(pins) > len(self.exponents)
        self.needs_only_arrays = not (has_pins or self.scalar_steps or self.constant_errors or self.captured)
        self.may_have_plan = not on_device
        if self.may_have_plan and not (is_broadcast and self.has_smaller_steps):
            self.find_plan(settings)

    cdef find_plan(self, Settings settings):
        found = self.traced.only_launch(settings)
        if found is not None:
            self.ignores_shapes, self.is_tuple = self.traced.ignores_shapes, self.traced.is_tuple
            self.takes_out = not (self.traced.ends or self.traced.is_tuple)
            self.sources = found[1]
            self.plan = found[0]
        self.may_have_plan = False

    cdef bint is_short(self) noexcept:
        has_plan = self.plan is not None and len(self.pins) == len(self.exponents)
        return has_plan and self.is_tuple == (len(self.plan.output_dtypes) > 1)

    cdef object run_short(self, PyObject** arguments, Py_ssize_t count, Settings settings):
        """If it `is_short`. None where its plan has no short way."""
        cdef SmallArray[Reference] room
        cdef PyObject** inputs = room.reserve(len(self.sources))
        cdef Py_ssize_t i, index
        for i in range(len(self.sources)):
            index = self.sources[i]
            inputs[i] = arguments[index] if index < count else <PyObject*>self.template[index]
        result = self.plan.launch_short(inputs, None, settings)
        return returned(self.plan.launch_small(inputs, settings)) if result is None and self.ignores_shapes else result

    cdef Shortcut shortcut_for(self, list state, Settings settings):
        """There is none for large arrays, whose passes may run together and free their arrays as they go.

        On a GPU there is one at any size, but only for a trace that is all element-wise.
        """
        key = tuple([state[<Py_ssize_t>index].shape for index in self.leaves])
        found = self.shortcuts.get(key, MISSING)
        if found is MISSING:
            is_small = max(map(math.prod, set(self.traced.shapes_for(state)))) < LEAST_SIZE
            has_one = not self.traced.ends if self.on_device else is_small
            found = schedule.keep(self.shortcuts, key, self.traced.shortcut(state, settings) if has_one else None)
        return found

    cdef object run(self, list state, out, req, bint has_one_shape, Settings settings):
        cdef SmallArray[Reference] room
        cdef Py_ssize_t i
        if self.constant_errors:
            report_all(self.constant_errors)
        cdef bint is_write = type(req) is str and req == "write"
        cdef bint is_few = cnp.PyArray_CheckExact(out) and cnp.PyArray_SIZE(<cnp.ndarray>out) < LEAST_WORK_SAVED
        if self.may_have_plan and (has_one_shape or is_few):
            self.find_plan(settings)
        cdef Plan plan = self.plan
        cdef bint takes_any_shapes = self.ignores_shapes and (is_few or not self.has_smaller_steps)
        cdef bint is_one_launch = plan is not None and (takes_any_shapes or (has_one_shape and not self.captured))
        if is_one_launch and out is not None:
            is_one_launch = self.takes_out and cnp.PyArray_CheckExact(out) and out.dtype is plan.output_dtypes[0]
        if not (is_one_launch and is_write):
            shortcut = self.shortcut_for(state, settings) if is_write and out is None else None
            if shortcut is None:
                return self.traced.run(state, out, req)
            return (<Shortcut>shortcut).run(state[:], settings)
        cdef PyObject** inputs = room.reserve(len(self.sources))
        for i in range(len(self.sources)):
            inputs[i] = <PyObject*>state[self.sources[i]]
        result = plan.launch_short(inputs, out, settings)
        if result is None:
            outputs = [out] * len(plan.output_dtypes)
            plan.launch([state[index] for index in self.sources], outputs, settings)
            outputs = [x if out is not None or cnp.PyArray_NDIM(<cnp.ndarray>x) else x[()] for x in outputs]
            result = outputs[0] if len(outputs) == 1 else tuple(outputs)
        return (result,) if self.is_tuple and len(plan.output_dtypes) == 1 else result


@cython.final
cdef class Attempt(Task):
    """A call of a trace, which is made unfused if a step turns out to have no loop."""

    cdef Fused function
    cdef Variant variant
    cdef Settings settings
    cdef list state
    cdef object out, req
    cdef bint has_one_shape

    cpdef run(self):
        strides = self.strides()
        if strides is None:
            return self.function.as_written(self.arguments, self.out, self.req, UNKNOWN_LAYOUT).run()
        try:
            results = self.variant.run(self.state, self.out, self.req, self.has_one_shape, self.settings)
            return laid_out(results, strides)
        except (Unsupported, OverflowError) as error:
            other = self.instead(error)
        return other.run()

    def explain(self):
        if self.strides() is None:
            return self.function.as_written(self.arguments, self.out, self.req, UNKNOWN_LAYOUT).explain()
        try:
            return self.variant.traced.explain(self.state, self.out, self.req)
        except (Unsupported, OverflowError) as error:
            return self.instead(error).explain()

    cdef object strides(self):
        """As `Layouts.for_call` gives them, for the results that have no `out`."""
        if self.out is None:
            return self.variant.layouts.for_call(self.state)
        if not (isinstance(self.out, tuple) and any([x is None for x in self.out])):
            return ()
        found = self.variant.layouts.for_call(self.state)
        return found and tuple([strides if out is None else None for strides, out in zip(found, self.out)])

    cdef Task instead(self, error):
        """The unfused call, after an error that came before anything was written."""
        reraise_interruption(error)
        why = "a Python integer does not fit the dtype beside it"  # which some functions allow
        if isinstance(error, Unsupported):
            why, key = str(error), key_of(self.arguments, self.settings)
            refusal = Refusal(self.variant.traced.trace, self.arguments, why)
            self.function.current_memory().keep_refusal(key, refusal, self.variant)
        return self.function.as_written(self.arguments, self.out, self.req, why)


@cython.final
cdef class Refusal:
    """Why a body could not be traced. It holds for the calls that would take the body the same way."""

    cdef str why
    #: None if the way did not depend on a scalar or a shape.
    cdef Conditions conditions
    cdef list functions

    def __init__(self, trace, arguments, str why):
        self.why, self.functions = why, functions_among(arguments)
        if trace.pins:
            self.conditions = Conditions(trace)
            self.conditions.template = [x if node.is_scalar else None for node, x in zip(trace.nodes, trace.examples)]

    cdef bint holds_for(self, arguments, list operands) except -1:
        if self.functions != functions_among(arguments):
            return False
        if self.conditions is None:
            return True
        try:
            with errstate(all="ignore"):  # the body will warn itself
                return self.conditions.state_for(operands) is not None
        except (ArithmeticError, TypeError, ValueError) as error:
            reraise_interruption(error)
            return False


cdef list functions_among(arguments):
    """The `id` of each, since a call's key has only its type."""
    return [id(getattr(x, "__code__", x)) for x in arguments if callable(x)]


@cython.final
cdef class Memory:
    """What was found out while these checks held. By the key of a call, it has variants, or why none can serve."""

    cdef list checks
    cdef dict variants, refusals
    #: None if the function holds something that may turn unsafe unseen.
    cdef object survey

    def __init__(self, found):
        self.checks = found.checks
        self.survey = None if found.holds_mutable and not found.obstacle else found
        self.variants, self.refusals = {}, {}

    cdef keep_refusal(self, key, Refusal refusal, Variant variant=None):
        """`variant` is one that has turned out not to run."""
        if len(self.refusals) >= MOST_KEYS:
            self.refusals.clear()
        self.refusals[key] = (refusal, *self.refusals.get(key, ())[:MOST_VARIANTS - 1])
        if others := tuple([x for x in self.variants.get(key, ()) if x is not variant]):
            self.variants[key] = others
        else:
            self.variants.pop(key, None)

    cdef keep(self, key, Variant variant):
        if len(self.variants) >= MOST_KEYS:
            self.variants.pop(list(self.variants)[0], None)
        self.variants[key] = (variant, *self.variants.get(key, ())[:MOST_VARIANTS - 1])


@cython.final
cdef class Latest:
    """The variant that served the last call of plain arrays and numbers. It never changes."""

    cdef Variant variant
    cdef Memory memory
    #: As `Fused.call` makes it.
    cdef tuple key
    #: If the variant is not one short launch: its shortcut, the length and stride of each array's axes in turn, and
    #: what `Layouts.for_call` gives for those.
    cdef Shortcut shortcut
    cdef vector[Py_ssize_t] axes
    cdef tuple strides

    cdef bint is_for(self, PyObject** arguments, Py_ssize_t count, Settings settings) except -1:
        cdef Py_ssize_t i, at = 1
        if <size_t>self.key[0] != settings.plan_key:
            return False
        for i in range(count):
            x = <object>arguments[i]
            if at == len(self.key):
                return False
            if not cnp.PyArray_CheckExact(x):
                if self.key[at] is not type(x):
                    return False
                at += 1
            elif self.key[at] is (<cnp.ndarray>x).descr and <int>self.key[at + 1] == cnp.PyArray_NDIM(x):
                at += 2
                if not cnp.PyArray_SIZE(x):
                    return False
            else:
                return False
        if at != len(self.key):
            return False
        for index in self.variant.exponents:
            if <object>arguments[<Py_ssize_t>index] in SPECIAL_EXPONENTS:
                return False
        return all_hold(self.memory.checks)

    cdef object run(self, PyObject** arguments, Py_ssize_t count, Settings settings):
        """None if the arrays do not suit it."""
        cdef Py_ssize_t i, at = 0
        cdef int axis
        if self.shortcut is None:
            for i in range(count):
                if cnp.PyArray_CheckExact(<object>arguments[i]) and not is_in_c_order(<cnp.ndarray>arguments[i]):
                    if not self.variant.layouts.is_flat:
                        return None
            return self.variant.run_short(arguments, count, settings)
        cdef list state = self.variant.template.copy()
        for i in range(count):
            x = state[i] = <object>arguments[i]
            for axis in range(cnp.PyArray_NDIM(x) if cnp.PyArray_CheckExact(x) else 0):
                if cnp.PyArray_DIMS(x)[axis] != self.axes[at] or cnp.PyArray_STRIDES(x)[axis] != self.axes[at + 1]:
                    return None
                at += 2
        return laid_out(self.shortcut.run(state, settings), self.strides)


cdef object vectorcall(Fused function, PyObject** arguments, size_t flagged_count, PyObject* names):
    """A repeated call on small arrays needs no key or task."""
    cdef Py_ssize_t i, count = PyVectorcall_NARGS(flagged_count)
    cdef Settings settings = current()
    cdef Latest latest
    with cython.critical_section(function):
        latest = function.latest
    if names == NULL and latest is not None and latest.is_for(arguments, count, settings):
        try:
            result = latest.run(arguments, count, settings)
        except OverflowError as error:
            reraise_interruption(error)
            result = None
        if result is not None:
            return result
    given = tuple([<object>arguments[i] for i in range(count)])
    if names == NULL:
        return function.call(given, None, "write")
    return function.__call__(*given, **{name: <object>arguments[count + i] for i, name in enumerate(<tuple>names)})


@cython.final
cdef class Fused(Function):
    """What `fuse` returns."""

    cdef readonly object _function
    cdef tuple keywords
    cdef bint is_trusted
    cdef str powers
    #: Threads may each add one, and all use the first.
    cdef list renamed
    cdef Memory memory
    cdef Latest latest
    cdef dict by_keywords, by_powers

    _is_fused = True

    def __init__(self, function, tuple keywords=(), bint is_trusted=False, str powers="numpy"):
        """`keywords` name the last of a call's positional arguments.

        A body that `is_trusted` needs no survey. It is never run unfused: the call raises Unsupported instead.
        """
        self._function, self.is_trusted = function, is_trusted
        self.memory = Memory(survey.Survey(None)) if is_trusted else None
        self.keywords, self.powers = keywords, powers
        self.by_keywords, self.by_powers, self.renamed = {}, {}, []
        self.__name__ = self.__qualname__ = type(function).__name__
        self.take_vectorcalls(<void*>vectorcall, False)
        functools.update_wrapper(self, function, updated=())

    def __call__(self, /, *arguments, out=None, req="write", **named):
        if named:
            return self.taking(tuple(named)).call((*arguments, *named.values()), out, req)
        return self.call(arguments, out, req)

    cdef object call(self, tuple arguments, out, req):
        cdef Settings settings = current()
        cdef list key = [settings.plan_key]
        cdef cnp.ndarray first = None
        cdef bint has_one_shape = True
        for x in arguments:
            if cnp.PyArray_CheckExact(x) and cnp.PyArray_SIZE(<cnp.ndarray>x):
                key.append((<cnp.ndarray>x).descr)
                key.append(cnp.PyArray_NDIM(<cnp.ndarray>x))
                if first is None:
                    first = <cnp.ndarray>x
                else:
                    has_one_shape = has_one_shape and cnp.PyArray_SAMESHAPE(first, <cnp.ndarray>x)
            elif type(x) is float or type(x) is int:
                key.append(type(x))
            elif is_device_array(x):
                key.append(("device", x.dtype, x.ndim))
            else:
                return self.task(arguments, out, req, settings).run()
        cdef Memory memory = self.kept_memory()
        cdef tuple whole_key = tuple(key)
        found = self.find(whole_key, list(arguments)) if out is None or cnp.PyArray_CheckExact(out) else None
        if found is None or ((<Variant>found[0]).plan is None and tracing.is_tracing.get()):
            return self.task(arguments, out, req, settings).run()
        result = self.attempt(found, arguments, out, req, has_one_shape, settings).run()
        is_kept = memory is self.kept_memory() and found[0] in memory.variants.get(whole_key, ())
        if out is None and req == "write" and is_kept:
            self.remember(found[0], memory, whole_key, found[1], has_one_shape, settings)
        return result

    cdef remember(self, Variant variant, Memory memory, tuple key, list state, bint has_one_shape, Settings settings):
        if variant.on_device or not variant.needs_only_arrays:
            return
        cdef Latest latest = Latest.__new__(Latest)
        cdef int axis
        latest.variant, latest.memory, latest.key = variant, memory, key
        if not (has_one_shape and variant.is_short()):
            latest.shortcut = variant.shortcut_for(state, settings)
            latest.strides = variant.layouts.for_call(state)
            if latest.shortcut is None or latest.strides is None:
                return
            for index in variant.leaves:
                array = <cnp.ndarray>state[<Py_ssize_t>index]
                for axis in range(cnp.PyArray_NDIM(array)):
                    latest.axes.push_back(cnp.PyArray_DIMS(array)[axis])
                    latest.axes.push_back(cnp.PyArray_STRIDES(array)[axis])
        with cython.critical_section(self):
            self.latest = latest

    def _task(self, /, *arguments, out=None, req="write", **named):
        if named:
            return self.taking(tuple(named))._task(*arguments, *named.values(), out=out, req=req)
        return self.task(arguments, out, req, current())

    cdef Fused taking(self, tuple keywords):
        found = self.by_keywords.get(keywords)
        if found is None:
            if len(self.by_keywords) >= MOST_KEYS:
                self.by_keywords.clear()
            found = self.by_keywords[keywords] = Fused(self._function, keywords, False, self.powers)
        return found

    def _with_powers(self, str powers):
        """The same function, with another meaning of ``**``, as `recording.Powers` lists them."""
        if powers != self.powers and powers not in self.by_powers:
            self.by_powers[powers] = Fused(self._function, self.keywords, False, powers)
        return self.by_powers.get(powers, self)

    cdef inline Memory kept_memory(self):
        with cython.critical_section(self):
            return self.memory

    cdef tuple find(self, key, list operands):
        cdef Memory memory = self.kept_memory()
        variants = None if memory is None else memory.variants.get(key)
        if variants is not None and all_hold(memory.checks):
            for variant in <tuple>variants:
                state = (<Variant>variant).state_for(operands)
                if state is not None:
                    return variant, state
        return None

    cdef Memory current_memory(self):
        cdef Memory memory = self.kept_memory()
        if memory is None or not all_hold(memory.checks):
            memory = Memory(survey.Survey(self._function))
            with cython.critical_section(self):
                self.memory, self.latest = memory, None
        return memory

    def _survey(self, arguments):
        cdef Memory memory = self.current_memory()
        values = [x for x in arguments if not (tracing.is_operand(x) or tracing.is_foreign_array(x))]
        values = [x for x in values if not survey.is_immutable(x)]
        return survey.Survey(self._function, values) if values or memory.survey is None else memory.survey

    def _prepare(self, arguments, bint insists=False):
        """The trace for these arguments, and the state of a call to it. Raises Unsupported."""
        variant, state = self.prepare(arguments, insists, current())
        return variant.traced, state

    def _freeze(self, arguments, bint insists):
        """For arguments that stand for another library's arrays. Raises Unsupported."""
        reach, log = self._survey(arguments), ErrorLog()
        if reach.names_ndarray and not insists:
            raise Unsupported("it may ask whether an array is NumPy's")
        try:
            with log.recording():
                traced, state = self._prepare(arguments, insists)
        except REFUSALS as error:
            reraise_interruption(error)
            if insists:
                raise
            raise Unsupported(f"only the library's own arrays can do this: {error}") from None
        return Frozen(self.__name__, traced, state, [*map(tracing.is_operand, arguments)], log, reach.reads_dtype)

    cdef tuple prepare(self, arguments, bint insists, Settings settings):
        """If it `insists`, it traces even what may not be safe, and keeps no such trace."""
        cdef list operands = [x for x in arguments if tracing.is_operand(x)]
        key = key_of(arguments, settings)
        found = self.find(key, operands)
        if found is not None:
            return found
        with scope(settings.as_dict()):  # so that the trace is for its key, whatever other threads set meanwhile
            memory = self.current_memory()
            for refusal in () if insists else memory.refusals.get(key, ()):
                if (<Refusal>refusal).holds_for(arguments, operands):
                    raise Unsupported((<Refusal>refusal).why)
            reach, on_device = self._survey(arguments), any(map(is_device_array, operands))
            why = reach.obstacle or reach.doubt or (on_device and reach.names_ndarray and "it may ask for NumPy's type")
            if why and not insists:
                raise Unsupported(why)
            is_safe = None if reach.obstacle else reach.holds
            record = Trace(on_device=on_device, is_safe=is_safe, powers=self.powers)
            try:
                sizes = [x.size for x in operands if cnp.PyArray_CheckExact(x)]
                is_broadcast = len(set(sizes)) > 1 and max(sizes) >= 64
                traced = tracing.trace(record, self._function, arguments, self.keywords)
                variant = Variant(traced, settings, on_device, is_broadcast)
                why = why or variant.traced.trace.doubt
                if why and not insists:
                    raise Unsupported(why)
            except Exception as error:
                reraise_interruption(error)
                if insists:
                    raise
                # The survey found no side effect, so the body can run again, and raise the error if it is its own.
                why = str(error) if isinstance(error, (Unsupported, Untraceable)) else f"tracing it raised {error!r}"
                # Other errors may come of a value that nothing pins, such as a divisor of zero.
                if isinstance(error, (Unsupported, TypeError, AttributeError)):
                    memory.keep_refusal(key, Refusal(record, arguments, why))
                raise Unsupported(why) from None
            is_small = sum([x.nbytes for x in variant.captured]) <= MOST_BYTES_IN_A_TRACE
            # Another thread may have changed an outside value since the checks were taken.
            if reach is memory.survey and is_small and not why and all_hold(memory.checks):
                memory.keep(key, variant)
            state = variant.template.copy()
            state[:len(operands)] = operands
            variant.compute_scalars(state, 0, len(state))
            return variant, state

    cdef Task attempt(self, tuple found, tuple arguments, out, req, bint has_one_shape, Settings settings):
        cdef Attempt task = Attempt.__new__(Attempt)
        task.function, task.variant, task.state, task.settings = self, found[0], found[1], settings
        task.arguments, task.out, task.req, task.has_one_shape = arguments, out, req, has_one_shape
        return task

    cdef Task task(self, tuple arguments, out, req, Settings settings):
        if tracing.is_tracing.get():
            if out is not None or req != "write":
                refuse("`out=` or `req=` on a fused function inside another", "give it to the outer one")
            why = "it is part of the fused function that calls it"
            return by_numpy(why, tracing.call_inside, self._function, arguments, self.keywords)
        arguments = tracing.with_arrays(self._function, arguments, self.keywords)
        foreign = [x for x in (*arguments, *protocol.as_tuple(out)) if tracing.is_foreign_array(x)]
        if foreign:
            return self.on_foreign(arguments, out, req, foreign)
        if len({x.size == 0 for x in arguments if cnp.PyArray_CheckExact(x)}) == 2:
            return self.as_written(arguments, out, req, "an empty result would skip steps that may warn")
        try:
            return self.attempt(self.prepare(arguments, False, settings), arguments, out, req, False, settings)
        except Unsupported as error:
            reraise_interruption(error)
            return self.as_written(arguments, out, req, str(error))

    cdef Task on_foreign(self, tuple arguments, out, req, list foreign):
        call = protocol.Call.of(self, arguments, {} if out is None and req == "write" else {"out": out, "req": req})
        reach = self._survey(arguments) if any(map(protocol.is_ours, foreign)) else None
        served = None if reach and reach.obstacle and reach.names_ndarray else protocol.serve(call)
        if served is not None:
            return served
        if obstacle := self._survey(arguments).obstacle:  # so it must not run a second time
            return self.as_written(arguments, out, req, obstacle)
        why = f"the body reduces, indexes, or has a step for which {type(foreign[0]).__name__} has rules of its own"
        as_written = self.as_written(arguments, out, req, why)
        return Task(functools.partial(run_or_insist, as_written, call), as_written.explain)

    cdef Task as_written(self, tuple arguments, out, req, str why):
        if self.is_trusted:
            raise Unsupported(why)
        given = self._function, arguments, self.keywords, out, req, self._survey(arguments)
        return by_numpy(f"it runs unfused, because {why}", unfused.call, *given)

    def __get__(self, instance, owner):
        return self if instance is None else types.MethodType(self, instance)

    def __reduce__(self):
        module = sys.modules.get(getattr(self._function, "__module__", None))
        holder = functools.reduce(lambda x, name: getattr(x, name, None), self.__qualname__.split("."), module)
        if type(holder) is not Fused or holder._function is not self._function:
            return Fused, (self._function, self.keywords)
        if holder is self and module.__name__ != "__main__":
            return self.__qualname__
        return Fused, (holder._renamed, self.keywords)

    @property
    def _renamed(self):
        """The decorator took the function's name. pickle finds this copy by name, and cloudpickle sends it whole."""
        if not self.renamed:
            original = self._function
            copy = types.FunctionType(original.__code__, original.__globals__, None, None, original.__closure__)
            copy.__defaults__, copy.__kwdefaults__ = original.__defaults__, original.__kwdefaults__
            copy.__module__, copy.__qualname__ = original.__module__, f"{self.__qualname__}._renamed"
            self.renamed.append(copy)
        return self.renamed[0]

    def __repr__(self):
        return f"<fastmath fused function {self.__qualname__}>"


def run_or_insist(Task as_written, call):
    try:
        return as_written.run()
    except REFUSALS as error:
        reraise_interruption(error)
        # The library gives the body no meaning, so it has that of the elements.
        try:
            served = protocol.serve(call._replace(insists=True))
            if served is not None:
                return served.run()
        except Untraceable:
            pass
        raise


cdef tuple key_of(arguments, Settings settings):
    cdef list key = [settings.plan_key]
    for x in arguments:
        if cnp.PyArray_CheckExact(x):
            key += x.dtype, x.ndim
        elif is_device_array(x):
            key.append(("device", x.dtype, x.ndim))
        elif survey.is_immutable(x) and not tracing.is_operand(x):
            key.append((type(x), repr(x)))
        else:
            key.append(type(x))
    return tuple(key)
