from cpython.ref cimport PyObject


cdef PyObject* enter_item(PyObject* x, PyObject* key) noexcept
cdef int enter_store(PyObject* x, PyObject* key, PyObject* value) noexcept
