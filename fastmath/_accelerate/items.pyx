"""``x[key]`` and ``x[key] = value`` of an array as written. NumPy does what we do not, with no frame of ours."""

cimport numpy as cnp
from cpython.ref cimport Py_XINCREF

from fastmath._accelerate.calls cimport size_of
from fastmath._accelerate.counters cimport note_large_arrays, note_outcome
from fastmath._accelerate.written cimport raise_as_callers
from fastmath._functions.picking cimport quick_item, stores

cnp.import_array()

cdef extern from "Python.h":
    PyObject* PyObject_GetItem(PyObject*, PyObject*)
    int PyObject_SetItem(PyObject*, PyObject*, PyObject*)

cdef enum:
    #: In elements of a key: from here on, the gain is worth keeping the code out of its plain copy.
    MANY = 1000


cdef int note_moved(key) except -1:
    for part in <tuple>key if type(key) is tuple else (key,):
        if cnp.PyArray_CheckExact(part) and size_of(<cnp.ndarray>part) >= MANY:
            note_large_arrays()
    return note_outcome("moved", 0, None)


cdef PyObject* enter_item(PyObject* x, PyObject* key) noexcept:
    try:
        if (found := quick_item(<object>x, <object>key)) is not None:
            note_moved(<object>key)
            Py_XINCREF(<PyObject*>found)
            return <PyObject*>found
    except BaseException as caught:
        error = caught
    else:
        return PyObject_GetItem(x, key)
    return raise_as_callers(error)


cdef int enter_store(PyObject* x, PyObject* key, PyObject* value) noexcept:
    try:
        if stores(<object>x, <object>key, <object>value):
            return note_moved(<object>key)
    except BaseException as caught:
        error = caught
    else:
        return PyObject_SetItem(x, key, value)
    raise_as_callers(error)
    return -1
