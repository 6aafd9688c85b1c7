"""Lets a reduction of one array skip Python, which would take several times as long as a few elements do."""

cimport cython
cimport numpy as cnp
from cpython.long cimport PyLong_CheckExact
from cpython.ref cimport PyObject
from libc.stddef cimport ptrdiff_t

from fastmath._core.settings cimport Settings, current
from fastmath._core.tasks cimport Function, Task
from fastmath._executor.plans cimport Plan

cnp.import_array()

cdef extern from "Python.h":
    Py_ssize_t PyVectorcall_NARGS(size_t)
    object PyObject_Vectorcall(object, PyObject**, size_t, PyObject*)

cdef extern from "numpy/arrayobject.h":
    object PyArray_ToScalar(void*, cnp.ndarray)

cdef enum:
    MOST_KEPT = 256


@cython.final
cdef class Shortcut:
    """Launches that are right for an array of any lengths, up to `largest` elements in all.

    The array is the first value of a state that starts as `template`. Each launch is a plan, and the places in that
    state of its inputs and outputs.
    """

    cdef list template, launches
    cdef Py_ssize_t result
    cdef ptrdiff_t largest

    def __init__(self, list template, list launches, Py_ssize_t result, ptrdiff_t largest):
        self.template, self.launches, self.result, self.largest = template, launches, result, largest

    cdef object run(self, x, Settings settings):
        cdef list outputs, state = self.template.copy()
        cdef Py_ssize_t i
        state[0] = x
        for plan, sources, targets in self.launches:
            outputs = [None] * len(<tuple>targets)
            (<Plan>plan).launch([state[i] for i in <tuple>sources], outputs, settings)
            for i in range(len(outputs)):
                state[<Py_ssize_t>(<tuple>targets)[i]] = outputs[i]
        cdef cnp.ndarray y = <cnp.ndarray>state[self.result]
        return y if cnp.PyArray_NDIM(y) else PyArray_ToScalar(cnp.PyArray_DATA(y), y)


cdef object key_of(PyObject** arguments, Py_ssize_t count, PyObject* names, Settings settings):
    """None unless the first argument is an array of one of NumPy's own dtypes, and the rest are small constants."""
    cdef Py_ssize_t i
    if count == 0 or not cnp.PyArray_CheckExact(<object>arguments[0]):
        return None
    cdef cnp.ndarray x = <cnp.ndarray>arguments[0]
    if not (cnp.PyTypeNum_ISNUMBER(cnp.PyArray_TYPE(x)) and cnp.PyArray_ISNOTSWAPPED(x) and cnp.PyArray_SIZE(x)):
        return None
    of_array = (<unsigned long long>settings.plan_key << 8 | cnp.PyArray_NDIM(x)) << 8 | cnp.PyArray_TYPE(x)
    if count == 1 and names == NULL:
        return of_array
    cdef list key = [of_array, None if names == NULL else <object>names]
    for i in range(1, count + (0 if names == NULL else len(<tuple>names))):
        value = <object>arguments[i]
        if value is True or value is False:
            key.append("yes" if value is True else "no")  # since True is equal to 1
        elif value is None or PyLong_CheckExact(value):
            key.append(value)
        elif type(value) is tuple and all([PyLong_CheckExact(each) for each in <tuple>value]):
            key.append(value)
        else:
            return None
    return tuple(key)


cdef object vectorcall(Remembering function, PyObject** arguments, size_t flagged_count, PyObject* names):
    cdef Settings settings = current()
    key = key_of(arguments, PyVectorcall_NARGS(flagged_count), names, settings)
    cdef Shortcut shortcut = None if key is None else function.shortcuts.get(key)
    if shortcut is not None and cnp.PyArray_SIZE(<cnp.ndarray>arguments[0]) <= shortcut.largest:
        return shortcut.run(<object>arguments[0], settings)
    task = PyObject_Vectorcall(function._task, arguments, flagged_count, names)
    if key is not None and shortcut is None and type(task) is TaskWithShortcut:
        if len(function.shortcuts) >= MOST_KEPT:
            function.shortcuts.clear()
        function.shortcuts[key] = (<TaskWithShortcut>task).shortcut(settings)
    return (<Task>task).run()


@cython.final
cdef class TaskWithShortcut(Task):
    """`shortcut(settings)` gives a Shortcut or None."""

    cdef object shortcut

    def __init__(self, work, explainer, shortcut):
        Task.__init__(self, work, explainer)
        self.shortcut = shortcut


cdef class Remembering(Function):
    """A function that keeps the shortcuts of its tasks."""

    cdef dict shortcuts

    def __init__(self):
        self.shortcuts = {}
        self.take_vectorcalls(<void*>vectorcall, True)
