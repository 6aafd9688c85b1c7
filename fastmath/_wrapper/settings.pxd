cdef class Settings:
    cdef readonly str backend
    cdef readonly str isa
    cdef readonly str default_float
    cdef readonly int threads
    cdef readonly bint explaining
    cdef readonly unsigned plan_key


cpdef Settings current()
