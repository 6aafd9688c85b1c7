"""What a site may do with each function that it meets. Only a function's identity counts here."""

from __future__ import annotations

import builtins
import functools
import math
import operator
import sys
import types
from typing import Any, Literal, NamedTuple

import numpy as np

from .._core.tasks import NAMESAKES, Function
from .._functions import elementwise, piecewise, rounding, special
from .._functions.angle import angle
from .._functions.histograms import histogram
from .._functions.reductions import METHODS, OF_NUMPYS, PUBLIC, REDUCTIONS, Reduction
from .._functions.ufunc import UFUNCS, Ufunc
from .._fusion import reads
from .._fusion.operators import BINARY, COMPARISONS, UNARY, function_of

_ARRAY_COUNTS = {piecewise.where: 3, piecewise.clip: 3, piecewise.nan_to_num: 1}
_OF_ONE_ARRAY = (rounding.round, angle)
_EXACT_REDUCTIONS = ("min", "max", "arg", "any", "all", "count", "ptp")
_PURE_BUILTINS = ("abs", "bool", "complex", "float", "int", "len", "max", "min", "pow", "round")


class Use(NamedTuple):
    #: "arrays" takes `operand_count` arrays or numbers, and "options" takes one array and then constants. Both fuse.
    #: "ours" does not, and neither does "pure", which is another library's and changes nothing.
    kind: Literal["arrays", "options", "ours", "pure"]
    #: fastmath's namesake.
    ours: Any = None
    operand_count: int = 0
    #: Whether the other library gives our bits on real numbers.
    is_exact: bool = False


def _use_of_ours(ours: Any) -> Use:
    if type(ours) is Ufunc:
        row = ours._operation
        return Use("arrays" if ours.nout == 1 else "ours", ours, ours.nin, not row.is_approximate and row.public)
    if ours in _ARRAY_COUNTS:
        return Use("arrays", ours, _ARRAY_COUNTS[ours], True)
    return Use("options" if type(ours) is Reduction or ours in _OF_ONE_ARRAY else "ours", ours)


def _ours_for(function: Any) -> Any:
    if isinstance(function, Function):
        return function if _is_known(function) else None
    name = getattr(function, "__name__", None) if type(function) in _callable_types() else None
    if name in special.PUBLIC and getattr(sys.modules.get("scipy.special"), name, None) is function:
        return special.PUBLIC[name]
    if name and getattr(sys.modules.get("cupy"), name, None) is function:
        function = vars(np).get(name)
    ours = name and (OF_NUMPYS.get(function) or NAMESAKES.get(function))
    return ours if _is_known(ours) else None


def _is_known(ours: Any) -> bool:
    return ours is histogram or reads.trust_in(ours) is not None


def _callable_types() -> tuple[type, ...]:
    """Those whose names and hashes are safe to ask for."""
    of_cupy = getattr(sys.modules.get("cupy"), "ufunc", np.ufunc)
    return np.ufunc, of_cupy, type(np.sum), types.FunctionType, types.BuiltinFunctionType


def use_of(function: Any) -> Use | None:
    """None for a function that may do anything."""
    if function is builtins.abs:
        return _use_of_ours(UFUNCS["absolute"])
    if ours := _ours_for(function):
        return _use_of_ours(ours)
    return Use("pure") if reads.trust_in(function) in ("makes", "reads") and function is not print else None


def use_of_method(name: str) -> Use | None:
    """Of an array."""
    if name in METHODS:
        return _use_of_ours(REDUCTIONS[name])
    if name == "astype":
        return Use("options", lambda x, dtype: x.astype(dtype), is_exact=True)
    if name in ("clip", "round"):
        return _use_of_ours(piecewise.clip if name == "clip" else rounding.round)
    return Use("pure") if name in reads.HARMLESS_ATTRIBUTES else None


def use_of_operator(method: str) -> tuple[Any, Any, Use]:
    """Python's function for it, that for its form in place, and its use."""
    row = (BINARY | COMPARISONS | UNARY).get(method)
    return function_of(method), getattr(operator, f"i{method}", None), _use_of_ours(UFUNCS[row]) if row else Use("pure")


def path_of(function: Any) -> str | None:
    """Under its own name, which an import may have changed."""
    ours = _ours_for(function)
    return ours and f"numpy.{ours.__name__}"


@functools.cache
def fusing_names() -> frozenset[str]:
    others = ("norm", "astype", "angle", "round", "around", "where", "clip", "nan_to_num", "histogram")
    return frozenset((*elementwise.PUBLIC, *PUBLIC, *special.PUBLIC, *others))


@functools.cache
def inexact_names() -> frozenset[str]:
    exact = {name for name, x in elementwise.PUBLIC.items() if _use_of_ours(x).is_exact}
    exact |= {name for name in PUBLIC if any(part in name for part in _EXACT_REDUCTIONS) and "softmax" not in name}
    return fusing_names() - exact - {"astype", "where", "clip", "nan_to_num"}


@functools.cache
def pure_names() -> frozenset[str]:
    of_libraries = {name for name, x in vars(np).items() if reads.trust_in(x) in ("makes", "reads")}
    names = {*of_libraries, *_PURE_BUILTINS, *dir(math), *reads.HARMLESS_ATTRIBUTES}
    return frozenset(names - {"errstate", *dir(dict), "index", "count"} | {"copy"})


def is_stored_attribute(owner: object, name: str) -> bool:
    """Whether reading it runs none of the user's code."""
    kind = type(owner)
    if isinstance(owner, (np.generic, np.dtype)) and kind.__module__.startswith("numpy"):
        return True
    classes = owner.__mro__ if kind is type else kind.__mro__  # type: ignore[attr-defined]
    if any(type(vars(each).get("__getattribute__")) is types.FunctionType for each in kind.__mro__):
        return False
    found = next((vars(each)[name] for each in classes if name in vars(each)), None)
    if hasattr(type(found), "__get__"):
        is_cached = type(found) is functools.cached_property and name in vars(owner)
        return is_cached or type(found) is types.FunctionType or reads.is_field(found)
    return found is not None or name in getattr(owner, "__dict__", ())
