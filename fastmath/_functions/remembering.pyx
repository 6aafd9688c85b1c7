"""Lets a reduction of one array skip Python, which would take several times as long as a few elements do."""

cimport cython
cimport numpy as cnp
from cpython.long cimport PyLong_AsLongAndOverflow, PyLong_CheckExact
from cpython.ref cimport PyObject
from libc.math cimport signbit
from libc.stddef cimport ptrdiff_t
from libc.stdint cimport uint64_t

from fastmath._core.settings cimport Settings, current
from fastmath._core.tasks cimport Function, Task
from fastmath._executor.plans cimport Plan
from fastmath._executor.shortcuts cimport Shortcut, returned

from numpy import asarray

from fastmath._core.dtypes import is_device_array
from fastmath._core.layouts import is_broadcast

cnp.import_array()

cdef extern from "Python.h":
    Py_ssize_t PyVectorcall_NARGS(size_t)
    object PyObject_Call(object, object, object)
    object PyObject_Vectorcall(object, PyObject**, size_t, PyObject*)

cdef enum:
    MOST_KEPT = 256
    MOST_COPIED = 4096  # results, to `out`


@cython.final
cdef class Remembered:
    """A shortcut that is right for an array of any lengths, up to `largest` elements in all.

    The array, and any other of its shape, are the first values of a state that starts as `template`.
    """

    cdef Shortcut shortcut
    cdef list template
    cdef ptrdiff_t largest

    def __init__(self, Shortcut shortcut, list template, ptrdiff_t largest):
        self.shortcut, self.template, self.largest = shortcut, template, largest

    cdef object run(self, x, other, out, Settings settings):
        """None if the result does not fit `out`."""
        cdef PyObject* operand = <PyObject*>x
        cdef Plan plan = self.shortcut.only_plan
        if plan is not None and (y := plan.launch_short(&operand, out, settings)) is not None:
            return y
        if plan is not None and out is None and (y := plan.launch_small(&operand, settings)) is not None:
            return returned(y)
        cdef list state = self.template.copy()
        state[0] = x
        if other is not None:
            state[1] = other
        y = self.shortcut.run(state, settings)
        if out is None:
            return y
        y = asarray(y)
        if not (cnp.PyArray_SAMESHAPE(y, out) and cnp.PyArray_ISWRITEABLE(out)):
            return None
        cnp.PyArray_CopyInto(out, y)
        return out


cdef bint is_plain(x) noexcept:
    if not cnp.PyArray_CheckExact(x):
        return False
    cdef cnp.ndarray array = <cnp.ndarray>x
    return cnp.PyTypeNum_ISNUMBER(cnp.PyArray_TYPE(array)) and cnp.PyArray_ISNOTSWAPPED(array)


cdef inline bint has_zero_stride(cnp.ndarray x) noexcept:
    cdef int axis
    for axis in range(cnp.PyArray_NDIM(x)):
        if not cnp.PyArray_STRIDES(x)[axis]:
            return True
    return False


cdef object key_of_constant(value):
    """Equal only for values that mean the same, as 1 and True or the two zeros do not. None for the uncommon ones."""
    if PyLong_CheckExact(value):
        return value
    if type(value) is tuple:
        return value if all([PyLong_CheckExact(each) for each in <tuple>value]) else None
    if type(value) is float:
        return float, value, signbit(<double>value)
    is_common = value is None or type(value) in (bool, str, type) or isinstance(value, cnp.dtype)
    return (type(value), value) if is_common else None


cdef int code_of_axis(PyObject** arguments, Py_ssize_t count, PyObject* names) except -1:
    """For the one argument after the array: a byte if it is a small integer, positional or `axis`, and otherwise 0."""
    cdef int overflow = 0
    if not PyLong_CheckExact(<object>arguments[1]) or (count == 1 and (<tuple>names)[0] != "axis"):
        return 0
    cdef long axis = PyLong_AsLongAndOverflow(<object>arguments[1], &overflow)
    return 0 if overflow or not -32 <= axis < 32 else count << 6 | axis & 63


cdef object vectorcall(Remembering function, PyObject** arguments, size_t flagged_count, PyObject* names):
    cdef Py_ssize_t i, count = PyVectorcall_NARGS(flagged_count)
    cdef Py_ssize_t total = count + (0 if names == NULL else len(<tuple>names))
    x = <object>arguments[0] if count else None
    if total == 1 and function._is_left_to_numpy(x):
        return function.numpys(x)
    if type(x) in (list, tuple, float, int) and is_plain(array := asarray(x)):
        return PyObject_Call(function, (array, *[<object>arguments[i] for i in range(1, count)]), <dict>{
            (<tuple>names)[i - count]: <object>arguments[i] for i in range(count, total)
        })
    cdef bint on_host = is_plain(x)
    cdef ptrdiff_t size = cnp.PyArray_SIZE(x) if on_host else x.size if is_device_array(x) else 0
    if not size or (on_host and has_zero_stride(<cnp.ndarray>x) and is_broadcast(x)):
        return (<Task>PyObject_Vectorcall(function._task, arguments, flagged_count, names)).run()

    cdef Settings settings = current()
    cdef int axis_code = code_of_axis(arguments, count, names) if on_host and total == 2 else 0
    if on_host:
        key = ((<uint64_t>settings.plan_key << 8 | axis_code) << 8 | cnp.PyArray_NDIM(x)) << 8 | cnp.PyArray_TYPE(x)
        total = 1 if axis_code else total
    else:
        key = type(x), settings.plan_key, x.ndim, x.dtype
    cdef list parts = [key, None if names == NULL else <object>names] if total > 1 else None
    other = out = None
    for i in range(1, total):
        value, part = <object>arguments[i], None
        if i < count or not (on_host and is_plain(value)):
            part = key_of_constant(value)
        elif (<tuple>names)[i - count] == "out":
            if cnp.PyArray_SIZE(value) <= MOST_COPIED:
                out, part = value, (cnp.ndarray, cnp.PyArray_TYPE(value))
        elif other is None and cnp.PyArray_SAMESHAPE(x, value):
            other, part = value, (cnp.ndarray, cnp.PyArray_TYPE(value))
        if part is None:
            return (<Task>PyObject_Vectorcall(function._task, arguments, flagged_count, names)).run()
        parts.append(part)
    key = tuple(parts) if total > 1 else key

    cdef Remembered shortcut = function.shortcuts.get(key)
    if shortcut is not None and size <= shortcut.largest:
        result = shortcut.run(x, other, out, settings)
        if result is not None:
            return result
    task = PyObject_Vectorcall(function._task, arguments, flagged_count, names)
    if shortcut is None and type(task) is TaskWithShortcut:
        if len(function.shortcuts) >= MOST_KEPT:
            function.shortcuts.clear()
        function.shortcuts[key] = (<TaskWithShortcut>task).shortcut(settings)
    return (<Task>task).run()


@cython.final
cdef class TaskWithShortcut(Task):
    """`shortcut(settings)` gives a Remembered or None."""

    cdef object shortcut

    def __init__(self, work, explainer, shortcut):
        Task.__init__(self, work, explainer)
        self.shortcut = shortcut


cdef class Remembering(Function):
    """A function that keeps the shortcuts of its tasks."""

    cdef dict shortcuts
    cdef object numpys
    cdef ptrdiff_t few, many_bools

    def __init__(self):
        self.shortcuts = {}
        self.take_vectorcalls(<void*>vectorcall, True)

    def _leave_to_numpy(self, numpys, ptrdiff_t few, ptrdiff_t many_bools):
        """On all its axes, an array of at most `few` elements goes to `numpys`, as do more than `many_bools` bools."""
        self.numpys, self.few, self.many_bools = numpys, few, many_bools

    cpdef bint _is_left_to_numpy(self, x) except -1:
        if self.numpys is None or not cnp.PyArray_CheckExact(x):
            return False
        cdef ptrdiff_t size = cnp.PyArray_SIZE(<cnp.ndarray>x)
        return size <= self.few or (size > self.many_bools and cnp.PyArray_TYPE(<cnp.ndarray>x) == cnp.NPY_BOOL)
