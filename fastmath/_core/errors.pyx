"""NumPy's floating-point errors, reported now or later, and the error that sends a call another way."""

cimport numpy as cnp

import sys
import warnings

import numpy as np

cnp.import_array()
cnp.import_ufunc()

cdef extern from "numpy/ufuncobject.h":
    int PyUFunc_GiveFloatingpointErrors(const char* name, int errors) except -1

cdef dict BITS = {"divide by zero": 1, "overflow": 2, "underflow": 4, "invalid value": 8}
cdef tuple BITS_OF_MODES = (("divide", 1), ("over", 2), ("under", 4), ("invalid", 8))


class Unsupported(Exception):
    """No backend has a loop for a node of a graph, or a body cannot be made into one."""


cpdef int report(str name, int errors, tuple error_state=()) except -1:
    """NumPy's error bits, under the error state in force with these changes."""
    if errors and error_state:
        with np.errstate(**dict(error_state)):
            PyUFunc_GiveFloatingpointErrors(name.encode(), errors)
    elif errors:
        PyUFunc_GiveFloatingpointErrors(name.encode(), errors)
    return 0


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
    frame, level = sys._getframe(), 1
    while frame.f_back and frame.f_globals.get("__name__", "").startswith("fastmath._"):
        frame, level = frame.f_back, level + 1
    warnings.warn(message, RuntimeWarning, level)


def report_all(errors):
    for name, bit in errors:
        report(name, bit)


class ErrorLog(list):
    """The name of each function that raised an error inside `recording`, and NumPy's bit for that error."""

    def recording(self):
        return np.errstate(all="log", call=self)

    def write(self, message):
        error, _, name = message.removeprefix("Warning: ").strip().partition(" encountered in ")
        self.append((name, BITS[error]))
