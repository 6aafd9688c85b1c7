"""Accelerates a function or a class that exists already, from its source."""

from __future__ import annotations

import ast
import bisect
import copy
import functools
import inspect
import itertools
import linecache
import sys
import types
from types import CodeType, FunctionType
from typing import Any

from .._core.interruptions import reraise_interruption
from .._core.originals import original_of, requested
from .filters import compiling_quietly
from .linking import link
from .rewriter.compiling import nested_code, rewrite
from .rewriter.spellings import Names
from .rewriter.trees import changed

#: The attributes in which these hold functions.
HOLDERS = {
    staticmethod: ("__func__",),
    classmethod: ("__func__",),
    property: ("fget", "fset", "fdel"),
    functools.cached_property: ("func",),
    functools.partialmethod: ("func",),
}
_FUTURE_ANNOTATIONS = 0x1000000
_MOST_SOURCES = 4


def _gist(code: CodeType) -> CodeType:
    """What must be equal, if some source is still that of the code."""
    constants = tuple(_gist(x) if type(x) is CodeType else x for x in code.co_consts)
    return code.replace(co_consts=constants, co_linetable=b"")


class _Source:
    """A file's lines, parsed once. Each of its top-level statements is rewritten once, when it is first needed."""

    def __init__(self, lines: list[str], path: str, is_pytests: bool) -> None:
        self.lines, self._path = lines, path
        self._tree = ast.parse(text := "".join(lines))
        if is_pytests:
            sys.modules["_pytest.assertion.rewrite"].rewrite_asserts(self._tree, text.encode(), path)
        self._names, self._imports = Names(self._tree), [x for x in self._tree.body if _may_import(x)]
        self._ends = list(itertools.accumulate((x.end_lineno or 0 for x in self._tree.body), max))
        self._rewritten: dict[Any, dict[CodeType, CodeType]] = {}

    def rewritten(self, code: CodeType, namespace: dict[str, Any]) -> CodeType | None:
        first = bisect.bisect_left(self._ends, code.co_firstlineno)
        statements = self._tree.body[first : max(first + 1, bisect.bisect_right(self._ends, code.co_firstlineno))]
        flags = code.co_flags & _FUTURE_ANNOTATIONS | ast.PyCF_ALLOW_TOP_LEVEL_AWAIT
        compile_tree = functools.partial(compile, filename=self._path, mode="exec", flags=flags, dont_inherit=True)
        # A module's imports change how its functions are compiled. A notebook compiles each statement by itself.
        for imports in (self._imports, []):
            if (key := (*statements, flags, len(imports))) not in self._rewritten:
                tree = changed(self._tree, body=[*(x for x in imports if x not in statements), *statements])
                whole = link(rewrite(tree, compile_tree, namespace, statements, self._names))
                self._rewritten[key] = {_gist(original_of(x)): x for x in nested_code(whole) if x is not whole}
            if found := self._rewritten[key].get(_gist(code)):
                return found
        return None


#: The latest for each path, so that the time for a file's functions grows only with its length.
_sources: dict[tuple[str, bool], _Source] = {}


def rewritten_code(function: FunctionType) -> CodeType | None:
    """None if there is no source, or it is no longer the function's."""
    code, path = function.__code__, function.__code__.co_filename
    if original_of(code) is not code:
        return code
    linecache.checkcache(path)
    lines = linecache.getlines(path, function.__globals__)
    key = path, "@pytest_ar" in function.__globals__
    try:
        with compiling_quietly():
            if (source := _sources.get(key)) is None or source.lines is not lines:
                if len(_sources) >= _MOST_SOURCES:
                    _sources.clear()
                source = _sources[key] = _Source(lines, *key)
            return source.rewritten(code, function.__globals__)
    except (SyntaxError, ValueError, RecursionError) as error:
        reraise_interruption(error)
        return None


def _may_import(statement: ast.stmt) -> bool:
    return not isinstance(statement, (ast.FunctionDef, ast.ClassDef)) and any(
        isinstance(x, (ast.Import, ast.ImportFrom)) for x in ast.walk(statement)
    )


def _rewrite_all(functions: list[Any]) -> bool:
    """In place. Returns whether each had its source."""
    found = [rewritten_code(x) if type(x) is FunctionType else None for x in functions]
    for function, code in zip(functions, found, strict=True):
        if code:
            function.__code__ = requested(code)
    return all(found)


def _members(kind: type) -> list[FunctionType]:
    """Those that are written in its body."""
    found: list[Any] = []
    for member in vars(kind).values():
        if isinstance(member, type):
            found += _members(member) if member.__qualname__.startswith(f"{kind.__qualname__}.") else []
        else:
            found += [getattr(member, name) for name in HOLDERS.get(type(member), ())] or [member]
    functions = [inspect.unwrap(x) for x in found if callable(x)]
    prefix = f"{kind.__qualname__}."
    return [x for x in functions if type(x) is FunctionType and x.__code__.co_qualname.startswith(prefix)]


def accelerate(x: Any) -> tuple[Any, bool]:
    """The accelerated object, and whether its source was found."""
    if isinstance(x, type):
        return x, _rewrite_all(_members(x))
    if type(x) is types.MethodType:
        function, is_found = accelerate(x.__func__)
        return types.MethodType(function, x.__self__), is_found
    if type(x) is FunctionType and not hasattr(x, "__wrapped__"):
        x = _copy_of(x)
    inner = [getattr(x, name) for name in HOLDERS.get(type(x), ())] or [x]
    return x, _rewrite_all([inspect.unwrap(each) for each in inner if each is not None])


def _copy_of(function: FunctionType) -> FunctionType:
    new = FunctionType(function.__code__, function.__globals__, None, function.__defaults__, function.__closure__)
    new.__kwdefaults__ = copy.copy(function.__kwdefaults__)
    functools.update_wrapper(new, function)
    del new.__wrapped__  # type: ignore[attr-defined]
    return new
