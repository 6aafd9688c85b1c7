"""A site as rewritten code holds it. It needs no NumPy: `attempts.pyx` does the work, once that is imported."""

cimport cython
from cpython.ref cimport Py_XINCREF
from libc.math cimport INFINITY

from fastmath._accelerate.guards cimport METH_FASTCALL, PyCFunction, PyCFunction_New, PyMethodDef
from fastmath._accelerate.written cimport raise_as_callers

from fastmath._accelerate.guards import force, observe  # no-cython-lint

cdef extern from "Python.h":
    void* PyEval_GetFrame()

cdef Attempt attempt = NULL


cdef void serve_sites(Attempt function) noexcept:
    global attempt
    attempt = function


cdef PyObject* enter(Site site, PyObject** arguments, Py_ssize_t count) noexcept:
    try:
        result = None if attempt == NULL else attempt(site, arguments)
        if site.held is not None:
            result = hold(site, result, arguments)
        Py_XINCREF(<PyObject*>result)
        return <PyObject*>result
    except BaseException as caught:
        error = caught
    return raise_as_callers(error)


cdef PyMethodDef ENTER = PyMethodDef("site", <PyCFunction>enter, METH_FASTCALL, NULL)


@cython.final
cdef class Site(Guard):
    """``(-site)(*arguments)`` gives a tuple of its results, or None if it has done nothing.

    If Python has computed some of the arguments, the code as written must not compute them again. The call then gives a
    `Holding`, and while that lives, ``+site`` gives first that tuple or None, and then each such argument.
    """

    def __init__(self, recipe):
        self.recipe, self.held = recipe, {} if recipe.computed else None
        if not recipe.first_line:  # it never wakes, so its code runs as written
            self.patience, self.last_look = 0, INFINITY
        self.entry = PyCFunction_New(&ENTER, self)

    def __neg__(self):
        return self.entry

    def __pos__(self):
        return (<list>self.held[<size_t>PyEval_GetFrame()]).pop()

    def __reduce__(self):
        return Site, (self.recipe,)


@cython.final
@cython.no_gc_clear
@cython.freelist(8)
cdef class Holding:
    """It lies on the interpreter's stack, so an exception frees what it holds."""

    cdef dict held
    cdef object frame

    def __dealloc__(self):
        if self.held is not None:
            self.held.pop(self.frame, None)


cdef Holding hold(Site site, result, PyObject** arguments):
    cdef Holding holding = Holding.__new__(Holding)
    cdef list values = []
    if result is None:
        values = [<object>arguments[<Py_ssize_t>position] for position in reversed(site.recipe.computed)]
    values.append(result)
    holding.frame = <size_t>PyEval_GetFrame()
    holding.held = site.held
    site.held[holding.frame] = values
    return holding
