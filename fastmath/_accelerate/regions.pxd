from fastmath._accelerate.counters cimport Counter


cdef class Region(Counter):
    #: A marshalled `Block`. Most regions never meet a large array, and some are never reached.
    cdef bytes block
    #: The positions of the arguments that Python has computed, and so must not compute again.
    cdef tuple computed
    #: What `attempts.pyx` keeps of it.
    cdef object history
    #: Whether its counter has just ended a rest.
    cdef bint is_due
    #: By frame: what is still to be taken, last first.
    cdef dict held

ctypedef object (*Attempt)(Region, tuple)


cdef void serve_regions(Attempt) noexcept
