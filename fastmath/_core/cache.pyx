"""The one kind of bounded cache in memory."""

cimport cython

import functools


@cython.final
cdef class Cache:
    """Keeps the `count` values that were used last, and at most as many again. No value is None.

    Threads may share it without the GIL. Two may each make a value for one key, so either value must serve.
    """

    def __init__(self, Py_ssize_t count):
        self.count, self.recent, self.older = count, {}, {}

    cpdef object get(self, key):
        """The value, or None."""
        cdef dict recent, older
        with cython.critical_section(self):
            recent, older = self.recent, self.older
        found = recent.get(key)
        if found is None and (found := older.get(key)) is not None:
            self.put(key, found)
        return found

    cpdef object put(self, key, value):
        """Returns the value."""
        cdef dict recent, _dropped, new = {}
        with cython.critical_section(self):
            if len(self.recent) >= self.count:
                # Freeing a value may run any code, so that waits until the cache is whole again.
                _dropped, self.older, self.recent = self.older, self.recent, new
            recent = self.recent
        recent[key] = value
        return value

    def clear(self):
        cdef dict recent, older
        with cython.critical_section(self):
            recent, older = self.recent, self.older
        older.clear()
        recent.clear()

    def __len__(self):
        with cython.critical_section(self):
            return len(self.recent.keys() | self.older.keys())


def cached(Cache cache):
    """A decorator that keeps a function's results in the cache, by its positional arguments."""

    def decorate(function):
        @functools.wraps(function)
        def look_up(*arguments):
            found = cache.get(arguments)
            return cache.put(arguments, function(*arguments)) if found is None else found

        return look_up

    return decorate
