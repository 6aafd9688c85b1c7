from cpython.ref cimport PyObject

from fastmath._accelerate.guards cimport Guard


cdef class Site(Guard):
    cdef object recipe, entry
    #: What `attempts.pyx` keeps of it.
    cdef object evaluator
    #: By frame: what is still to be taken, last first.
    cdef dict held

ctypedef object (*Attempt)(Site, PyObject**)


cdef void serve_sites(Attempt) noexcept
