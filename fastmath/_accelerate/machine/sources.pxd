from cpython.ref cimport PyObject


cdef tuple source_of(iterable, PyObject* iterator)
cdef object iterator_of(tuple source, Py_ssize_t taken)
