"""NumPy's floating-point errors, reported now or later, and the error that sends a call another way."""

cimport cython
cimport numpy as cnp
from cpython.contextvars cimport get_value_no_default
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


cpdef int report(str name, int errors, tuple error_state=(), int line=0) except -1:
    """Gives NumPy's error bits, under the error state in force with these changes. `line` is for `HeldWarnings`."""
    if errors and line and type(log := np.geterrcall()) is WarningLog:
        before, log.line = log.line, line
        report(name, errors, error_state)
        log.line = before
    elif errors and error_state:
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


def warn(str message, int line=0):
    """Gives a RuntimeWarning, at the line that called fastmath."""
    if type(log := np.geterrcall()) is WarningLog:
        return log.entries.append((line or log.line, message))
    frame, level = sys._getframe(), 1
    namespace = frame.f_globals
    while frame.f_back and is_ours(<PyObject*>namespace):
        frame, level = frame.f_back, level + 1
        namespace = frame.f_globals
    warnings.warn(message, RuntimeWarning, level)


def report_all(errors, tuple error_state=(), int line=0):
    for name, bit in errors:
        report(name, bit, error_state, line)


class ErrorLog(list):
    """The name of each function that raised an error inside `recording`, and NumPy's bit for that error."""

    def recording(self):
        return errstate(all="log", call=self)

    def write(self, message):
        error, _, name = message.removeprefix("Warning: ").strip().partition(" encountered in ")
        self.append((name, BITS[error]))


@cython.final
cdef class WarningLog:
    """What NumPy writes to while warnings are held. An entry is the `line` at that moment, and a message."""

    def __cinit__(self):
        self.entries = []

    def write(self, str message):
        self.entries.append((self.line, message.removeprefix("Warning: ").strip()))


@cython.final
cdef class HeldWarnings:
    """Between `hold_warnings` and `end`, each floating-point error that is not ignored goes to `log`."""

    def __init__(self, outer):
        modes, context = np.geterr(), contextvars.copy_context()
        self.log, self.outer = WarningLog(), outer
        self.modes, self.reports_underflow = frozenset(modes.values()), modes["under"] != "ignore"
        changes = {kind: "log" for kind, mode in modes.items() if mode != "ignore"}
        context.run(np.errstate(call=self.log, **changes).__enter__)
        self.inner = context[ERROR_STATE]

    cdef list end(self):
        """Returns the log's entries."""
        ERROR_STATE.reset(self.token)
        entries, self.log.entries, self.log.line, self.token = self.log.entries, [], 0, None
        spare[:] = self,
        return entries


#: An error state, and what `reported_errors` gives for it.
cdef tuple last_reported = (ERROR_STATE, 0)


cdef int reported_errors() except -2:
    """The bits of the errors that are not ignored. -1 if underflow is among them, or if one would call a function."""
    global last_reported
    cdef tuple found = last_reported
    state = get_value_no_default(ERROR_STATE)
    if found[0] is not state:
        modes = np.geterr()
        is_usual = modes["under"] == "ignore" and {*modes.values()} <= {"ignore", "warn", "raise"}
        found = last_reported = state, 15 & ~ignored_under([()]) if is_usual else -1
    return found[1]


#: One that is not in use. Making a new one takes as long as several of NumPy's calls do.
cdef list spare = []


cdef HeldWarnings hold_warnings():
    cdef HeldWarnings held
    outer = get_value_no_default(ERROR_STATE)
    try:
        held = spare.pop()
    except IndexError:
        held = None
    if held is None or held.outer is not outer:
        held = HeldWarnings(outer)
    held.token = ERROR_STATE.set(held.inner)
    return held
