"""A region as rewritten code holds it. It needs no NumPy: `attempts.pyx` does the work, once that is imported."""

cimport cython
from cpython.ref cimport Py_XINCREF, PyObject

from fastmath._accelerate.written cimport raise_as_callers

cdef extern from "Python.h":
    """
    // Cython's own slot would add a frame to every traceback.
    static void fastmath_set_subscript(PyObject* type, void* slot) {
      ((PyTypeObject*)type)->tp_as_mapping->mp_subscript = (binaryfunc)slot;
    }
    """
    void fastmath_set_subscript(object, void*)
    void* PyEval_GetFrame()

cdef Attempt attempt = NULL


cdef void serve_regions(Attempt function) noexcept:
    global attempt
    attempt = function


cdef inline object run(Region region, tuple arguments):
    result = None if attempt == NULL else attempt(region, arguments)
    return result if region.held is None else hold(region, result, arguments)


cdef PyObject* enter(Region region, tuple arguments) noexcept:
    try:
        result = run(region, arguments)
        Py_XINCREF(<PyObject*>result)
        return <PyObject*>result
    except BaseException as caught:
        error = caught
    return raise_as_callers(error)


@cython.final
cdef class Region(Counter):
    """``region[*arguments]`` gives a tuple of its results, or None if it has done nothing.

    It is a subscript because Python runs signal handlers after a call. One could then see a region's stores made and
    its variables not yet assigned.

    If Python has computed some of the arguments, the code as written must not compute them again. The subscript then
    gives a `Holding`, and while that lives, ``+region`` gives first that tuple or None, and then each such argument.
    """

    def __init__(self, bytes block, tuple computed):
        self.block, self.computed, self.held = block, computed, {} if computed else None

    def __getitem__(self, tuple arguments):
        return run(self, arguments)

    def __pos__(self):
        return (<list>self.held[<size_t>PyEval_GetFrame()]).pop()

    def __reduce__(self):
        return Region, (self.block, self.computed)

    cdef void wake(self) noexcept:
        self.is_due = True


fastmath_set_subscript(Region, <void*>enter)


@cython.final
@cython.no_gc_clear
@cython.freelist(8)
cdef class Holding:
    """What a region holds for one frame. It lies on the interpreter's stack, so an exception frees that."""

    cdef dict held
    cdef object frame

    def __dealloc__(self):
        if self.held is not None:
            self.held.pop(self.frame, None)


cdef Holding hold(Region region, result, tuple arguments):
    cdef Holding holding = Holding.__new__(Holding)
    cdef list values = []
    if result is None:
        values = [arguments[<Py_ssize_t>position] for position in reversed(region.computed)]
    values.append(result)
    holding.frame = <size_t>PyEval_GetFrame()
    holding.held = region.held
    region.held[holding.frame] = values
    return holding
