"""What can be told of a call from its spelling. It decides where sites are made, and never what they compute."""

from __future__ import annotations

import ast
import functools
import math
from collections.abc import Iterable, Mapping
from types import ModuleType
from typing import Any

from . import callees

#: These run none of the user's code on plain values, and read no frame.
_QUIET_BUILTINS = frozenset(
    """abs all any bool complex dict divmod enumerate float int isinstance len list max min pow print range reversed
    round set slice sorted str sum tuple zip ValueError TypeError RuntimeError""".split()  # noqa: SIM905
)
#: NumPy's functions that read their caller's frame, or run the user's code.
_CURIOUS = frozenset(("bmat", "apply_along_axis", "apply_over_axes", "fromfunction", "piecewise", "vectorize"))
_QUIET_METHODS = frozenset(("append", "extend", "fill", "sort"))


class Names:
    """Of one module, or of a notebook."""

    def __init__(self, nodes: Iterable[ast.AST], namespace: Mapping[str, Any]) -> None:
        #: The dotted path of each name that was imported.
        self._origins = {name: origin for name, x in namespace.items() if (origin := _origin_of(x))}
        self._defined: set[str] = set()
        self._has_star = False
        for node in nodes:
            if isinstance(node, ast.Import):
                self._origins |= {x.asname: x.name for x in node.names if x.asname}
                self._origins |= {(top := x.name.partition(".")[0]): top for x in node.names if not x.asname}
            elif isinstance(node, ast.ImportFrom):
                self._origins |= {x.asname or x.name: f"{node.module}.{x.name}" for x in node.names}
                self._has_star |= node.names[0].name == "*" and node.module != "math"
            elif isinstance(node, (ast.FunctionDef, ast.AsyncFunctionDef)):
                self._defined.add(node.name)

    def _path(self, function: ast.expr) -> tuple[str, str]:
        """The package that it comes from, or "builtins", or "" if that is not known. And its own name."""
        if isinstance(function, ast.Attribute):
            package = self._path(function.value)[0] if isinstance(function.value, (ast.Name, ast.Attribute)) else ""
            return "" if package == "builtins" else package, function.attr
        if not isinstance(function, ast.Name) or function.id in self._defined:
            return "", ""
        if origin := self._origins.get(function.id):
            return origin.partition(".")[0], origin.rpartition(".")[2]
        return "builtins" if function.id in _QUIET_BUILTINS and not self._has_star else "", function.id

    def may_fuse(self, function: ast.expr) -> bool:
        package, name = self._path(function)
        return name in callees.fusing_names() and (package not in ("builtins", "math", "cmath") or name == "abs")

    def may_round_otherwise(self, function: ast.expr) -> bool:
        """Whether ours may give other bits than it does."""
        return self.may_fuse(function) and self._path(function)[1] in callees.inexact_names()

    def may_be_pure(self, function: ast.expr) -> bool:
        return self.may_fuse(function) or self._path(function)[1] in callees.pure_names()

    def gives_number(self, function: ast.expr) -> bool:
        package, name = self._path(function)
        return package in ("math", "cmath") or (package == "builtins" and name in ("len", "int", "float", "range"))

    def may_read_frame(self, function: ast.expr) -> bool:
        package, name = self._path(function)
        if package in ("numpy", "cupy", "fastmath", "math", "cmath", "builtins"):
            return name in _CURIOUS
        if package == "scipy" or isinstance(function, ast.Attribute):
            return not (self.may_be_pure(function) or name in _QUIET_METHODS)
        return not (self._has_star and self.may_be_pure(function))


@functools.cache
def _of_math() -> dict[int, str]:
    return {id(x): f"math.{name}" for name, x in vars(math).items() if callable(x)}


def _origin_of(x: Any) -> str | None:
    if type(x) is ModuleType:
        return x.__name__
    return _of_math().get(id(x)) or callees.path_of(x)
