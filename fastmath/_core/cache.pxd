cimport cython


@cython.final
cdef class Cache:
    cdef dict recent, older
    cdef Py_ssize_t count

    cpdef object get(self, key)
    cpdef object put(self, key, value)
