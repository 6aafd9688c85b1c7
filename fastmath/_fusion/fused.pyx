"""A fused function: it finds the program for its arguments, having checked that the program still holds."""

cimport cython
cimport numpy as cnp
from cpython.ref cimport PyObject

from fastmath._executor.fastmath_core cimport max_operands
from fastmath._wrapper.launch cimport Plan
from fastmath._wrapper.settings cimport Settings, current

import functools
import sys
import types

import numpy as np

from fastmath._backends import Unsupported
from fastmath._dtypes import is_device_array
from fastmath._fusion import reads, tracing
from fastmath._wrapper.options import scope

cnp.import_array()

cdef enum:
    MOST_KEYS = 64
    MOST_VARIANTS = 8

cdef object MISSING = reads.MISSING


cdef bint all_hold(list checks) except -1:
    cdef tuple check
    for check in checks:
        if check[0] == "attribute":
            try:
                found = getattr(check[1], check[2])
            except (AttributeError, ValueError):
                return False
        elif type(check[1]) is dict:
            found = (<dict>check[1]).get(check[2], MISSING)
        else:
            try:
                found = check[1][check[2]]
            except IndexError:
                return False
        if found is not check[3]:
            return False
    return True


cdef bint is_same_number(a, b) except -1:
    """Zeros of opposite signs differ."""
    return a == b and (a or type(a) is bool or repr(a) == repr(b))


@cython.final
cdef class Variant:
    """A program, and what a call needs of it before anything is launched."""

    cdef readonly object program
    cdef list template, scalar_steps, pins
    cdef Plan plan
    cdef tuple sources
    cdef size_t fold
    cdef bint averages

    def __init__(self, program, bint on_device):
        self.program = program
        self.template = program.trace.examples
        self.scalar_steps = program.scalar_steps
        self.pins = [(value.index, convert, seen) for value, convert, seen in program.trace.pins]
        found = None if on_device else program.only_stage()
        if found is not None:
            (self.plan, self.sources), reduction = found
            if reduction is not None:
                self.fold, self.averages = reduction.address(self.plan.output_dtypes[0]), reduction.averages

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

    cdef object run(self, list state, out, req, bint is_plain):
        cdef PyObject* inputs[max_operands]
        cdef Py_ssize_t i
        cdef Plan plan = self.plan
        cdef bint fits = out is None or (
            plan is not None and not self.fold and cnp.PyArray_CheckExact(out) and out.dtype is plan.output_dtypes[0]
        )
        if not (is_plain and fits and plan is not None and type(req) is str and req == "write"):
            return self.program.run(state, out, req)
        if self.fold:
            total = cnp.PyArray_EMPTY(0, NULL, (<cnp.dtype>plan.output_dtypes[0]).type_num, 0)
            is_done = plan.fold(self.fold, self.averages, [state[index] for index in self.sources], total)
            return total[()] if is_done else self.program.run(state, out, req)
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
    """The variants that were traced while these checks held. If there are no checks, none is kept."""

    cdef list checks
    cdef dict variants

    def __init__(self, function):
        self.checks = reads.checks_for(function)
        self.variants = {}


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
        for x in arguments:
            if cnp.PyArray_CheckExact(x):
                key.append((<cnp.ndarray>x).descr)
            elif type(x) is float or type(x) is int:
                key.append(type(x))
            else:
                return self.call_generally(arguments, out, req)
        if settings.explaining or not (out is None or cnp.PyArray_CheckExact(out)):
            return self.call_generally(arguments, out, req)
        found = self.find(tuple(key), list(arguments))
        if found is None or (<Variant>found[0]).plan is None:
            return self.call_generally(arguments, out, req, found)
        return (<Variant>found[0]).run(found[1], out, req, True)

    cdef Fused taking(self, tuple keywords):
        if keywords not in self.by_keywords:
            if len(self.by_keywords) >= MOST_KEYS:
                self.by_keywords.clear()
            self.by_keywords[keywords] = Fused(self._function, keywords)
        return self.by_keywords[keywords]

    cdef tuple find(self, key, list operands):
        cdef Memory memory = self.memory
        if memory is None or memory.checks is None or not all_hold(memory.checks):
            return None
        for variant in memory.variants.get(key, ()):
            state = (<Variant>variant).state_for(operands)
            if state is not None:
                return variant, state
        return None

    def _prepare(self, arguments):
        """The program for these arguments, and the state of a call to it. Raises Unsupported."""
        variant, state = self.prepare(arguments)
        return variant.program, state

    cdef tuple prepare(self, arguments):
        cdef list operands = [x for x in arguments if tracing.is_operand(x)]
        key = (current().plan_key, *map(key_of, arguments))
        key = None if any([part is None for part in key]) else key
        with scope({"explaining": False}):
            found = self.find(key, operands)
            if found is not None:
                return found
            memory = self.memory
            if memory is None or memory.checks is None or not all_hold(memory.checks):
                memory = self.memory = Memory(self._function)
            program = tracing.trace(self._function, arguments, self.keywords)
            variant = Variant(program, any(map(is_device_array, operands)))
            if key is not None and memory.checks is not None:
                if len(memory.variants) >= MOST_KEYS:
                    memory.variants.pop(list(memory.variants)[0], None)
                memory.variants[key] = (variant, *memory.variants.get(key, ())[:MOST_VARIANTS - 1])
            state = variant.template.copy()
            state[:len(operands)] = operands
            variant.compute_scalars(state, 0, len(state))
            return variant, state

    cdef object call_generally(self, tuple arguments, out, req, tuple found=None):
        if tracing.is_tracing.get():
            if out is not None:
                tracing.refuse("`out=` on a fused function inside another", "give it to the outer one")
            return tracing.call(self._function, arguments, self.keywords)
        arguments = tuple([np.asarray(x) if type(x) is list else x for x in arguments])
        named = {} if out is None and req == "write" else {"out": out, "req": req}
        foreign = [x for x in (*arguments, *(out if type(out) is tuple else (out,))) if tracing.is_foreign_array(x)]
        try:
            if not foreign:
                variant, state = found or self.prepare(arguments)
                is_plain = not current().explaining and (out is None or cnp.PyArray_CheckExact(out))
                return (<Variant>variant).run(state, out, req, is_plain)
        except Unsupported as error:
            return tracing.call_unfused(self._function, arguments, self.keywords, out, req, str(error))

        from fastmath._interop import dispatch

        handlers = [type(x)._fastmath_call for x in foreign if hasattr(type(x), "_fastmath_call")]
        result = handlers[0](self, arguments, named, out) if handlers else NotImplemented
        if result is NotImplemented:
            result = dispatch(self, arguments, named)
        if result is NotImplemented:
            why = f"an argument is a {type(foreign[0]).__name__}"
            return tracing.call_unfused(self._function, arguments, self.keywords, out, req, why)
        return result

    def _reduces(self, *arguments):
        """Whether an element of a result depends on other elements of the arguments."""
        try:
            program = self.prepare(arguments)[0].program
        except Unsupported:
            return True
        return any([value not in program.trace.negative_exponents for value in program.passes])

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


cdef object key_of(x):
    """None for an argument whose changes cannot be seen."""
    if cnp.PyArray_CheckExact(x):
        return x.dtype
    if is_device_array(x):
        return "device", x.dtype
    if tracing.is_operand(x):
        return type(x)
    return ("fixed", repr(x)) if reads.is_immutable(x) else None
