from fastmath._accelerate.calls cimport Callee


cdef class Tape:
    cdef Tape earlier
    cdef Callee callee
    cdef int result
    cdef tuple operands, options, keywords
    cdef list later, programs

    cdef Tape followed_by(self, Callee callee, int result, tuple operands, tuple options, tuple keywords)
    cdef Program program_at(self, int step, list last_uses)


cdef class Program:
    cdef int step
    cdef tuple operations, inputs, outputs
    cdef object function, only_function

    cdef object fused(self)
    cdef bint has_one_order(self, list values) except -1
    cdef int run(self, list values) except -1
    cdef bint can_write_into(self, list values, target, bint in_place) except -1
    cdef int run_into(self, list values, target) except -1
