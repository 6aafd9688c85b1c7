from fastmath._accelerate.calls cimport Callee


cdef class Tape:
    cdef Tape earlier
    cdef Callee callee
    cdef int result
    cdef size_t calls
    cdef tuple operands, options, keywords
    cdef list later, programs

    cdef Tape followed_by(self, Callee callee, int result, tuple operands, tuple options, tuple keywords)
    cdef Program program_at(self, int step, list last_uses)


cdef class Program:
    cdef int step
    cdef list operations, freed
    cdef readonly tuple inputs, outputs
    cdef object function
    cdef double work

    cdef object fused(self)
    cdef bint is_due(self, Py_ssize_t size) noexcept
    cdef int run(self, list values, Py_ssize_t size) except -1
    cdef int run_one_by_one(self, list values, Py_ssize_t size) except -1
    cdef bint run_into(self, list values, Py_ssize_t size, target) except -1
