"""Keeps the sites out of the way of code that meets no large array. Either branch of a guard gives the same bits.

Rewritten code holds each guard as a constant, and uses it through unary operators, which are the cheapest calls:
``~guard`` says whether to take the rewritten branch.
"""

cimport cython
from cpython.ref cimport Py_XINCREF, PyObject

from fastmath._accelerate.written cimport raise_as_callers

import itertools
import sys
import types

cdef enum:
    #: How many looks in a row must find no large array, before a guard sleeps.
    PATIENCE = 8
    PATIENCE_OF_A_LOOP = 256
    SKIPS_BETWEEN_CLOCKS = 16

cdef double SECONDS_OF_SLEEP = 0.001
#: These give nothing when they are asked again after their end.
cdef tuple STAY_EXHAUSTED = (*[type(iter(x)) for x in (range(0), [], ())], types.GeneratorType)
cdef tuple WAYS = (None, "written", "tiles")

#: How often any site has met a large array. Threads may lose a count, which only a guard's timing depends on.
cdef size_t sightings = 0
cdef Way way = BY_SIZE
cdef object observer = None


def force(name):
    """For tests: "written" tries no site, and "tiles" tries each, always and at any size. Returns the way before."""
    global way
    earlier, way = WAYS[way], <Way><int>WAYS.index(name)
    return earlier


def observe(function):
    """Has the function told what each site and each call of ours did. Returns the one before."""
    global observer
    earlier, observer = observer, function
    return earlier


cdef void note_large_arrays() noexcept:
    global sightings
    sightings += 1


cdef Way forced_way() noexcept:
    return way


cdef int note_outcome(str outcome, int last_line, detail) except -1:
    if observer is not None:
        observer(outcome, last_line, detail)
    return 0


cdef class Guard:
    """It sleeps once it has met no large array for a while, and then looks again every few milliseconds."""

    def __cinit__(self):
        self.patience = PATIENCE

    def __invert__(self):
        if way != BY_SIZE:
            return way == TILES
        if self.is_undecided:
            self.decide()
        if self.misses >= self.patience:
            self.skipped += 1
            if self.skipped % SKIPS_BETWEEN_CLOCKS or seconds_now() < self.last_look + SECONDS_OF_SLEEP:
                return False
        self.sightings_before, self.is_undecided = sightings, True
        return True

    cdef void decide(self) noexcept:
        """By whether any site has met a large array since this look began."""
        self.misses = 0 if sightings != self.sightings_before else min(self.misses + 1, self.patience)
        self.is_undecided = False
        if self.misses == self.patience:
            self.last_look = seconds_now()


@cython.final
cdef class WhileGuard(Guard):
    """It is asked at each turn. The plain copy of the loop takes over when it sleeps."""

    def __cinit__(self):
        self.patience = PATIENCE_OF_A_LOOP

    def __reduce__(self):
        return WhileGuard, ()


cdef PyObject* watch(ForGuard guard, PyObject* iterable) noexcept:
    try:
        items = iter(<object>iterable)
        result = itertools.chain.from_iterable(Turns(guard, items))
        Py_XINCREF(<PyObject*>result)
        return <PyObject*>result
    except BaseException as caught:
        error = caught
    return raise_as_callers(error)


cdef PyMethodDef WATCH = PyMethodDef("watch", <PyCFunction>watch, METH_O, NULL)


@cython.final
cdef class ForGuard(Guard):
    """``(-guard)(items)`` gives the turns of the rewritten loop, and ``+guard`` those left for the plain one."""

    #: By frame.
    cdef dict left

    def __cinit__(self):
        self.left = {}

    def __neg__(self):
        return PyCFunction_New(&WATCH, self)

    def __pos__(self):
        return self.left.pop(id(sys._getframe()), ()) if self.left else ()

    def __reduce__(self):
        return ForGuard, ()


@cython.final
cdef class Turns:
    """The first few items of a loop, and then the rest if those met a large array. It runs no code of the user's."""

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
            if sightings != self.sightings_before or way == TILES:
                self.guard.left.pop(id(sys._getframe()), None)  # an interrupted frame may have had this id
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
