cdef class Task:
    cdef object work, explainer

    cpdef run(self)


cdef class Function:
    cdef readonly object _namesake
    cdef void* entry
    cdef dict __dict__
    cdef object __weakref__

    cdef int take_vectorcalls(self, void* entry, bint binds) except -1
