"""`Array`: an ndarray whose operators run on fastmath."""

from __future__ import annotations

from collections.abc import Callable
from typing import TYPE_CHECKING, Any

import numpy as np

from . import rounding
from .rows import UFUNCS

if TYPE_CHECKING:
    from numpy.typing import ArrayLike


def _plain(operand: Any) -> Any:
    if type(operand) is tuple:
        return tuple(map(_plain, operand))
    return operand.view(np.ndarray) if type(operand) is Array else operand


def _as_tuple(x: Any) -> tuple[Any, ...]:
    return x if type(x) is tuple else (x,)


def _is_subclass(x: Any) -> bool:
    return isinstance(x, np.ndarray) and type(x) is not np.ndarray


def _operator(function_name: str, method_name: str, form: str) -> Callable[..., Any]:
    function, inherited = UFUNCS[function_name], getattr(np.ndarray, f"__{form}{method_name}__")

    def method(self: Array, other: Any, /) -> Any:
        # Only NumPy knows when an operator must yield to another library's array.
        if type(self) is not Array or not (type(other) in _OURS or isinstance(other, np.generic)):
            return inherited(self, other)
        x, y = self.view(np.ndarray), _plain(other)
        if form == "i":
            function(x, y, x)
            return self
        return Array(function(y, x) if form == "r" else function(x, y))

    method.__name__ = inherited.__name__
    return method


def _operators(function_name: str, method_name: str) -> list[Any]:
    return [_operator(function_name, method_name, form) for form in ("", "r", "i")]


class Array(np.ndarray[Any, np.dtype[Any]]):
    """A view of `x`, with no copy, whose ``+ - * / // % **`` and ``round`` run on fastmath and return Arrays.

    In all else it is an ndarray.

    Examples
    --------
    >>> fm.Array([1, 2, 3]) / 2
    Array([0.5, 1. , 1.5])
    """

    __module__ = "fastmath"

    def __new__(cls, x: ArrayLike) -> Array:
        return np.asarray(x).view(cls)

    __add__, __radd__, __iadd__ = _operators("add", "add")
    __sub__, __rsub__, __isub__ = _operators("subtract", "sub")
    __mul__, __rmul__, __imul__ = _operators("multiply", "mul")
    __truediv__, __rtruediv__, __itruediv__ = _operators("divide", "truediv")
    __floordiv__, __rfloordiv__, __ifloordiv__ = _operators("floor_divide", "floordiv")
    __mod__, __rmod__, __imod__ = _operators("remainder", "mod")
    __pow__, __rpow__, __ipow__ = _operators("power", "pow")

    def __array_wrap__(self, array: Any, context: Any = None, return_scalar: bool = False, /) -> Any:
        """A reduction gives a scalar, as an ndarray's does."""
        return array[()] if return_scalar else super().__array_wrap__(array, context, return_scalar)

    def round(self, decimals: Any = 0, out: Any = None, **keywords: Any) -> Any:
        """`fastmath.round` of this array."""
        result = rounding.round(self.view(np.ndarray), decimals, out, **keywords)
        return type(self)(result) if out is None else result

    @staticmethod
    def _fastmath_call(
        function: Callable[..., Any], arguments: tuple[Any, ...], named: dict[str, Any], out: Any
    ) -> Any:
        if Array not in map(type, (*arguments, out, named.get("where"))):
            return NotImplemented  # a subclass of this one
        result = function(*map(_plain, arguments), **{name: _plain(value) for name, value in named.items()})
        if out is not None:
            return out
        wraps = named.get("subok", True) and Array in map(type, arguments)
        # A scalar from arrays that have dimensions comes of a reduction.
        kinds = (np.ndarray, np.generic) if not any(type(x) is Array and x.ndim for x in arguments) else np.ndarray
        results = [Array(x) if wraps and isinstance(x, kinds) and not _is_subclass(x) else x for x in _as_tuple(result)]
        return tuple(results) if type(result) is tuple else results[0]


_OURS = frozenset((Array, np.ndarray, bool, int, float, complex, list, tuple))
