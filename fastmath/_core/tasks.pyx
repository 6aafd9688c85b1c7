"""Each of our functions first decides what to do, and gives that as a task. A call runs it, and `explain` reads it."""

cimport cython
from cpython.ref cimport PyObject

import inspect
import types

import numpy as np

from fastmath._core.explanation import Explanation

cdef extern from "Python.h":
    """
    // Cython has no syntax for the vectorcall protocol.
    static void fastmath_use_vectorcall(PyObject* instance, void* slot, int binds) {
      Py_TYPE(instance)->tp_vectorcall_offset = (char*)slot - (char*)instance;
      Py_TYPE(instance)->tp_flags |= Py_TPFLAGS_HAVE_VECTORCALL | (binds ? Py_TPFLAGS_METHOD_DESCRIPTOR : 0);
    }
    """
    void fastmath_use_vectorcall(object, void*, bint)
    object PyObject_Vectorcall(object, PyObject**, size_t, PyObject*)

#: Ours, for each of NumPy's functions that we have too.
NAMESAKES = {}


@cython.freelist(8)
cdef class Task:
    """`work()` computes the result, and `explainer()` says how without computing it."""

    def __init__(self, work, explainer):
        self.work, self.explainer = work, explainer

    cpdef run(self):
        return self.work()

    def explain(self):
        return self.explainer()

    def then(self, finish):
        """The same, with `finish` applied to the result."""
        cdef Then task = Then.__new__(Then)
        task.first, task.work = self, finish
        return task

    def within(self, make_context):
        return Task(lambda: inside(make_context, self.run), lambda: inside(make_context, self.explain))


cdef object inside(make_context, action):
    with make_context():
        return action()


@cython.final
cdef class Then(Task):
    cdef Task first

    cpdef run(self):
        return self.work(self.first.run())

    def explain(self):
        return self.first.explain()


@cython.final
cdef class Later(Task):
    cdef tuple arguments
    cdef dict named

    cpdef run(self):
        return self.work(*self.arguments, **self.named) if self.named else self.work(*self.arguments)

    def explain(self):
        return self.explainer or self.work._task(*self.arguments, **self.named).explain()


def later(function, /, *arguments, **named):
    """A call of one of our functions."""
    cdef Later task = Later.__new__(Later)
    task.work, task.arguments, task.named = function, arguments, named
    return task


def by_numpy(why, function, /, *arguments, **named):
    """A call that is left to NumPy or to the array's own library. `why` is a reason, or a whole explanation."""
    cdef Later task = later(function, *arguments, **named)
    task.explainer = Explanation("numpy", None, 1, None, why) if type(why) is str else why
    return task


cdef class Function:
    """One of ours. `_task` takes the arguments of a call. It compares and hashes equal to NumPy's of the same name."""

    #: Whether it runs a user's body.
    _is_fused = False
    _result_count = 1

    def __call__(self, /, *arguments, **named):
        return (<Task?>self._task(*arguments, **named)).run()

    def _stand_for(self, name):
        self._namesake = vars(np).get(name) if self._namesake is None else self._namesake
        if name in vars(np):
            NAMESAKES.setdefault(vars(np)[name], self)

    cdef int take_vectorcalls(self, void* entry, bint binds) except -1:
        self.entry = entry
        fastmath_use_vectorcall(self, &self.entry, binds)
        return 0

    def __getstate__(self):
        return vars(self)

    def __eq__(self, other):
        is_numpys = self._namesake is not None and type(other) is type(self._namesake)
        return True if self is other or (is_numpys and NAMESAKES.get(other) is self) else NotImplemented

    def __hash__(self):
        return object.__hash__(self) if self._namesake is None else hash(self._namesake)


cdef object call_routed(Routed function, PyObject** arguments, size_t flagged_count, PyObject* names):
    return (<Task?>PyObject_Vectorcall(function._task, arguments, flagged_count, names)).run()


@cython.final
cdef class Routed(Function):
    """Makes a function of one that returns a task. It binds as a method, and pickles by its public name."""

    cdef readonly object _task

    def __init__(self, route):
        self._task = self.__wrapped__ = route
        self.__name__, self.__qualname__, self.__doc__ = route.__name__, route.__qualname__, route.__doc__
        self.__module__ = "fastmath"
        self._stand_for(self.__qualname__)
        self.take_vectorcalls(<void*>call_routed, True)

    def __get__(self, instance, owner):
        return self if instance is None else types.MethodType(self, instance)

    @property
    def __signature__(self):
        return inspect.signature(self._task).replace(return_annotation=inspect.Signature.empty)

    def __reduce__(self):
        return self.__qualname__

    def __repr__(self):
        return f"<fastmath function {self.__qualname__!r}>"
