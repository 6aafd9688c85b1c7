"""Keeps the rewriting out of the way of code that computes on numbers alone.

Rewritten code holds each guard as a constant, and uses it through unary operators, which are the cheapest calls:
``~guard`` says whether to take the rewritten branch, and ``-guard`` is the guard itself.
"""

cimport cython
from cpython.exc cimport PyErr_Restore
from cpython.ref cimport Py_XINCREF

import itertools
import os
import sys
import types

cdef extern from *:
    """
    #include <time.h>
    #if !defined(CLOCK_MONOTONIC_COARSE)
    #define CLOCK_MONOTONIC_COARSE CLOCK_MONOTONIC
    #endif
    // A tick of some milliseconds is fine enough, and much the cheaper to read.
    static double fastmath_seconds() {
      timespec now;
      clock_gettime(CLOCK_MONOTONIC_COARSE, &now);
      return now.tv_sec + 1e-9 * now.tv_nsec;
    }
    """
    double fastmath_seconds() noexcept

cdef enum:
    #: How many looks in a row must find no array, before a guard sleeps.
    PATIENCE = 8
    PATIENCE_OF_A_LOOP = 256
    SKIPS_BETWEEN_CLOCKS = 16

cdef double SECONDS_OF_SLEEP = 0.001
cdef str PACKAGE = os.path.dirname(os.path.dirname(__file__)) + os.sep
#: These give nothing when they are asked again after their end.
cdef tuple STAY_EXHAUSTED = (*[type(iter(x)) for x in (range(0), [], ())], types.GeneratorType)

#: How often any site has met an array. Threads may lose a count, which only a guard's timing depends on.
cdef size_t sightings = 0


cdef void note_arrays() noexcept:
    global sightings
    sightings += 1


cdef PyObject* raise_as_callers(error) noexcept:
    """Sets the exception without fastmath's frames, for an entry that Python calls directly to return."""
    traceback = error.__traceback__
    while traceback is not None and is_ours(traceback.tb_frame.f_code.co_filename):
        traceback = traceback.tb_next
    error.__traceback__ = traceback
    cdef PyObject* kept = <PyObject*>NULL if traceback is None else <PyObject*>traceback
    kind = type(error)
    Py_XINCREF(<PyObject*>kind)
    Py_XINCREF(<PyObject*>error)
    Py_XINCREF(kept)
    PyErr_Restore(<PyObject*>kind, <PyObject*>error, kept)
    return NULL


cdef bint is_ours(str path) noexcept:
    return path.startswith(PACKAGE) or (path.startswith("fastmath/") and path.endswith(".pyx"))


cdef class Guard(Function):
    """It sleeps once it has met no array for a while, and then looks again every few milliseconds."""

    def __cinit__(self):
        self.patience = PATIENCE

    def __neg__(self):
        return self

    def __invert__(self):
        if self.is_undecided:
            self.decide()
        if self.misses >= self.patience:
            self.skipped += 1
            if self.skipped % SKIPS_BETWEEN_CLOCKS or fastmath_seconds() < self.last_look + SECONDS_OF_SLEEP:
                return False
        self.sightings_before, self.is_undecided = sightings, True
        return True

    cdef void decide(self) noexcept:
        """By whether any site has met an array since this look began."""
        self.misses = 0 if sightings != self.sightings_before else min(self.misses + 1, self.patience)
        self.is_undecided = False
        if self.misses == self.patience:
            self.last_look = fastmath_seconds()


@cython.final
cdef class WhileGuard(Guard):
    """It is asked at each turn. The plain copy of the loop takes over when it sleeps."""

    def __cinit__(self):
        self.patience = PATIENCE_OF_A_LOOP

    def __reduce__(self):
        return WhileGuard, ()


cdef PyObject* watch(ForGuard guard, PyObject** arguments, size_t count, PyObject* names) noexcept:
    try:
        items = iter(<object>arguments[0])
        result = itertools.chain.from_iterable(Turns(guard, items))
        Py_XINCREF(<PyObject*>result)
        return <PyObject*>result
    except BaseException as caught:
        error = caught
    return raise_as_callers(error)


@cython.final
cdef class ForGuard(Guard):
    """``guard(items)`` gives the turns of the rewritten loop, and ``+guard`` those left for the plain one."""

    #: By frame.
    cdef dict left

    def __cinit__(self):
        self.left = {}
        self.take_vectorcalls(<void*>watch, False)

    def __pos__(self):
        return self.left.pop(id(sys._getframe()), ()) if self.left else ()

    def __reduce__(self):
        return ForGuard, ()


@cython.final
cdef class Turns:
    """The first few items of a loop, and then the rest if those met an array. It never runs the user's code itself."""

    cdef ForGuard guard
    cdef object items
    cdef size_t sightings_before
    cdef int given

    def __init__(self, ForGuard guard, items):
        self.guard, self.sightings_before = guard, sightings
        self.items = items if type(items) in STAY_EXHAUSTED else itertools.chain(NoSecondIter(items))

    def __iter__(self):
        return self

    def __next__(self):
        self.given += 1
        if self.given == 1:
            return itertools.islice(self.items, PATIENCE_OF_A_LOOP)
        if self.given == 2:
            self.guard.decide()
            if sightings != self.sightings_before:
                return self.items
            self.guard.left[id(sys._getframe())] = self.items
        raise StopIteration


@cython.final
cdef class NoSecondIter:
    """A `for` statement calls `__iter__` only once, and an iterator need not have one."""

    cdef object items

    def __init__(self, items):
        self.items = items

    def __iter__(self):
        return self.items
