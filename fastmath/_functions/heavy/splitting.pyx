"""The first step of a sort of one long row."""

from libc.stddef cimport ptrdiff_t
from libc.stdint cimport int32_t, int64_t, uint32_t, uint64_t

from fastmath._functions.heavy.threads cimport Threads, threads_at_hand


cdef extern from "_functions/heavy/splitting.hpp" nogil:
    ptrdiff_t split_row "fastmath::splitting::split"[T](const Threads&, const T*, ptrdiff_t, T, T*)

ctypedef fused Word:
    float
    double
    int32_t
    int64_t
    uint32_t
    uint64_t


def split(const Word[::1] row, pivot, Word[::1] result):
    """As `splitting.hpp` describes."""
    cdef Threads threads = threads_at_hand()
    cdef Word border = pivot
    cdef ptrdiff_t below
    with nogil:
        below = split_row(threads, <Word*>&row[0], row.shape[0], border, &result[0])
    return below
