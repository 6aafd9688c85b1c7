"""`Array`: an ndarray whose operators run on fastmath."""

from __future__ import annotations

import functools
from collections.abc import Callable
from typing import TYPE_CHECKING, Any

from .._core import protocol
from .._core.own_numpy import np
from .._core.protocol import Call
from .._core.tasks import Routed, Task, by_numpy, later
from .._ops.powers import ufunc_of_power
from .._ops.registry import OPERATORS
from . import rounding
from .fallback import FOREIGN
from .reductions import AS_METHODS
from .ufunc import UFUNCS

if TYPE_CHECKING:
    from numpy.typing import ArrayLike


def _plain(operand: Any) -> Any:
    if type(operand) is tuple:
        return tuple(map(_plain, operand))
    return operand.view(np.ndarray) if type(operand) is Array else operand


def _is_subclass(x: Any) -> bool:
    return isinstance(x, np.ndarray) and type(x) is not np.ndarray


def _operator(function_name: str, method_name: str, form: str) -> Callable[..., Any]:
    function, inherited = UFUNCS[function_name], getattr(np.ndarray, f"__{form}{method_name}__")

    def method(self: Array, other: Any, /) -> Task[Any]:
        # Only NumPy knows when an operator must yield to another library's array.
        if type(self) is not Array or not (type(other) in _OURS or isinstance(other, np.generic)):
            return by_numpy(FOREIGN, inherited, self, other)
        x, y = self.view(np.ndarray), _plain(other)
        if form == "r":
            return later(function, y, x).then(Array)
        short_cut = ufunc_of_power(x.dtype, y) if function_name == "power" else None
        call: Any = (UFUNCS[short_cut], x) if short_cut else (function, x, y)
        if form == "i":
            return later(*call, x).then(lambda _, array=self: array)  # type: ignore[misc]
        return later(*call).then(Array)

    method.__name__, method.__qualname__ = inherited.__name__, f"Array.{inherited.__name__}"
    return Routed(method)


def _operators(method_name: str) -> list[Any]:
    return [_operator(OPERATORS[method_name].name, method_name, form) for form in ("", "r", "i")]


def _reduction(name: str) -> Any:
    function, inherited = AS_METHODS[name], getattr(np.ndarray, name)

    def method(self: Array, /, *arguments: Any, **named: Any) -> Task[Any]:
        if type(self) is not Array or not function._call_of((self, *arguments), named):
            return by_numpy(FOREIGN, inherited, self, *arguments, **named)
        return later(function, self, *arguments, **named)

    method.__name__, method.__qualname__, method.__doc__ = name, f"Array.{name}", f"`fastmath.{name}` of this array."
    return Routed(method)


class Array(np.ndarray[Any, np.dtype[Any]]):
    """A view of `x`, with no copy, whose ``+ - * / // % **``, ``round`` and reductions run on fastmath.

    Their results are Arrays too. In all else it is an ndarray.

    Examples
    --------
    >>> fm.Array([1, 2, 3]) / 2
    Array([0.5, 1. , 1.5])
    """

    __module__ = "fastmath"

    def __new__(cls, x: ArrayLike) -> Array:
        return np.asarray(x).view(cls)

    __add__, __radd__, __iadd__ = _operators("add")
    __sub__, __rsub__, __isub__ = _operators("sub")
    __mul__, __rmul__, __imul__ = _operators("mul")
    __truediv__, __rtruediv__, __itruediv__ = _operators("truediv")
    __floordiv__, __rfloordiv__, __ifloordiv__ = _operators("floordiv")
    __mod__, __rmod__, __imod__ = _operators("mod")
    __pow__, __rpow__, __ipow__ = _operators("pow")

    def __array_wrap__(self, array: Any, context: Any = None, return_scalar: bool = False, /) -> Any:
        """A reduction gives a scalar, as an ndarray's does."""
        return array[()] if return_scalar else super().__array_wrap__(array, context, return_scalar)

    @Routed
    def round(self, decimals: Any = 0, out: Any = None, **keywords: Any) -> Task[Any]:  # type: ignore[override]
        """`fastmath.round` of this array."""
        task = later(rounding.round, self.view(np.ndarray), decimals, out, **keywords)
        return task.then(type(self)) if out is None else task


def _serve(call: Call) -> Task[Any] | None:
    if Array not in map(type, (*call.inputs, *call.outs, call.where)):
        return None  # a subclass of it
    wraps = call.keywords.get("subok", True) and Array in map(type, call.inputs)
    # A scalar from arrays that have dimensions comes of a reduction.
    kinds = np.ndarray if any(type(x) is Array and x.ndim for x in call.inputs) else (np.ndarray, np.generic)

    def wrap(x: Any) -> Any:
        return Array(x) if wraps and isinstance(x, kinds) and not _is_subclass(x) else x

    plain = (
        call.converted(_plain).task() if call.outs or call.keywords else later(call.function, *map(_plain, call.inputs))
    )
    return plain.then(functools.partial(call.returning_outs, wrap))


def _reduce(call: Call) -> Task[Any] | None:
    (x,), out = call.inputs, call.keywords.get("out")
    if Array not in map(type, (x, *call.keywords.values())):
        return None

    def wrap(y: Any) -> Any:
        return Array(y) if type(x) is Array and type(y) is np.ndarray else y

    task = later(call.function, _plain(x), **{name: _plain(each) for name, each in call.keywords.items()})
    return task.then(lambda y: protocol.map_results(wrap, y) if out is None or out is Ellipsis else out)


for _name in AS_METHODS:
    setattr(Array, _name, _reduction(_name))
protocol.register(Array, protocol.Adapter(_serve, reduce=_reduce))
_OURS = frozenset((Array, np.ndarray, bool, int, float, complex, list, tuple))
