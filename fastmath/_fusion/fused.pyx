"""A fused function: it finds the program for its arguments, having checked that the program still holds."""

cimport cython
cimport numpy as cnp
from cpython.ref cimport PyObject

from fastmath._executor.fastmath_core cimport SmallArray
from fastmath._wrapper.launch cimport Plan
from fastmath._wrapper.settings cimport Settings, current

import functools
import sys
import types

import numpy as np

from fastmath._backends import Unsupported
from fastmath._dtypes import is_device_array
from fastmath._fusion import survey, tracing, unfused
from fastmath._fusion.frozen import Frozen
from fastmath._wrapper.error_log import ErrorLog, report_all
from fastmath._wrapper.explanation import Explanation
from fastmath._wrapper.launch import Explained
from fastmath._wrapper.options import scope

cnp.import_array()

ctypedef PyObject* Reference

cdef enum:
    MOST_KEYS = 64
    MOST_VARIANTS = 8
    MOST_BYTES_IN_A_TRACE = 1 << 16  # of arrays that the body made, which a kept trace would hold on to

cdef object MISSING = survey.MISSING
#: What another library raises for an operation that it lacks.
cdef tuple REFUSALS = (TypeError, ValueError, AttributeError, RuntimeError)


cdef bint all_hold(list checks) except -1:
    cdef tuple step
    for check in checks:
        found = (<tuple>check)[0]
        for step in <tuple>(<tuple>check)[1]:
            if type(found) is not step[2]:
                return False
            if step[0] is True:
                try:
                    found = getattr(found, step[1])
                except (AttributeError, ValueError):
                    return False
            elif type(found) is dict:
                found = (<dict>found).get(step[1], MISSING)
            else:
                try:
                    found = found[step[1]]
                except LookupError:
                    return False
        if found is not (<tuple>check)[2]:
            return False
    return True


cdef bint is_same_number(a, b) except -1:
    """Zeros of opposite signs differ."""
    return a == b and (type(a) in (bool, int, str) or a.real and a.imag or repr(a) == repr(b))


@cython.final
cdef class Variant:
    """A program, and what a call needs of it before anything is launched."""

    cdef readonly object program
    cdef list template, scalar_steps, pins, captured
    cdef object constant_errors, reduction
    cdef Plan plan
    cdef tuple sources
    cdef size_t fold
    cdef bint ignores_shapes

    def __init__(self, program, bint on_device):
        self.program = program
        self.template = program.trace.examples
        self.captured = [x for x in self.template if cnp.PyArray_Check(x) or is_device_array(x)]
        self.constant_errors = program.trace.constant_errors
        self.scalar_steps = [
            (
                value.index,
                value.detail if value.detail.error_state else value.detail.function,
                [x.index for x in value.operands],
                type(self.template[value.index]),
            )
            for value in program.trace.values
            if value.form == "scalar"
        ]
        self.pins = [(value.index, convert, seen) for value, convert, seen in program.trace.pins]
        found = None if on_device else program.only_stage()
        if found is not None:
            (self.plan, self.sources), self.reduction = found
            self.ignores_shapes = program.ignores_shapes
            if self.reduction is not None:
                self.fold = self.reduction.address(self.plan.output_dtypes[0])

    cdef list state_for(self, list operands):
        """None if the scalars would take the body another way."""
        cdef list state = self.template.copy()
        cdef Py_ssize_t i, step = 0
        for i in range(len(operands)):
            state[i] = operands[i]
        # A step may be safe only under an earlier pin, as a division is under a test for zero.
        for index, convert, seen in self.pins:
            step = self.compute_scalars(state, step, index)
            if step < 0 or not is_same_number(convert(state[index]), seen):
                return None
        return state if self.compute_scalars(state, step, len(state)) >= 0 else None

    cdef Py_ssize_t compute_scalars(self, list state, Py_ssize_t step, Py_ssize_t last_index) except -2:
        """Returns the next step, or -1 if a result has another type than when it was traced."""
        while step < len(self.scalar_steps):
            index, function, operands, expected_type = <tuple>self.scalar_steps[step]
            if index > last_index:
                break
            state[index] = function(*[state[operand] for operand in <list>operands])
            if type(state[index]) is not expected_type:
                return -1
            step += 1
        return step

    cdef object run(self, list state, out, req, bint is_plain, bint has_one_shape):
        cdef SmallArray[Reference] room
        cdef Py_ssize_t i
        cdef Plan plan = self.plan
        cdef bint fits = out is None or (
            plan is not None and not self.fold and cnp.PyArray_CheckExact(out) and out.dtype is plan.output_dtypes[0]
        )
        if self.constant_errors and not current().explaining:
            report_all(self.constant_errors)
        is_plain = is_plain and (self.ignores_shapes or (has_one_shape and not self.captured))
        if not (is_plain and fits and plan is not None and type(req) is str and req == "write"):
            return self.program.run(state, out, req)
        if self.fold:
            total = cnp.PyArray_EMPTY(0, NULL, (<cnp.dtype>plan.output_dtypes[0]).type_num, 0)
            terms = [state[index] for index in self.sources]
            is_done = plan.fold(self.fold, self.reduction.averages, self.reduction.error_state, terms, total)
            return total[()] if is_done else self.program.run(state, out, req)
        cdef PyObject** inputs = room.reserve(len(self.sources))
        for i in range(len(self.sources)):
            inputs[i] = <PyObject*>state[self.sources[i]]
        result = plan.launch_short(inputs, out)
        if result is None:
            outputs = [out]
            plan.launch([state[index] for index in self.sources], outputs, None, cnp.NPY_KEEPORDER, current(), False)
            result = outputs[0] if out is not None or outputs[0].ndim else outputs[0][()]
        return result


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

    cdef refuse(self, key, str why):
        if len(self.refusals) >= MOST_KEYS:
            self.refusals.clear()
        self.refusals[key] = why
        self.variants.pop(key, None)

    cdef keep(self, key, Variant variant):
        if len(self.variants) >= MOST_KEYS:
            self.variants.pop(list(self.variants)[0], None)
        self.variants[key] = (variant, *self.variants.get(key, ())[:MOST_VARIANTS - 1])


@cython.final
cdef class Fused:
    """What `fuse` returns."""

    cdef readonly object _function
    cdef tuple keywords
    cdef object renamed
    cdef Memory memory
    cdef dict by_keywords
    cdef dict __dict__
    cdef object __weakref__

    def __init__(self, function, tuple keywords=()):
        """`keywords` name the last of a call's positional arguments."""
        self._function = function
        self.keywords = keywords
        self.by_keywords = {}
        self.__name__ = self.__qualname__ = type(function).__name__
        functools.update_wrapper(self, function, updated=())

    def __call__(self, /, *arguments, out=None, req="write", **named):
        if named:
            return self.taking(tuple(named))(*arguments, *named.values(), out=out, req=req)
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
            else:
                return self.call_generally(arguments, out, req)
        if settings.explaining or not (out is None or cnp.PyArray_CheckExact(out)):
            return self.call_generally(arguments, out, req)
        found = self.find(tuple(key), list(arguments))
        if found is None or (<Variant>found[0]).plan is None:
            return self.call_generally(arguments, out, req, found)
        try:
            return (<Variant>found[0]).run(found[1], out, req, True, has_one_shape)
        except (Unsupported, OverflowError) as error:
            why = self.noted(error, arguments)
        return self.call_unfused(arguments, out, req, why)

    cdef Fused taking(self, tuple keywords):
        found = self.by_keywords.get(keywords)
        if found is None:
            if len(self.by_keywords) >= MOST_KEYS:
                self.by_keywords.clear()
            found = self.by_keywords[keywords] = Fused(self._function, keywords)
        return found

    cdef tuple find(self, key, list operands):
        cdef Memory memory = self.memory
        variants = None if memory is None else memory.variants.get(key)
        if variants is not None and all_hold(memory.checks):
            for variant in <tuple>variants:
                state = (<Variant>variant).state_for(operands)
                if state is not None:
                    return variant, state
        return None

    cdef Memory current_memory(self):
        cdef Memory memory = self.memory
        if memory is None or not all_hold(memory.checks):
            memory = self.memory = Memory(survey.Survey(self._function))
        return memory

    def _survey(self, arguments):
        cdef Memory memory = self.current_memory()
        values = [x for x in arguments if not (tracing.is_operand(x) or tracing.is_foreign_array(x))]
        values = [x for x in values if not survey.is_immutable(x)]
        return survey.Survey(self._function, values) if values or memory.survey is None else memory.survey

    def _prepare(self, arguments, bint insists=False):
        """The program for these arguments, and the state of a call to it. Raises Unsupported."""
        variant, state = self.prepare(arguments, insists)
        return variant.program, state

    def _freeze(self, arguments, bint insists):
        """For arguments that stand for another library's arrays. Raises Unsupported."""
        reach, log = self._survey(arguments), ErrorLog()
        if reach.names_ndarray and not insists:
            raise Unsupported("it may ask whether an array is NumPy's")
        try:
            with log.recording():
                program, state = self._prepare(arguments, insists)
        except REFUSALS as error:
            if insists:
                raise
            raise Unsupported(f"only the library's own arrays can do this: {error}") from None
        return Frozen(self.__name__, program, state, [*map(tracing.is_operand, arguments)], log, reach.reads_dtype)

    cdef tuple prepare(self, arguments, bint insists):
        """If it `insists`, it traces even what may not be safe, and keeps no such trace."""
        cdef list operands = [x for x in arguments if tracing.is_operand(x)]
        key = key_of(arguments)
        with scope({"explaining": False}):
            found = self.find(key, operands)
            if found is not None:
                return found
            memory = self.current_memory()
            why = memory.refusals.get(key)
            if why and not insists:
                raise Unsupported(why)
            reach, on_device = self._survey(arguments), any(map(is_device_array, operands))
            why = reach.obstacle or reach.doubt or (on_device and reach.names_ndarray and "it may ask for NumPy's type")
            if why and not insists:
                raise Unsupported(why)
            try:
                is_safe = None if reach.obstacle else reach.holds
                variant = Variant(tracing.trace(self._function, arguments, self.keywords, is_safe), on_device)
                why = why or variant.program.trace.doubt
                if why and not insists:
                    raise Unsupported(why)
            except Unsupported as error:
                memory.refuse(key, str(error))
                raise
            is_small = sum([x.nbytes for x in variant.captured]) <= MOST_BYTES_IN_A_TRACE
            if reach is memory.survey and is_small and not why:
                memory.keep(key, variant)
            state = variant.template.copy()
            state[:len(operands)] = operands
            variant.compute_scalars(state, 0, len(state))
            return variant, state

    cdef str noted(self, error, tuple arguments):
        """Why a program could not run. It has written nothing."""
        if isinstance(error, OverflowError):
            return "a Python integer does not fit the dtype beside it"  # which some functions allow
        self.current_memory().refuse(key_of(arguments), str(error))
        return str(error)

    cdef object call_generally(self, tuple arguments, out, req, tuple found=None):
        if tracing.is_tracing.get():
            if out is not None or req != "write":
                tracing.refuse("`out=` or `req=` on a fused function inside another", "give it to the outer one")
            return tracing.call_inside(self._function, arguments, self.keywords)
        arguments = tuple([np.asarray(x) if type(x) is list else x for x in arguments])
        foreign = [x for x in (*arguments, *(out if type(out) is tuple else (out,))) if tracing.is_foreign_array(x)]
        if foreign:
            return self.call_on_foreign(arguments, out, req, foreign)
        cdef Settings settings = current()
        if len({x.size == 0 for x in arguments if cnp.PyArray_CheckExact(x)}) == 2 and not settings.explaining:
            return self.call_unfused(arguments, out, req, "an empty result would skip steps that may warn")
        try:
            variant, state = found or self.prepare(arguments, False)
        except Unsupported as error:
            why = str(error)
        else:
            try:
                is_plain = not settings.explaining and (out is None or cnp.PyArray_CheckExact(out))
                return (<Variant>variant).run(state, out, req, is_plain, False)
            except (Unsupported, OverflowError) as error:
                why = self.noted(error, arguments)
        return self.call_unfused(arguments, out, req, why)

    cdef object call_on_foreign(self, tuple arguments, out, req, list foreign):
        from fastmath._interop import dispatch

        named = {} if out is None and req == "write" else {"out": out, "req": req}
        handlers = [type(x)._fastmath_call for x in foreign if hasattr(type(x), "_fastmath_call")]
        is_seen = handlers and self._survey(arguments).obstacle and self._survey(arguments).names_ndarray
        result = handlers[0](self, arguments, named, out) if handlers and not is_seen else NotImplemented
        if result is NotImplemented:
            result = dispatch(self, arguments, named)
        if result is not NotImplemented:
            return result
        why = self._survey(arguments).obstacle or (
            f"the body reduces, or has a step for which the type {type(foreign[0]).__name__} has rules of its own"
        )
        try:
            return self.call_unfused(arguments, out, req, why)
        except REFUSALS:
            # The library gives the body no meaning, so it has that of the elements.
            result = dispatch(self, arguments, named, insists=True)
            if result is NotImplemented:
                raise
            return result

    cdef object call_unfused(self, tuple arguments, out, req, str why):
        if current().explaining:
            raise Explained(Explanation("numpy", None, 1, None, f"it runs unfused, because {why}"))
        return unfused.call(self._function, arguments, self.keywords, out, req, self._survey(arguments))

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
        if self.renamed is None:
            original = self._function
            copy = types.FunctionType(original.__code__, original.__globals__, None, None, original.__closure__)
            copy.__defaults__, copy.__kwdefaults__ = original.__defaults__, original.__kwdefaults__
            copy.__module__, copy.__qualname__ = original.__module__, f"{self.__qualname__}._renamed"
            self.renamed = copy
        return self.renamed

    def __repr__(self):
        return f"<fastmath fused function {self.__qualname__}>"


cdef tuple key_of(arguments):
    cdef list key = [current().plan_key]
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
