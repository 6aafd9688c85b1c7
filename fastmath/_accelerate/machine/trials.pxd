cimport cython


cdef enum Phase:
    WAITING
    #: A sample of machine code is due, or has begun.
    BEFORE_CODE
    IN_CODE
    #: The same, of Python.
    BEFORE_PYTHON
    IN_PYTHON


@cython.final
cdef class Trial:
    cdef Phase phase
    #: In turns: until the next trial, in the present sample and in machine code's, and the last wait and rest.
    cdef long long wait, count, count_in_code, last_wait, last_rest
    #: In seconds: when the sample began, and what a turn of machine code took.
    cdef double start, in_code
    #: It rises with each sample that Python wins.
    cdef int score

    cpdef long long before_entry(self, double time) noexcept
    cpdef void after_entry(self, long long turn_count, double time) noexcept
    cpdef void drop_sample(self) noexcept
    cdef long long judge(self, double in_python) noexcept
