cimport numpy as cnp
from cpython.ref cimport PyObject
from libc.stddef cimport ptrdiff_t

from fastmath._core.settings cimport Settings
from fastmath._executor.fastmath_core cimport Folding, Operands, Passes, Program


# How a launch is carried out.
cdef struct Manner:
    Passes* deferred  # unless NULL, the work is only added to these
    bint is_interruptible  # whether signal handlers may run meanwhile


cdef inline Manner at_once(bint is_interruptible) noexcept:
    return Manner(NULL, is_interruptible)


cdef inline bint are_all_new(list outputs) noexcept:
    for output in outputs:
        if output is not None:
            return False
    return True


cdef class Plan:
    cdef readonly tuple input_dtypes
    cdef readonly tuple output_dtypes
    cdef readonly object graph, explanation
    cdef readonly object check_values

    cpdef launch(self, list inputs, list outputs, Settings settings, where=*, int order=*)
    cdef object launch_short(self, PyObject** inputs, object out, Settings settings)
    cdef object launch_small(self, PyObject** inputs, Settings settings)
    cdef object launch_scalars(self, PyObject** inputs, Settings settings)


cdef class CpuPlan(Plan):
    cdef readonly Program program
    cdef str name
    cdef list reports
    #: What it takes to compile the program, until that has been tried, and then the outcome.
    cdef object lowering, compiled
    cdef int steps_to_compile
    cdef double seconds_used, seconds_to_wait
    cdef set error_states
    #: A bit for each axis that is folded, and whether the results lack those.
    cdef unsigned long long folded_axes
    cdef bint drops_axes

    cdef inline bint folds(self, int axis) noexcept:
        return self.folded_axes >> axis & 1

    cdef int launch_into(self, Manner, list inputs, list outputs, Settings settings, where, int order) except -1
    cdef int execute(
        self, Manner, const Operands& operands, int operand_count, ptrdiff_t count, Settings settings, const Folding*
    ) except -1
    cdef Program fastest(self, const Operands& operands, ptrdiff_t count)
    cdef int report_all(self, const unsigned char* step_errors, int errors) except -1
    cdef int report_own(self, int errors) except -1
