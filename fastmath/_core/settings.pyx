"""The options in force, in a form that costs a call a few nanoseconds to read."""

cimport cython
from cpython.contextvars cimport get_value_no_default
from libcpp.atomic cimport atomic

import contextlib
import itertools
from contextvars import ContextVar

from fastmath._core.options import SCOPED

ctypedef void* Address

cdef dict interned = {}
cdef object plan_keys = itertools.count()
cdef dict NOT_FOR_PLANS = {name: option.default for name, option in SCOPED.items() if not option.changes_plans}


@cython.final
cdef class Settings:
    """A value for each option, as an attribute. Equal settings are one object, which never changes and is never freed.

    A call reads them once, and makes its plan from the `for_plans` that it keeps the plan under. So another thread's
    change of the options cannot put a plan under the wrong key. `thread_limit` is 0 for the process's.
    """

    def __getattr__(self, name):
        if name not in SCOPED:
            raise AttributeError(f"there is no option {name!r}")
        return self.values[name]

    def as_dict(self):
        return self.values.copy()

    cpdef Settings changed(self, dict named):
        return settings_of(self.values | named)


cdef Settings settings_of(dict values):
    cdef tuple key = tuple(values.values())
    cdef Settings made = interned.get(key)
    if made is not None:
        return made
    made = Settings()
    made.values, made.thread_limit = values, values["threads"] or 0
    made.for_plans = made if values | NOT_FOR_PLANS == values else settings_of(values | NOT_FOR_PLANS)
    made.plan_key = next(plan_keys) if made.for_plans is made else made.for_plans.plan_key
    return interned.setdefault(key, made)


DEFAULTS = settings_of({name: option.default for name, option in SCOPED.items()})

cdef atomic[Address] of_process
of_process.store(<void*>DEFAULTS)


@cython.final
cdef class Block:
    """What the enclosing `scope`s name. The rest follows the process's options, even as they change."""

    cdef Block outer
    cdef dict named
    cdef dict by_process_settings


cdef object innermost = ContextVar("fastmath.options")


cpdef Settings current():
    cdef Block block = <Block>get_value_no_default(innermost)
    cdef Settings process = <Settings>of_process.load()
    if block is None:
        return process
    found = block.by_process_settings.get(process)
    if found is None:
        found = block.by_process_settings[process] = process.changed(block.named)
    return <Settings>found


def set_for_process(dict named):
    cdef void* before = of_process.load()
    while True:
        after = (<Settings>before).changed(named)
        if of_process.compare_exchange_strong(before, <void*>after):
            return


class scope(contextlib.ContextDecorator):
    """Options for this thread or task. It holds no state, so it can be entered again, even by several at once."""

    def __init__(self, dict named):
        self._named = named

    def __enter__(self):
        cdef Block outer = <Block>get_value_no_default(innermost), block = Block()
        block.named = self._named if outer is None else outer.named | self._named
        block.outer, block.by_process_settings = outer, {}
        innermost.set(block)

    def __exit__(self, *exception):
        cdef Block block = <Block>get_value_no_default(innermost)
        if block is None:
            raise RuntimeError("an `options` block must end in the thread or task in which it began")
        innermost.set(block.outer)
