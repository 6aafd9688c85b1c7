from libcpp cimport bool as cpp_bool

from fastmath._core.settings cimport current
from fastmath._executor.fastmath_core cimport Work, limit_within, share_work


cdef extern from "_functions/heavy/threads.hpp" namespace "fastmath":
    cdef struct Threads:
        void (*run_in_parallel)(int, Work, void*, cpp_bool) noexcept nogil
        int limit


cdef inline Threads threads_within(int limit) noexcept nogil:
    return Threads(share_work, limit_within(limit))


cdef inline Threads threads_at_hand() except *:
    return threads_within(current().thread_limit)
