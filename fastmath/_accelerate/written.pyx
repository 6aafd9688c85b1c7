"""What rewritten code calls where our bits may differ from NumPy's. It imports nothing of NumPy's.

``a * b`` becomes ``mul(a, b)``, ``x[i] *= b`` becomes ``updating(x)[i] *= b``, and ``np.exp(x)`` becomes
``namesake(np.exp)(x)``. Each looks at its operands every time, so no value depends on what a line has met before.

Where arrays have been large, ``x[i]`` becomes ``indexing(x)[i]``, which is only faster.
"""

from cpython.exc cimport PyErr_Restore
from cpython.ref cimport Py_XINCREF, PyTypeObject

import os
import sys

cdef extern from "_accelerate/written.hpp" namespace "fastmath::written":
    PyTypeObject* ndarray
    OnArrays on_arrays
    NamesakeOf namesake_of
    NamesakeOf drawing_of
    ItemOf item_of
    SetItemOf set_item_of
    int add_functions(object module) except -1

cdef str PACKAGE = os.path.dirname(os.path.dirname(__file__)) + os.sep

add_functions(sys.modules[__name__])


cdef void serve_arrays(
    array_type, OnArrays operate, NamesakeOf find, NamesakeOf draw, ItemOf read, SetItemOf write
) noexcept:
    global ndarray, on_arrays, namesake_of, drawing_of, item_of, set_item_of
    on_arrays, namesake_of, drawing_of, item_of, set_item_of = operate, find, draw, read, write
    ndarray = <PyTypeObject*>array_type


cdef PyObject* raise_as_callers(error) noexcept:
    """Sets the exception without fastmath's frames, for an entry that Python calls directly to return."""
    traceback = error.__traceback__
    while traceback is not None and is_ours(traceback.tb_frame.f_code.co_filename):
        traceback = traceback.tb_next
    error.__traceback__ = traceback
    cdef PyObject* kept = <PyObject*>NULL if traceback is None else <PyObject*>traceback
    kind = type(error)
    Py_XINCREF(<PyObject*>kind)
    Py_XINCREF(<PyObject*>error)
    Py_XINCREF(kept)
    PyErr_Restore(<PyObject*>kind, <PyObject*>error, kept)
    return NULL


cdef bint is_ours(str path) noexcept:
    return path.startswith(PACKAGE) or (path.startswith("fastmath/") and path.endswith((".pyx", ".pxd")))
