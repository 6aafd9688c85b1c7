from cpython.ref cimport PyObject


cdef PyObject* enter_drawing(PyObject* function) noexcept
