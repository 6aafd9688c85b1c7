"""What may be done with each function that rewritten code meets. Only a function's identity counts here."""

from __future__ import annotations

import builtins
import functools
import math
import types
from typing import Any, Literal, NamedTuple

from .._core.own_numpy import np
from .._core.tasks import NAMESAKES, Function
from .._functions import piecewise, rounding, special
from .._functions.angle import angle
from .._functions.histograms import histogram
from .._functions.reductions import METHODS, NEVER_ROUNDING, OF_NUMPYS, REDUCTIONS, Reduction
from .._functions.ufunc import UFUNCS, Ufunc
from .._fusion.identities import numpys_ufunc_for
from .._fusion.operators import BINARY, COMPARISONS, UNARY, function_of
from .._graph.strides import LEAST_REUSED
from . import names

_ARRAY_COUNTS = {piecewise.where: 3, piecewise.clip: 3, piecewise.nan_to_num: 1}
_OF_ONE_ARRAY = (rounding.round, angle)
_NUMPYS_TYPES = (np.ufunc, type(np.sum))


class Use(NamedTuple):
    #: "arrays" takes `operand_count` arrays or numbers, and "options" takes one array and then constants. Both fuse,
    #: and "ours" does not. "quiet" is another library's. On plain values, of which at most `operand_count` are
    #: positional, it changes nothing and gives no warning. If that count is 0, those must be real numbers.
    #: "cupys" is a ufunc of CuPy's, which is ours only for some of its arrays.
    kind: Literal["arrays", "options", "ours", "quiet", "cupys"]
    #: fastmath's namesake.
    ours: Any = None
    operand_count: int = 0
    is_scipys: bool = False


def _use_of_ours(ours: Any) -> Use | None:
    if type(ours) is Ufunc:
        return Use("arrays" if ours.nout == 1 else "ours", ours, ours.nin)
    if ours in _ARRAY_COUNTS:
        return Use("arrays", ours, _ARRAY_COUNTS[ours])
    if type(ours) is Reduction or ours in _OF_ONE_ARRAY:
        return Use("options", ours)
    return Use("ours", ours) if ours is histogram else None


@functools.cache
def _quiet() -> dict[int, tuple[Any, int]]:
    """By identity: each function, and its count of operands."""
    found = [(getattr(np, name), count) for name, count in names.QUIET_FUNCTIONS.items()]
    found = [(x, count) for x, count in found if type(x) in _NUMPYS_TYPES] + [(len, 1)]
    of_numbers = [*vars(math).values(), *(getattr(builtins, name) for name in names.BUILTINS_OF_NUMBERS)]
    found += [(x, 0) for x in of_numbers if type(x) in (type, types.BuiltinFunctionType)]
    found += [(np.dtype(name).type, 0) for name in names.NUMPYS_NUMBERS]
    return {id(x): (x, count) for x, count in found}


def use_of(function: Any) -> Use | None:
    """None for a function that may do anything."""
    if function is builtins.abs:
        return _use_of_ours(UFUNCS["absolute"])
    if issubclass(type(function), Function):
        return None if function._is_fused else _use_of_ours(function)
    if (ours := special.of_scipys(function)) and (use := _use_of_ours(ours)):
        return use._replace(is_scipys=True)
    if type(ours := NAMESAKES.get(numpys_ufunc_for(function))) is Ufunc:
        return Use("cupys", ours, ours.nin)
    if type(function) in _NUMPYS_TYPES and (ours := OF_NUMPYS.get(function) or NAMESAKES.get(function)):
        return _use_of_ours(ours)
    return Use("quiet", None, _quiet()[id(function)][1]) if id(function) in _quiet() else None


def gives_plain_arrays(ours: Any) -> bool:
    """Whether NumPy's namesake does so for a `memmap`. The others give an array of that class."""
    if type(ours) is Reduction:
        return not ours.__name__.endswith(("argmin", "argmax"))
    return ours is not None and ours not in (rounding.round, piecewise.nan_to_num)


def is_like_numpys(theirs: Any, ours: Any) -> bool:
    """Whether the program has called a reduction of NumPy's that always gives what our namesake does."""
    return type(ours) is Reduction and theirs is not ours and ours.__name__ in NEVER_ROUNDING


def use_of_method(name: str) -> Use | None:
    """That of an array's method, whose owner counts as an operand."""
    if name in METHODS:
        return _use_of_ours(REDUCTIONS[name])
    if name in ("clip", "round"):
        return _use_of_ours(piecewise.clip if name == "clip" else rounding.round)
    if name == "astype":
        return Use("options")
    return Use("quiet", None, 1 + names.QUIET_METHODS[name]) if name in names.QUIET_METHODS else None


def use_of_operator(method: str) -> tuple[Any, Use | None]:
    """Python's function for it, and its use."""
    return function_of(method), _use_of_ours(UFUNCS[(BINARY | COMPARISONS | UNARY)[method]])


@functools.cache
def numpy_reuses_temporaries() -> bool:
    """That depends on the platform, and on the versions of NumPy and Python."""
    x = np.zeros((2, LEAST_REUSED), np.uint8)
    return bool((x.copy("F") + x).flags.f_contiguous)
