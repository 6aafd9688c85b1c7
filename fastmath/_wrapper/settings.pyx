"""The options in force, in a form that costs a call a few nanoseconds to read."""

from contextvars import ContextVar

from cpython.contextvars cimport get_value_no_default

cdef dict plan_keys = {}


cdef class Settings:
    """Immutable. `threads` is 0 for the process's limit."""

    def __init__(self, backend="auto", isa=None, default_float="float64", threads=0, explaining=False):
        self.backend = backend
        self.isa = isa
        self.default_float = default_float
        self.threads = threads
        self.explaining = explaining
        self.plan_key = plan_keys.setdefault((backend, isa, default_float), len(plan_keys))


cdef class Scope:
    """What the enclosing `options` blocks name. The rest follows the process's options, even as they change."""

    cdef Scope outer
    cdef dict named
    cdef dict built_on
    cdef Settings settings


cdef dict process_options = {}
cdef Settings process_settings = Settings()
cdef object scope_variable = ContextVar("fastmath.options")


cpdef Settings current():
    cdef Scope scope = <Scope>get_value_no_default(scope_variable)
    if scope is None:
        return process_settings
    if scope.built_on is not process_options:
        scope.settings = Settings(**(process_options | scope.named))
        scope.built_on = process_options
    return scope.settings


def set_for_process(dict named):
    global process_options, process_settings
    process_settings = Settings(**(process_options | named))
    process_options = process_options | named


def enter(dict named):
    """Begins a scope in this thread or task."""
    cdef Scope outer = <Scope>get_value_no_default(scope_variable), scope = Scope()
    scope.named = named if outer is None else outer.named | named
    scope.outer = outer
    scope_variable.set(scope)


def leave():
    """Ends the innermost scope of this thread or task."""
    cdef Scope scope = <Scope>get_value_no_default(scope_variable)
    if scope is None:
        raise RuntimeError("an `options` block must end in the thread or task in which it began")
    scope_variable.set(scope.outer)
