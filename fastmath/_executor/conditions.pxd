cdef class Conditions:
    #: A call's state, with the graph's examples in the place of its arguments and scalars.
    cdef list template
    cdef list scalar_steps, pins

    cdef list state_for(self, list operands)
    cdef bint meets_pins(self, list state) except -1
    cdef Py_ssize_t compute_scalars(self, list state, Py_ssize_t step, Py_ssize_t last_index) except -2
