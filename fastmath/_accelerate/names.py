"""What can be told of a call from its spelling, with no NumPy. It says where to look. Identity does the rest."""

from __future__ import annotations

import ast
import copy
import math
from collections.abc import Mapping
from types import BuiltinFunctionType, ModuleType
from typing import Any

from .._table import FOLDS, OPERATIONS

#: Of the functions and methods that may have a namesake of ours.
FUSING = frozenset(
    (
        *(
            name
            for row in OPERATIONS.values()
            if row.public or row.scipy_loops
            for name in (row.public_name, *row.aliases)
        ),
        *FOLDS,
        *("all", "amax", "amin", "any", "count_nonzero", "cumsum", "nancumsum", "ptp"),
        *("log_softmax", "logsumexp", "softmax"),
        *("angle", "around", "astype", "clip", "histogram", "nan_to_num", "round", "where"),
    )
)
#: NumPy's that a site may call, each with the count of its positional parameters before any `out`, dtype or order.
QUIET_FUNCTIONS = {
    **dict.fromkeys(("copy", "empty_like", "fliplr", "flipud", "imag", "ones_like", "ravel", "real", "zeros_like"), 1),
    **dict.fromkeys(("broadcast_to", "concatenate", "expand_dims", "flip", "outer", "reshape", "squeeze"), 2),
    **dict.fromkeys(("stack", "transpose"), 2),
    **dict.fromkeys(("diff", "moveaxis", "roll", "swapaxes"), 3),
}
#: The same for an array's methods.
QUIET_METHODS = {
    **dict.fromkeys(("conj", "conjugate", "copy", "flatten", "ravel"), 0),
    **{"squeeze": 1, "swapaxes": 2, "reshape": 64, "transpose": 64},
}
QUIET_KEYWORDS = frozenset(("axis", "axes", "n", "shift"))
BUILTINS_OF_NUMBERS = ("float", "int", "max", "min")
NUMPYS_NUMBERS = ("float32", "float64", "int32", "int64")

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
