from cpython.ref cimport PyObject


cdef class Task:
    cdef object work, explainer, finish
    cdef tuple arguments
    cdef dict named

    cpdef run(self)


cdef class Function:
    cdef readonly object _namesake
    cdef void* entry
    cdef dict __dict__
    cdef object __weakref__

    cdef int take_vectorcalls(self, void* entry, bint binds) except -1
    cdef object call_short(self, PyObject** inputs, out)
    cdef object try_short(self, PyObject** inputs, out)
