"""Accelerates a function or a class that exists already, from its source."""

from __future__ import annotations

import ast
import copy
import functools
import inspect
import linecache
import types
import warnings
from types import CodeType, FunctionType
from typing import Any

from .._core.originals import original_of
from .compiling import accelerated, nested_code, place_of
from .trees import changed

#: The attributes in which these hold functions.
HOLDERS = {
    staticmethod: ("__func__",),
    classmethod: ("__func__",),
    property: ("fget", "fset", "fdel"),
    functools.cached_property: ("func",),
    functools.partialmethod: ("func",),
}
_FUTURE_ANNOTATIONS = 0x1000000


@functools.lru_cache(maxsize=4)
def _parsed(source: str) -> ast.Module:
    return ast.parse(source)


def _gist(code: CodeType) -> Any:
    constants = [_gist(x) if type(x) is CodeType else repr(x) for x in code.co_consts if type(x) is not frozenset]
    return code.co_code, code.co_names, code.co_varnames, code.co_freevars, constants


def rewritten_code(function: FunctionType) -> CodeType | None:
    """None if there is no source, or it is no longer the function's."""
    code = function.__code__
    if original_of(code) is not code:
        return code
    try:
        tree = _parsed("".join(linecache.getlines(code.co_filename, function.__globals__)))
    except (SyntaxError, ValueError):
        return None
    statements = [x for x in tree.body if (x.end_lineno or 0) >= code.co_firstlineno][:1]
    imports = [x for x in tree.body if _may_import(x) and x not in statements]
    flags = code.co_flags & _FUTURE_ANNOTATIONS | ast.PyCF_ALLOW_TOP_LEVEL_AWAIT
    compile_tree = functools.partial(compile, filename=code.co_filename, mode="exec", flags=flags, dont_inherit=True)
    # A module's imports change how its functions are compiled. A notebook compiles each statement by itself.
    for body in ([*imports, *statements], statements):
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")
            whole = accelerated(changed(tree, body=body), compile_tree, function.__globals__, statements)
        for found in nested_code(whole):
            is_pytests = "@pytest_ar" in code.co_names and found.co_freevars == code.co_freevars
            if place_of(found) == place_of(code) and (is_pytests or _gist(original_of(found)) == _gist(code)):
                return found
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
            function.__code__ = code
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
