"""Each of our functions first decides what to do, and gives that as a task. A call runs it, and `explain` reads it."""

cimport cython
from cpython.ref cimport Py_INCREF, PyObject
from cpython.tuple cimport PyTuple_New, PyTuple_SET_ITEM

import inspect
import types

from fastmath._core.interruptions import reraise_interruption
from fastmath._core.explanation import Explanation
from fastmath._core.own_numpy import np

cdef extern from "Python.h":
    """
    // Cython has no syntax for the vectorcall protocol.
    static void fastmath_use_vectorcall(PyObject* instance, void* slot, int binds) {
      Py_TYPE(instance)->tp_vectorcall_offset = (char*)slot - (char*)instance;
      Py_TYPE(instance)->tp_flags |= Py_TPFLAGS_HAVE_VECTORCALL | (binds ? Py_TPFLAGS_METHOD_DESCRIPTOR : 0);
    }
    """
    void fastmath_use_vectorcall(object, void*, bint)
    enum:
        METH_FASTCALL
        METH_KEYWORDS

    ctypedef void* PyCFunction

    ctypedef struct PyMethodDef:
        const char* ml_name
        PyCFunction ml_meth
        int ml_flags
        const char* ml_doc

    object PyCFunction_New(PyMethodDef*, PyObject*)
    Py_ssize_t PyVectorcall_NARGS(size_t)
    object PyObject_Call(object, object, PyObject*)
    object PyObject_Vectorcall(object, PyObject**, size_t, PyObject*)

cdef enum:
    MOST_SHORT_INPUTS = 4

cdef object ndarray = np.ndarray

#: Ours, for each of NumPy's functions that we have too.
NAMESAKES = {}


@cython.freelist(8)
cdef class Task:
    """`work()` computes the result, and `explainer()` says how without computing it."""

    def __init__(self, work, explainer):
        self.work, self.explainer, self.arguments = work, explainer, ()

    cpdef run(self):
        cdef PyObject* named = <PyObject*>NULL if self.named is None else <PyObject*>self.named
        # Cython's own call would pass the vectorcall protocol by.
        result = PyObject_Call(self.work, self.arguments, named)
        return result if self.finish is None else self.finish(result)

    def explain(self):
        return self.explainer() if self.explainer else self.work._task(*self.arguments, **self.named or {}).explain()

    def then(self, finish):
        """The same, with `finish` applied to the result."""
        cdef Task task = Task.__new__(Task)
        if type(self) is Task and self.finish is None:
            task.work, task.explainer = self.work, self.explainer
            task.arguments, task.named = self.arguments, self.named
        else:
            task.work, task.explainer, task.arguments = self.run, self.explain, ()
        task.finish = finish
        return task

    def within(self, make_context):
        return Task(lambda: inside(make_context, self.run), lambda: inside(make_context, self.explain))


cdef object inside(make_context, action):
    with make_context():
        return action()


cdef object make_later(PyObject* module, PyObject** arguments, Py_ssize_t count, PyObject* names):
    cdef Task task = Task.__new__(Task)
    cdef Py_ssize_t i
    if count == 0:
        raise TypeError("later needs a function")
    task.work, task.arguments = <object>arguments[0], PyTuple_New(count - 1)
    for i in range(1, count):
        Py_INCREF(<object>arguments[i])
        PyTuple_SET_ITEM(task.arguments, i - 1, <object>arguments[i])
    if names != NULL:
        task.named = {(<tuple>names)[i]: <object>arguments[count + i] for i in range(len(<tuple>names))}
    return task


# A `def` with *arguments would take as long as a short call does.
cdef PyMethodDef later_method = PyMethodDef("later", <PyCFunction>make_later, METH_FASTCALL | METH_KEYWORDS, NULL)
#: ``later(function, *arguments, **named)`` is the task of calling one of our functions.
later = PyCFunction_New(&later_method, NULL)


def by_numpy(why, function, /, *arguments, **named):
    """A call that is left to NumPy or to the array's own library. `why` is a reason, or a whole explanation."""
    cdef Task task = later(function, *arguments, **named)
    task.explainer = lambda: Explanation("numpy", None, 1, None, why) if type(why) is str else why
    return task


cdef class Function:
    """One of ours. `_task` takes the arguments of a call. It compares and hashes equal to NumPy's of the same name."""

    #: Whether it runs a user's body.
    _is_fused = False
    #: Its entry in the registry.
    _op = None
    _result_count = 1

    def __call__(self, /, *arguments, **named):
        return (<Task?>self._task(*arguments, **named)).run()

    def _stand_for(self, name):
        """`name` may be that of a ufunc's method, such as "add.reduce"."""
        name, _, method = name.partition(".")
        numpys = getattr(vars(np).get(name), method, None) if method else vars(np).get(name)
        self._namesake = numpys if self._namesake is None else self._namesake
        if numpys is not None:
            NAMESAKES.setdefault(numpys, self)

    cdef int take_vectorcalls(self, void* entry, bint binds) except -1:
        self.entry = entry
        fastmath_use_vectorcall(self, &self.entry, binds)
        return 0

    cdef object call_short(self, PyObject** inputs, out):
        """The result, if a plan that is known already has a short way for these operands. Or else None."""
        return None

    cdef object try_short(self, PyObject** inputs, out):
        try:
            return self.call_short(inputs, out)
        except OverflowError as error:
            reraise_interruption(error)
            return None

    def __getstate__(self):
        return vars(self)

    def __eq__(self, other):
        is_numpys = self._namesake is not None and type(other) is type(self._namesake)
        return True if self is other or (is_numpys and NAMESAKES.get(other) is self) else NotImplemented

    def __hash__(self):
        return object.__hash__(self) if self._namesake is None else hash(self._namesake)


cdef object call_routed(Routed function, PyObject** arguments, size_t flagged_count, PyObject* names):
    cdef PyObject* inputs[MOST_SHORT_INPUTS]
    cdef Py_ssize_t i, count = PyVectorcall_NARGS(flagged_count)
    # Without dimensions a ufunc gives a scalar, and `where` must not.
    if count == function.short_count and type(<object>arguments[0]) is ndarray and (<object>arguments[0]).ndim:
        if names == NULL or (len(<tuple>names) == 1 and (<tuple>names)[0] == "out"):
            for i in range(count + len(function.defaults)):
                inputs[i] = arguments[i] if i < count else <PyObject*>function.defaults[i - count]
            result = function.short.try_short(inputs, None if names == NULL else <object>arguments[count])
            if result is not None:
                return result
    return (<Task?>PyObject_Vectorcall(function._task, arguments, flagged_count, names)).run()


@cython.final
cdef class Routed(Function):
    """Makes a function of one that returns a task. It binds as a method, and pickles by its public name."""

    cdef readonly object _task
    cdef Function short
    cdef Py_ssize_t short_count
    cdef tuple defaults

    def __init__(self, route):
        self._task = route
        # For `typing.get_type_hints`.
        self.__annotations__, self.__globals__ = route.__annotations__ | {"return": "Any"}, route.__globals__
        self.__name__, self.__qualname__, self.__doc__ = route.__name__, route.__qualname__, route.__doc__
        self.__module__ = "fastmath"
        self._stand_for(self.__qualname__)
        self.take_vectorcalls(<void*>call_routed, True)
        self.short_count = -1

    def _short_for(self, Function ufunc, tuple defaults=()):
        """Given just that ufunc's inputs, an array first, and perhaps `out`, it is that ufunc with these parameters.

        Such a call then skips Python, which would take as long again as a few elements do.
        """
        if ufunc.nin > MOST_SHORT_INPUTS:
            raise ValueError(f"a short call has at most {MOST_SHORT_INPUTS} inputs")
        self.short, self.short_count, self.defaults = ufunc, ufunc.nin - len(defaults), defaults
        return self

    def __get__(self, instance, owner):
        return self if instance is None else types.MethodType(self, instance)

    @property
    def __signature__(self):
        return inspect.signature(self._task).replace(return_annotation=inspect.Signature.empty)

    def __reduce__(self):
        return self.__qualname__

    def __repr__(self):
        return f"<fastmath function {self.__qualname__!r}>"
