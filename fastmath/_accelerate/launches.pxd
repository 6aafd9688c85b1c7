cimport cython
from libcpp.vector cimport vector

from fastmath._executor.computation cimport Computation


cdef extern from "Python.h":
    """
    static int fastmath_has_weak_references(PyObject* x) {
      return *(PyObject**)((char*)x + Py_TYPE(x)->tp_weaklistoffset) != NULL;
    }
    """
    bint has_weak_references "fastmath_has_weak_references"(object)

cdef enum:
    #: A region may keep one array longer than NumPy would, or else this many bytes of them.
    MOST_EXTRA_BYTES = 32 << 20


@cython.final
cdef class Launch:
    cdef Computation computation
    #: For each input: its register, and its node's index.
    cdef vector[int] inputs, places
    #: The register of each result. Those of the stores, which come last, hold their targets already.
    cdef vector[int] outputs
    cdef list copiers, later_reads
    cdef vector[int] temporaries, reusable, views
    #: The positions of the inputs that the graph takes views of.
    cdef vector[int] viewed
    cdef int argument_count, operation_count
    cdef bint has_stores, may_reuse_argument, on_device
    #: Whether a launch of its own that only maps makes the stores.
    cdef bint stores_maps

    cdef Py_ssize_t run(self, list registers, bint reuses_arguments, bint* is_committed) except -1
    cdef int require_plain_targets(self, list targets, list registers) except -1
    cdef bint may_stay_indirect(self, list inputs, list targets) except -1
    cdef int copy_into(self, list targets, tuple values) except -1
    cdef int reusable_register(self, list registers, bint reuses_arguments) except -2
    cdef int require_known_layout(self, list registers, list inputs) except -1
