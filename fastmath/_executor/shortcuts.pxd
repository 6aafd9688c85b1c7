from fastmath._core.settings cimport Settings
from fastmath._executor.plans cimport Plan


cdef class Shortcut:
    cdef list steps
    cdef tuple results
    cdef bint is_tuple
    cdef readonly Py_ssize_t launch_count
    #: If the graph is just that, of its first input.
    cdef Plan only_plan

    cdef object run(self, list state, Settings settings)


cdef object returned(y)
