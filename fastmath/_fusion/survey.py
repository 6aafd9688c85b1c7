"""Follows what a function reads, to find whether it may be traced, and for how long a trace holds."""

from __future__ import annotations

import enum
import functools
import inspect
import math
import numbers
import types
import weakref
from collections.abc import Iterable, Sequence
from typing import Any, NamedTuple

from .._core.dtypes import is_device_array
from .._core.interruptions import reraise_interruption
from .._core.layouts import may_overlap
from .._core.originals import original_of
from .._core.own_numpy import np
from .._core.tasks import Function
from .._ops.identities import numpys_ufunc_for
from . import scipy_ufuncs
from .reads import (
    HARMLESS_ATTRIBUTES,
    Access,
    Read,
    arguments_before_out,
    is_field,
    is_trusted_decorator,
    summary_of,
    trust_in,
)

#: A name that a dictionary does not hold.
MISSING: Any = object()
_STOP: Any = object()
_PRINT, _SCIPY = print, scipy_ufuncs.ErrorState()
#: From Python 3.15, what a dictionary of globals holds for a name until its first use.
_LAZY_IMPORT = getattr(types, "LazyImportType", None)

_IMMUTABLE = (bool, int, float, complex, str, bytes, type(None), type(Ellipsis), range, slice)
_CONTAINERS = (list, dict, set, frozenset)
_PLAIN_BASES = (object, tuple, types.SimpleNamespace)
_PLAIN_LOOK_UPS: tuple[Any, ...] = tuple(base.__getattribute__ for base in (*_PLAIN_BASES, type))
#: Special methods that take no part in computing with an object that exists.
_HOUSEKEEPING = frozenset(
    f"__{name}__"
    for name in """init new post_init init_subclass class_getitem repr str eq hash setattr delattr getnewargs getstate
    setstate reduce reduce_ex copy deepcopy replace del annotate_func doc""".split()  # noqa: SIM905
)


class Check(NamedTuple):
    """Holds while the steps lead from the root to `found`. It keeps alive nothing that they pass through."""

    root: Any
    #: For each, whether it is an attribute, its key, and the type of what it is taken from.
    steps: tuple[tuple[bool, Any, type], ...]
    found: Any


def is_immutable(x: object) -> bool:
    if type(x) is tuple:
        return all(map(is_immutable, x))
    if isinstance(x, type):
        return issubclass(x, np.generic) or x in _IMMUTABLE
    if isinstance(x, enum.Enum):
        return is_immutable(x.value) and not any(callable(y) for y in _own_attributes(type(x)))
    return type(x) in _IMMUTABLE or isinstance(x, (np.number, np.bool_, np.dtype))


def _own_attributes(kind: type) -> Iterable[Any]:
    return (x for name, x in vars(kind).items() if not name.startswith("_") or isinstance(x, property))


def _is_array(x: object) -> bool:
    return type(x) is np.ndarray or is_device_array(x)


def _label(x: Any) -> str:
    is_named = isinstance(x, (type, np.ufunc, type(np.sum))) or inspect.isroutine(x)
    return getattr(x, "__name__", "a function") if is_named else f"a {type(x).__name__}"


class Survey:
    """What a function, given these arguments, can reach. `values` are those of them that get no tracer."""

    def __init__(self, function: Any, values: Sequence[Any] = ()) -> None:
        #: While these hold, what the function reads by name is what it is now.
        self.checks: list[Check] = []
        #: Whether it holds something whose changes no check sees, so that it must be traced at every call.
        self.holds_mutable = False
        #: Why it must not be traced at all.
        self.obstacle: str | None = None
        #: The parameters whose type or identity it asks for. None stands for a value that has no such name.
        self.inspected: set[str | None] = set()
        self.compares_identity = self.names_ndarray = self._scipy_reports_errors = False
        self._writes_arrays = self._writes_containers = False

        self._arrays: weakref.WeakValueDictionary[int, Any] = weakref.WeakValueDictionary()
        self._seen: dict[int, Any] = {}
        self._attributes: dict[str, float] = {}
        self._held: list[Any] = []
        self._body = function
        for x in (function, *values):
            self._value(x)
        self._look_into_held()
        if self._writes_arrays and self._arrays:
            self._object_to("it may change an array from outside: pass that in as an argument")
        if self._writes_containers and any(type(x) in _CONTAINERS for x in self._held):
            self._object_to("it may change a list, a dictionary or a set from outside")
        self.reads_dtype = "dtype" in self._attributes
        if "__class__" in self._attributes:
            self.inspected.add(None)
        del self._seen, self._held  # so that a kept survey keeps nothing alive

    @property
    def arrays(self) -> list[Any]:
        """Those that it holds."""
        return list(self._arrays.values())

    @property
    def hazard(self) -> str | None:
        """Why tracers may not give what the real arguments would."""
        if self.inspected:
            return "it calls type() or id(), which would tell a tracer from the real value"
        if self._scipy_reports_errors:
            return "scipy.special.errstate asks for errors that only SciPy's own functions report"
        return "it uses `is` on what may be an array or a number" if self.compares_identity else None

    def holds(self, x: Any) -> bool:
        return id(x) in self._arrays or any(may_overlap(x, held) for held in self.arrays)

    def _object_to(self, what: str) -> None:
        self.obstacle = self.obstacle or what

    def _note_writing(self, writes: bool) -> None:
        self._writes_arrays |= writes
        self._writes_containers |= writes

    def _check(self, root: Any, steps: Iterable[tuple[bool, Any, type]], found: Any) -> Any:
        self.checks.append(Check(root, tuple(steps), found))
        return found

    def _own(self, function: Any, name: str) -> Any:
        return self._check(function, [(True, name, type(function))], getattr(function, name))

    def _value(self, x: Any, argument_count: float = math.inf) -> None:
        """Something that the body may use in any way."""
        if is_immutable(x):
            return
        if trust := trust_in(x):
            self._note_writing(trust == "writes")
            self._writes_arrays |= argument_count > arguments_before_out(x)
            self.names_ndarray |= x is np.ndarray
            if scipy_ufuncs.is_ours_too(x) and id(_SCIPY) not in self._seen:
                self._seen[id(_SCIPY)] = _SCIPY
                self._scipy_reports_errors = self._own(_SCIPY, "reports_errors")
        elif x is _PRINT:
            self._object_to("it prints")
        elif type(x) is _LAZY_IMPORT:
            self._object_to("it uses a lazy import that has not been made yet")
        elif x is type or x is id:
            self.inspected.add(None)
        elif id(x) not in self._seen:
            self._seen[id(x)] = x
            self._parts(x)

    def _parts(self, x: Any) -> None:
        parts: Iterable[Any] = ()
        if type(x) is types.FunctionType and hasattr(x, "__wrapped__") and is_trusted_decorator(x):
            parts = [x.__wrapped__]
        elif type(x) is types.FunctionType:
            self._function(x)
        elif isinstance(x, Function) and x._is_fused:
            parts = [x._function]  # type: ignore[attr-defined]
        elif type(x) is types.MethodType:
            parts = x.__func__, x.__self__
        elif type(x).__module__.startswith("numpy.random") or isinstance(x, Function):
            self._object_to(f"it uses {_label(x)}, which fuse does not know to be safe")
        elif type(x) is functools.partial:
            parts = x.func, *x.args, x.keywords
        elif type(x) is tuple:
            parts = x
        elif _is_array(x) and x.dtype != object:
            self._arrays[id(x)] = x
            self._hold(x)
        elif type(x) in _CONTAINERS:
            parts = (*x, *x.values()) if type(x) is dict else tuple(x)
            self._hold(x)
        elif isinstance(x, types.ModuleType):
            self._hold(x)
        elif isinstance(x, type) or hasattr(type(x), "__array__"):
            self.names_ndarray |= isinstance(x, type) and issubclass(x, np.ndarray)
            self._object_to(f"it uses {_label(x)}, which fuse does not know to be safe")
        else:
            parts = self._special_methods(x)
            self._hold(x)
        for part in parts:
            self._value(part)

    def _hold(self, x: Any) -> None:
        self.holds_mutable = True
        self._held.append(x)

    def _special_methods(self, x: Any) -> list[Any]:
        """And a named tuple's items."""
        found = list(tuple.__iter__(x)) if isinstance(x, tuple) else []
        for base in type(x).__mro__:
            for name, method in vars(base).items() if base not in _PLAIN_BASES else ():
                if name.startswith("__") and name not in _HOUSEKEEPING and inspect.isroutine(method):
                    if type(method) is not types.FunctionType and not inspect.isdatadescriptor(method):
                        self._object_to(f"it uses {_label(x)}, which fuse does not know to be safe")
                        return []
                    found.append(method)
        return found

    def _look_into_held(self) -> None:
        """Which attribute is taken from which object is not known, so every pair counts."""
        done: set[tuple[int, str, float]] = set()
        while pairs := [
            (x, name, count)
            for x in self._held
            for name, count in self._attributes.items()
            if (id(x), name, count) not in done
        ]:
            for x, name, count in pairs:
                done.add((id(x), name, count))
                self._attribute(x, name, count)

    def _attribute(self, x: Any, name: str, argument_count: float) -> None:
        is_harmful = name in dir(type(x)) and name not in HARMLESS_ATTRIBUTES
        if type(x) in _CONTAINERS:
            self._writes_containers |= is_harmful
            return
        if _is_array(x):
            self._writes_arrays |= is_harmful or argument_count > HARMLESS_ATTRIBUTES.get(name, math.inf)
            return
        found = inspect.getattr_static(x, name, MISSING)
        if type(found) is property:
            found = found.fget
        elif type(found) in (staticmethod, classmethod):
            found = found.__func__
        elif is_field(found):
            found = getattr(x, name, None)
        if found is not MISSING:
            self._value(found, argument_count)

    def _function(self, function: Any) -> None:
        if str(function.__module__).partition(".")[0] in ("fastmath", "numpy", "scipy"):
            return self._object_to(f"it uses {_label(function)}, which fuse does not know to be safe")
        if vars(function).keys() - {"__wrapped__"}:
            self._hold(function)
        code = self._own(function, "__code__")
        summary = summary_of(original_of(code))
        if summary.obstacle:
            self._object_to(f"it calls {_label(function)}, and " * (function is not self._body) + summary.obstacle)
        self._note_writing(summary.writes)
        self._writes_arrays |= summary.names_out
        self.compares_identity |= summary.compares_identity
        self._note(summary.attributes.items())
        if self.obstacle and function is not self._body:
            return  # there is no need to read through a whole library
        if function.__defaults__:
            self._follow(function, [("attribute", "__defaults__")])
        for name in function.__kwdefaults__ or ():
            self._follow(function, [("attribute", "__kwdefaults__"), ("item", name)])
        for read in dict.fromkeys(summary.reads):
            root, path = _start_of(function, read)
            if root is function.__builtins__:
                self._check(function.__globals__, [(False, read.name, type(function.__globals__))], MISSING)
            if root is function.__builtins__ and read.name == "getattr" and (name := _name_asked_for(function, read)):
                self._note([(name, math.inf)])
            else:
                self._follow(root, path, read if function is self._body else read._replace(parameter=None))

    def _note(self, attributes: Iterable[tuple[str, float]]) -> None:
        for name, count in attributes:
            self._attributes[name] = max(count, self._attributes.get(name, 0))

    def _follow(self, root: Any, path: Sequence[Access], read: Read | None = None) -> None:
        """Goes as far as a check can follow. What it ends on may then be used in any way."""
        count, found, steps = read.argument_count if read else math.inf, root, list[tuple[bool, Any, type]]()
        for how, key in path:
            is_last = steps and (is_immutable(found) or trust_in(found) or type(found) is _LAZY_IMPORT)
            following = _STOP if is_last else _taken(found, how, key)
            if following is _STOP:
                break
            steps.append((how == "attribute", key, type(found)))
            found = following
        rest = [key for how, key in path[len(steps) :] if how == "attribute"]
        if found is MISSING or not steps:
            self.holds_mutable = True  # it is not defined yet
            return
        if is_immutable(found) or callable(found) or type(found) is _LAZY_IMPORT:
            self._check(root, steps, found)
        else:
            self.holds_mutable = True
        self._note((name, count) for name in rest)
        if rest and (isinstance(found, np.ufunc) or numpys_ufunc_for(found)):
            self._writes_arrays |= rest[0] == "at" or count > 1
        if read and (found is type or found is id) and not rest:
            self.inspected.add(read.parameter)
            return
        self._value(found, 0 if rest else count)
        if read:
            is_maker = trust_in(found) == "makes" or (isinstance(found, type) and is_immutable(found))
            self._note_writing(
                read.result_is_updated and not is_maker and not (isinstance(found, Function) and found._is_fused)
            )
            is_name = not (isinstance(found, (numbers.Number, np.generic)) or _is_array(found))
            self.compares_identity |= read.is_compared and not (is_name and len(steps) == len(path))


def _start_of(function: Any, read: Read) -> tuple[Any, list[Access]]:
    if not read.is_global:
        cell = function.__closure__[function.__code__.co_freevars.index(read.name)]
        return cell, [("attribute", "cell_contents"), *read.path]
    names = function.__globals__ if read.name in function.__globals__ else function.__builtins__
    return names, [("item", read.name), *read.path]


def _name_asked_for(function: Any, read: Read) -> str | None:
    """By a call of `getattr`, if that is plain."""
    name = read.last_argument
    if isinstance(name, Read):
        name, path = _start_of(function, name)
        for how, key in path:
            name = _taken(name, how, key)
    return name if read.argument_count == 2 and type(name) is str and not name.startswith("_") else None


def _taken(container: Any, how: str, key: Any) -> Any:
    """`_STOP` unless it is simply stored there. A property may give the body another answer than it gives a check."""
    try:
        if how == "item":
            if type(container) is dict:
                return container.get(key, MISSING)
            return container[key] if type(container) in (list, tuple) and type(key) is int else _STOP
        if isinstance(container, (types.ModuleType, types.CellType, types.FunctionType)):
            return getattr(container, key)
        if isinstance(container, type) and issubclass(container, enum.Enum):
            return container.__members__.get(key, _STOP)
        stored = inspect.getattr_static(container, key, MISSING)
        if is_field(stored) and not isinstance(container, type):
            return getattr(container, key)
        if stored is MISSING or type(container).__getattribute__ not in _PLAIN_LOOK_UPS:
            return _STOP
        if type(stored) is staticmethod:
            return stored.__func__
        is_unbound = type(stored) is types.FunctionType and getattr(container, key) is stored
        return stored if is_unbound or not hasattr(type(stored), "__get__") else _STOP
    except (AttributeError, LookupError, TypeError, ValueError) as error:
        reraise_interruption(error)
        return MISSING if isinstance(container, (types.ModuleType, types.CellType)) else _STOP
