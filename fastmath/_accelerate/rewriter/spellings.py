"""What can be told of a call from its spelling, with no NumPy. It says where to look. Identity does the rest."""

from __future__ import annotations

import ast
import copy
import math
from collections.abc import Mapping
from types import BuiltinFunctionType, ModuleType
from typing import Any

from ..names import BUILTINS_OF_NUMBERS, FUSING, NUMPYS_NUMBERS, QUIET_FUNCTIONS, QUIET_METHODS

_GIVING_NUMBERS = ("float", "int", "len")
_BUILTINS = frozenset((*BUILTINS_OF_NUMBERS, *_GIVING_NUMBERS, "abs", "all", "any", "pow", "range", "round", "sum"))
_QUIET = frozenset((*QUIET_FUNCTIONS, *QUIET_METHODS, *NUMPYS_NUMBERS))


class Names:
    """The spellings of one module, or of a notebook."""

    def __init__(self, tree: ast.AST) -> None:
        self._namespace: Mapping[str, Any] = {}
        #: The dotted path of each name that the source imports.
        self._origins: dict[str, str] = {}
        self._defined: set[str] = set()
        self._has_star = False
        for node in ast.walk(tree):
            if isinstance(node, ast.Import):
                self._origins |= {x.asname: x.name for x in node.names if x.asname}
                self._origins |= {(top := x.name.partition(".")[0]): top for x in node.names if not x.asname}
            elif isinstance(node, ast.ImportFrom):
                self._origins |= {x.asname or x.name: f"{node.module}.{x.name}" for x in node.names}
                self._has_star |= node.names[0].name == "*" and node.module != "math"
            elif isinstance(node, (ast.FunctionDef, ast.AsyncFunctionDef)):
                self._defined.add(node.name)

    def within(self, namespace: Mapping[str, Any]) -> Names:
        """The same, where these global names are known already."""
        names = copy.copy(self)
        names._namespace = namespace
        return names

    def _path(self, function: ast.expr) -> tuple[str, str]:
        """The package that it comes from, or "builtins", or "" if that is not known. And its own name."""
        if isinstance(function, ast.Attribute):
            package = self._path(function.value)[0] if isinstance(function.value, ast.Name) else ""
            return "" if package == "builtins" else package, function.attr
        if not isinstance(function, ast.Name):
            return "", ""
        if origin := self._origins.get(function.id) or _origin_of(self._namespace.get(function.id)):
            return origin.partition(".")[0], origin.rpartition(".")[2]
        if function.id in self._defined:
            return "", ""
        is_hidden = self._has_star and function.id in FUSING
        return "builtins" if function.id in _BUILTINS and not is_hidden else "", function.id

    def may_fuse(self, function: ast.expr) -> bool:
        package, name = self._path(function)
        return name in FUSING and (package not in ("builtins", "math", "cmath") or name == "abs")

    def may_be_quiet(self, function: ast.expr) -> bool:
        """Whether it may be one that a site can call."""
        package, name = self._path(function)
        if package == "builtins" and name in BUILTINS_OF_NUMBERS:
            return True
        return self.may_fuse(function) or self.gives_number(function) or name in _QUIET

    def gives_number(self, function: ast.expr) -> bool:
        package, name = self._path(function)
        return (package == "math" and "prod" not in name) or (package == "builtins" and name in _GIVING_NUMBERS)

    def is_range(self, node: ast.expr) -> bool:
        return isinstance(node, ast.Call) and self._path(node.func) == ("builtins", "range")


def _origin_of(x: Any) -> str | None:
    if type(x) is ModuleType:
        return x.__name__
    if type(x) is BuiltinFunctionType and x.__self__ is math:
        return f"math.{x.__name__}"
    is_function = callable(x) and str(type(x).__module__).partition(".")[0] in ("numpy", "fastmath")
    return f"numpy.{getattr(x, '__name__', '')}" if is_function else None
