cdef enum Way:
    BY_SIZE
    WRITTEN
    TILES


cdef class Guard:
    cdef int misses, patience
    cdef unsigned skipped
    cdef size_t sightings_before
    cdef bint is_undecided
    cdef double last_look

    cdef void decide(self) noexcept


cdef extern from *:
    """
    #include <time.h>
    #if !defined(CLOCK_MONOTONIC_COARSE)
    #define CLOCK_MONOTONIC_COARSE CLOCK_MONOTONIC
    #endif
    // A tick of some milliseconds is fine enough, and much the cheaper to read.
    [[maybe_unused]] static double fastmath_seconds() {
      timespec now;
      clock_gettime(CLOCK_MONOTONIC_COARSE, &now);
      return now.tv_sec + 1e-9 * now.tv_nsec;
    }
    """
    double seconds_now "fastmath_seconds"() noexcept

cdef extern from "Python.h":
    enum:
        METH_O
        METH_FASTCALL

    ctypedef void* PyCFunction

    ctypedef struct PyMethodDef:
        const char* ml_name
        PyCFunction ml_meth
        int ml_flags
        const char* ml_doc

    # A built-in function adds no frame to a traceback, as a method of Cython's would.
    object PyCFunction_New(PyMethodDef*, object)


cdef void note_large_arrays() noexcept
cdef Way forced_way() noexcept
cdef int note_outcome(str outcome, int last_line, detail) except -1
