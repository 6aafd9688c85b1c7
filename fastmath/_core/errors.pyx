"""NumPy's floating-point errors, reported now or later, and the error that sends a call another way."""

cimport numpy as cnp
from cpython.ref cimport PyObject

import contextvars
import sys
import warnings

from fastmath._core.own_numpy import np

cnp.import_array()
cnp.import_ufunc()

cdef extern from "numpy/ufuncobject.h":
    int PyUFunc_GiveFloatingpointErrors(const char* name, int errors) except -1

cdef extern from "Python.h":
    PyObject* PyEval_GetGlobals()

cdef dict BITS = {"divide by zero": 1, "overflow": 2, "underflow": 4, "invalid value": 8}
cdef tuple BITS_OF_MODES = (("divide", 1), ("over", 2), ("under", 4), ("invalid", 8))


cdef object variable_of_error_state():
    context = contextvars.Context()
    context.run(np.errstate(all="raise").__enter__)
    (variable,) = context
    return variable


cdef object ERROR_STATE = variable_of_error_state()


cdef class errstate:
    """`np.errstate`, which is written in Python. A signal's handler can raise within that, and leave it in force."""

    cdef object numpys, token

    def __init__(self, **changes):
        self.numpys = np.errstate(**changes)

    def __enter__(self):
        context = contextvars.copy_context()
        context.run(self.numpys.__enter__)
        self.token = ERROR_STATE.set(context[ERROR_STATE])

    def __exit__(self, *exception):
        ERROR_STATE.reset(self.token)


class Unsupported(Exception):
    """No backend has a loop for a node of a graph, or a body cannot be made into one."""


cpdef int report(str name, int errors, tuple error_state=()) except -1:
    """NumPy's error bits, under the error state in force with these changes."""
    if errors and error_state:
        with errstate(**dict(error_state)):
            report(name, errors)
    elif errors and is_ours(PyEval_GetGlobals()):
        # NumPy would warn at our own line.
        modes = np.geterr()
        warned = errors & sum([bit for mode, bit in BITS_OF_MODES if modes[mode] == "warn"])
        for words, bit in BITS.items() if warned else ():
            if warned & bit:
                warn(f"{words} encountered in {name}")
            elif errors & bit:
                PyUFunc_GiveFloatingpointErrors(name.encode(), bit)
        if not warned:
            PyUFunc_GiveFloatingpointErrors(name.encode(), errors)
    elif errors:
        PyUFunc_GiveFloatingpointErrors(name.encode(), errors)
    return 0


cdef bint is_ours(PyObject* namespace) except -1:
    return namespace != NULL and str((<object>namespace).get("__name__")).startswith("fastmath._")


def ignored_under(error_states):
    """The bits of the errors that are ignored under each of these changes to the error state in force."""
    modes = np.geterr()
    ignored = 15
    for changes in error_states:
        changed = modes | dict(changes) if changes else modes
        ignored &= sum([bit for mode, bit in BITS_OF_MODES if changed[mode] == "ignore"])
    return ignored


def warn(str message):
    """A RuntimeWarning, at the line that called fastmath."""
    if isinstance(log := np.geterrcall(), WarningLog):
        return log.messages.append(message)
    frame, level = sys._getframe(), 1
    namespace = frame.f_globals
    while frame.f_back and is_ours(<PyObject*>namespace):
        frame, level = frame.f_back, level + 1
        namespace = frame.f_globals
    warnings.warn(message, RuntimeWarning, level)


def report_all(errors, tuple error_state=()):
    for name, bit in errors:
        report(name, bit, error_state)


class ErrorLog(list):
    """The name of each function that raised an error inside `recording`, and NumPy's bit for that error."""

    def recording(self):
        return errstate(all="log", call=self)

    def write(self, message):
        error, _, name = message.removeprefix("Warning: ").strip().partition(" encountered in ")
        self.append((name, BITS[error]))


class WarningLog(ErrorLog):
    """Holds back every warning of ours that would be given inside `recording`, those of `warn` too."""

    def __init__(self, dict modes):
        """`modes` are those of `np.geterr`."""
        self.messages, self.modes = [], modes

    def recording(self):
        return errstate(call=self, **{kind: "log" for kind, mode in self.modes.items() if mode != "ignore"})

    def release(self):
        report_all(self)
        for message in self.messages:
            warn(message)
