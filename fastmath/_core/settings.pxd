cdef class Settings:
    cdef dict values
    cdef readonly int thread_limit
    cdef readonly Settings for_plans
    cdef unsigned plan_key

    cpdef Settings changed(self, dict named)


cpdef Settings current()
