"""``x[key]`` and ``x[key] = value`` of an array as written. NumPy does what we do not, with no frame of ours."""

from cpython.ref cimport Py_XINCREF

from fastmath._accelerate.counters cimport note_outcome
from fastmath._accelerate.written cimport raise_as_callers
from fastmath._functions.picking cimport quick_item, stores

cdef extern from "Python.h":
    PyObject* PyObject_GetItem(PyObject*, PyObject*)
    int PyObject_SetItem(PyObject*, PyObject*, PyObject*)


cdef PyObject* enter_item(PyObject* x, PyObject* key) noexcept:
    try:
        if (found := quick_item(<object>x, <object>key)) is not None:
            note_outcome("moved", 0, None)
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
            return note_outcome("moved", 0, None)
    except BaseException as caught:
        error = caught
    else:
        return PyObject_SetItem(x, key, value)
    raise_as_callers(error)
    return -1
