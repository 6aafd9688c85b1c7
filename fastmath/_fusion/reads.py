"""What a function reads from outside itself, found in its bytecode, so that a kept trace is never stale."""

from __future__ import annotations

import builtins
import dis
import functools
import inspect
import types
from collections.abc import Iterator
from typing import Any, Literal, NamedTuple, TypeAlias

import numpy as np

#: A name that a dictionary does not hold.
MISSING = object()

#: `container[key]` or an attribute of the container, and what it was.
Check: TypeAlias = tuple[Literal["item", "attribute"], Any, Any, Any]

_IMMUTABLE = (bool, int, float, complex, str, bytes, type(None), type(Ellipsis), range)
_PURE_BUILTINS = (
    "abs all any bool complex dict divmod enumerate float int isinstance len list map max min pow print range "
    "reversed round sorted str sum tuple zip"
)
_PURE = {id(each) for each in (*map(vars(builtins).get, _PURE_BUILTINS.split()), np.ndarray, np.dtype, np.finfo)}
_OPAQUE_INSTRUCTIONS = {"IMPORT_NAME", "LOAD_BUILD_CLASS", "LOAD_NAME", "LOAD_SUPER_ATTR"}


class _Uncheckable(Exception):
    """The function reads something whose changes cannot be seen."""


class _Read(NamedTuple):
    is_global: bool
    name: str
    #: The attributes and constant subscripts that follow the name.
    path: tuple[tuple[Literal["item", "attribute"], Any], ...]


def is_immutable(x: object) -> bool:
    if type(x) is tuple:
        return all(map(is_immutable, x))
    if isinstance(x, type):
        return issubclass(x, np.generic) or x in _IMMUTABLE
    return type(x) in _IMMUTABLE or (isinstance(x, (np.number, np.bool_, np.dtype)))


def _is_pure(x: object) -> bool:
    """Whether it is a function or class whose results follow from its arguments."""
    if id(x) in _PURE or isinstance(x, (np.ufunc, type(np.sum))):
        return True
    if isinstance(x, type):
        return issubclass(x, BaseException) and x.__module__ == "builtins"
    module = getattr(x, "__module__", None)
    if isinstance(x, types.BuiltinFunctionType):
        return module in ("math", "cmath", "_operator", "_functools")
    return (
        callable(x)
        and isinstance(module, str)
        and module.partition(".")[0] == "fastmath"
        and not hasattr(x, "__wrapped__")
    )


def _path_from(instructions: list[dis.Instruction], at: int) -> Iterator[tuple[Literal["item", "attribute"], Any]]:
    while True:
        this, following = instructions[at], instructions[min(at + 1, len(instructions) - 1)]
        subscripts = following.opname == "BINARY_SUBSCR" or (following.opname, following.argrepr) == ("BINARY_OP", "[]")
        if this.opname in ("LOAD_ATTR", "LOAD_METHOD"):
            yield "attribute", this.argval
        elif this.opname in ("LOAD_CONST", "LOAD_SMALL_INT") and subscripts:
            yield "item", this.argval
            at += 1
        else:
            return
        at += 1


@functools.lru_cache(maxsize=1024)
def _reads_in(code: types.CodeType) -> tuple[_Read, ...] | None:
    """Those of the functions nested in it too. None if it has a way of reading that cannot be followed."""
    instructions = [each for each in dis.get_instructions(code) if each.opname != "EXTENDED_ARG"]
    found: list[_Read] = []
    for at, instruction in enumerate(instructions):
        peeks = instruction.opname in ("LOAD_ATTR", "LOAD_METHOD") and instruction.argval.startswith("_")
        if instruction.opname in _OPAQUE_INSTRUCTIONS or (peeks and instruction.argval.endswith("__")):
            return None
        if instruction.opname in ("LOAD_GLOBAL", "LOAD_DEREF"):
            is_global = instruction.opname == "LOAD_GLOBAL"
            found.append(_Read(is_global, instruction.argval, tuple(_path_from(instructions, at + 1))))
    for constant in code.co_consts:
        if isinstance(constant, types.CodeType):
            if (nested := _reads_in(constant)) is None:
                return None
            found += nested
    return tuple(found)


class _Survey:
    def __init__(self) -> None:
        self.checks: dict[tuple[str, int, Any], Check] = {}
        self._visited: set[int] = set()

    def _step(self, how: Literal["item", "attribute"], container: Any, key: Any) -> Any:
        if how == "attribute":
            # A property may give another answer to the body than it gives to a check.
            is_stored = isinstance(container, (types.ModuleType, types.CellType, types.FunctionType))
            if not is_stored and not _is_stored(container, key):
                raise _Uncheckable
            found = getattr(container, key)
        elif type(container) is dict:
            found = container.get(key, MISSING)
        elif type(container) in (list, tuple):
            found = container[key]
        else:
            raise _Uncheckable
        self.checks[how, id(container), key] = (how, container, key, found)
        return found

    def value(self, x: Any) -> None:
        """Accepts something that the body may use in any way."""
        if type(x) is tuple:
            for each in x:
                self.value(each)
        elif hasattr(type(x), "_reduces"):
            self.value(x._function)
        elif not (is_immutable(x) or _is_pure(x)):
            self._function(x)

    def _function(self, function: Any) -> None:
        if type(function) is not types.FunctionType or vars(function).keys() - {"__wrapped__"}:
            raise _Uncheckable
        if id(function) in self._visited:
            return
        self._visited.add(id(function))
        code = self._step("attribute", function, "__code__")
        if (reads := _reads_in(code)) is None:
            raise _Uncheckable
        if function.__defaults__:
            self.value(self._step("attribute", function, "__defaults__"))
        for name in function.__kwdefaults__ or ():
            self.value(self._step("item", self._step("attribute", function, "__kwdefaults__"), name))
        cells = dict(zip(code.co_freevars, function.__closure__ or (), strict=True))
        for is_global, name, path in reads:
            if is_global:
                found = self._step("item", function.__globals__, name)
                self._follow(self._step("item", function.__builtins__, name) if found is MISSING else found, path)
            elif name in cells:
                self._follow(self._step("attribute", cells[name], "cell_contents"), path)

    def _follow(self, found: Any, path: tuple[tuple[Literal["item", "attribute"], Any], ...]) -> None:
        for how, key in path:
            if is_immutable(found) or _is_pure(found):
                return
            if type(found) is list and key == "append":
                return  # it writes, and reads nothing
            found = self._step(how, found, key)
        self.value(found)


def _is_stored(container: object, name: str) -> bool:
    stored = inspect.getattr_static(container, name, MISSING)
    is_slot = isinstance(stored, types.MemberDescriptorType) or isinstance(container, tuple)
    return stored is not MISSING and (is_slot or stored is getattr(container, name))


def checks_for(function: Any) -> list[Check] | None:
    """While all of these hold, the function does what it does now. None if no checks can show that."""
    survey = _Survey()
    try:
        survey.value(function)
    except (_Uncheckable, AttributeError, LookupError, TypeError, ValueError):
        return None
    return list(survey.checks.values())
