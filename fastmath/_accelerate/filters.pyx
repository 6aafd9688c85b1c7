"""The filters of `warnings`, read and added to without disturbing other threads, as `catch_warnings` would.

It is Cython so that no signal's handler can run within it, and leave a filter in force.
"""

from cpython.pythread cimport PyThread_get_thread_ident

import warnings

#: With context-aware warnings, `warnings.filters` does not show those of a `catch_warnings`.
cdef object get_filters = getattr(warnings, "_get_filters", None)


cpdef filters_in_force():
    return warnings.filters if get_filters is None else get_filters()


cdef class ThreadFilter:
    """In its block, this action is taken on each warning of this thread. In the filters it stands for a pattern."""

    cdef str action
    cdef object filters, entry
    cdef size_t thread

    def __init__(self, str action):
        self.action = action

    def match(self, message):
        return self.entry is not None and <size_t>PyThread_get_thread_ident() == self.thread

    def __enter__(self):
        self.filters, self.thread = filters_in_force(), PyThread_get_thread_ident()
        self.entry = self.action, self, Warning, None, 0
        self.filters.insert(0, self.entry)
        return self

    def __exit__(self, *exception):
        entry, self.entry = self.entry, None  # another thread may have copied the filters
        if entry in self.filters:
            self.filters.remove(entry)


def compiling_quietly():
    """For source that Python has compiled already, and whose warnings it gave then."""
    return ThreadFilter("ignore")
