"""Runs a body call by call, with what fusing it would give: our arithmetic, new results, and `out` written last."""

from __future__ import annotations

import contextlib
import contextvars
import weakref
from collections.abc import Callable, Iterator, Sequence
from typing import Any

from .._core import protocol
from .._core.dtypes import is_device_array, is_numeric, native
from .._core.layouts import may_overlap
from .._core.own_numpy import np
from .._core.scalars import PYTHON_SCALARS, is_number
from .._core.tasks import Task
from .._executor.outs import outputs_from
from .._functions import function_for, piecewise, rounding
from .._functions.reductions import AS_METHODS
from .._functions.ufunc import UFUNCS
from .._graph import strides
from .._ops.identities import function_of_operator, numpys_op, scipy_reports_errors
from .._ops.powers import ufunc_of_power
from .._ops.registry import BINARY, IN_PLACE, OPERATORS, UNARY
from . import scipy_ufuncs, tracing
from .disguises import BinaryOperator, make_plain, removable
from .outputs import copy_of, store_all
from .survey import Survey

#: Those that the running body has made, by `id`.
_views: contextvars.ContextVar[dict[int, weakref.ref[Any]] | None] = contextvars.ContextVar("views", default=None)


def _plain(x: Any, known: dict[int, Any] | None = None) -> Any:
    if known and id(x) in known:
        return known[id(x)]
    if type(x) in (tuple, list):
        return type(x)([_plain(each, known) for each in x])
    if isinstance(x, tuple) and hasattr(x, "_make"):
        return x._make(map(_plain, x))
    if type(x) is dict:
        return {name: _plain(each) for name, each in x.items()}
    return x.view(np.ndarray) if type(x) is View else x


def _viewed(x: Any) -> Any:
    if type(x) in (tuple, list):
        return type(x)(map(_viewed, x))
    return x.view(View) if type(x) is np.ndarray else x


def _is_ours(x: Any) -> bool:
    """Whether no other library has a say in an operation on it."""
    return type(x) in (np.ndarray, View, list, tuple, type(None)) or is_number(x)


def _on_plain(function: Callable[..., Any], /, *arguments: Any, **named: Any) -> Any:
    """A result that is one of the arguments, as `out` is, comes back as the same object."""
    given = [x for each in (*arguments, *named.values()) for x in (each if type(each) is tuple else (each,))]
    plain = {id(x): _plain(x) for x in given if type(x) in (View, np.ndarray)}
    originals = {id(plain[id(x)]): x for x in given if id(x) in plain}
    if getattr(function, "_is_fused", False):  # whose body may add to one
        plain |= {id(x): x for x in given if type(x) in (list, dict)}

    result = function(*_plain(arguments, plain), **{name: _plain(x, plain) for name, x in named.items()})
    return originals[id(result)] if id(result) in originals else _viewed(result)


def _namesake(function: Any) -> Any:
    """Ours for a function of NumPy's that a trace would have recorded, or None."""
    op = numpys_op(function)
    return function_for(op) if op and op.build and op.home else None


def _method(function: Callable[..., Any]) -> Callable[..., Any]:
    return lambda *arguments, **named: _on_plain(function, *arguments, **named)


@removable
class View(np.ndarray[Any, np.dtype[Any]]):
    """An array on which NumPy's operators, methods and functions are ours, and whose results are views too."""

    def __array_finalize__(self, model: Any) -> None:
        if (views := _views.get()) is not None:
            views[id(self)] = weakref.ref(self)

    def __array_ufunc__(self, ufunc: Any, method: Any, *inputs: Any, **named: Any) -> Any:
        is_scipys = method == "__call__" and not named and scipy_ufuncs.is_ours_too(ufunc)
        if is_scipys and (result := _on_plain(scipy_ufuncs.call, ufunc, *inputs)) is not None:
            if scipy_reports_errors():
                _on_plain(ufunc, *inputs)
            return result
        theirs = ufunc if method == "__call__" else getattr(ufunc, method)
        return _on_plain((all(map(_is_ours, inputs)) and _namesake(theirs)) or theirs, *inputs, **named)

    def __array_function__(self, function: Any, types: Any, arguments: Any, named: Any) -> Any:
        if not all(kind in (View, np.ndarray) for kind in types):
            return _on_plain(function, *arguments, **named)
        if ours := _namesake(function):
            return _on_plain(ours, *arguments, **named)
        return _viewed(np.ndarray.__array_function__(self, function, types, arguments, named))

    def clip(self, min: Any = None, max: Any = None, out: Any = None, **named: Any) -> Any:
        return _on_plain(piecewise.clip, self, min, max, out, **named)

    round = _method(rounding.round)

    def __reduce_ex__(self, protocol: Any) -> Any:
        return _plain(self).__reduce_ex__(protocol)

    def __repr__(self) -> str:
        return repr(_plain(self))


def _serve(call: protocol.Call) -> Task[Any]:
    return Task(
        lambda: _on_plain(call.function, *call.inputs, **call.named), lambda: call.converted(_plain).task().explain()
    )


protocol.register(View, protocol.Adapter(_serve, reduce=_serve))
for _name, _function in AS_METHODS.items():
    setattr(View, _name, _function)


def _owner(x: Any) -> Any:
    """The plain array that owns the data, if `x` is that or stands for all of it. Otherwise `x`."""
    base = x.base
    if type(base) is not np.ndarray or base.base is not None or x.flags.writeable != base.flags.writeable:
        return x
    return base if (x.shape, x.strides, x.dtype) == (base.shape, base.strides, base.dtype) else x


def _like_reused(row: str, operands: Sequence[Any], are_temporary: Sequence[bool]) -> Any:
    """An `out` with the layout of the temporary that NumPy's operator would write over. None if any layout would do."""
    a, b = operands
    if not (isinstance(a, np.ndarray) and isinstance(b, np.ndarray) and a.ndim > 1 and a.shape == b.shape):
        return None
    for position, (x, other) in enumerate(((a, b), (b, a)) if a.strides != b.strides else ()):
        is_reused = are_temporary[position] and strides.may_be_reused(row, position, x.dtype, x.shape)
        owns_data = (_owner(x) if type(x) is View else x).flags.owndata
        if is_reused and owns_data and x.flags.writeable and np.can_cast(other.dtype, x.dtype):
            return np.empty_like(_plain(x), native(x.dtype))
    return None


def _operator(method: str, row: str, form: str) -> Any:
    theirs, ours = function_of_operator(f"i{method}" if form == "i" else method), UFUNCS[row]

    def operate(self: View, other: Any, *are_temporary: bool) -> Any:
        order = -1 if form == "r" else 1
        operands = (self, other)[::order]
        # NumPy's comparisons take what its ufuncs refuse, such as a number and a string.
        if not (_is_ours(other) and is_numeric(self.dtype)) or other is None:
            return _on_plain(theirs, *operands)
        outs = [self] if form == "i" else []
        if row == "power" and form != "r" and (name := ufunc_of_power(self.dtype, other)):
            return _on_plain(UFUNCS[name], self, *outs)
        if not outs and (out := _like_reused(row, operands, are_temporary[::order])) is not None:
            return _viewed(_on_plain(ours, *operands, out))
        return _on_plain(ours, *operands, *outs)

    if method in UNARY:
        return lambda self: _on_plain(ours if is_numeric(self.dtype) else theirs, self)
    return BinaryOperator(operate)


for _name, _op in OPERATORS.items():
    for _form in ("", "r", "i")[: 1 + (_name in BINARY) + (_name in IN_PLACE)]:
        setattr(View, f"__{_form}{_name}__", _operator(_name, _op.name, _form))


def _needs_the_arrays_themselves(survey: Survey, names: Sequence[str], arguments: Sequence[Any]) -> bool:
    """`type` and `is` can tell a view from the array."""
    arrays = {name: x for name, x in zip(names, arguments, strict=True) if type(x) is np.ndarray}
    if None in survey.inspected or not survey.inspected.isdisjoint(arrays):
        return True
    return survey.compares_identity and any(map(survey.holds, arrays.values()))


def _has_gaps(x: Any) -> bool:
    """Whether its strides are other than a new array's can be."""
    if x.flags.forc:
        return False
    packed = strides.of_copy(x.shape, x.strides)
    return any(n and n * x.itemsize != stride for n, stride in zip(packed, x.strides, strict=True))


def _as_new(x: Any, others: Sequence[Any]) -> Any:
    if type(x) in PYTHON_SCALARS or (type(x) is np.ndarray and not x.ndim):
        return np.asarray(x)[()]
    if (isinstance(x, np.ndarray) or is_device_array(x)) and any(may_overlap(x, other) for other in others):
        return x.copy("K")
    if type(x) is np.ndarray:
        return x.copy("K") if _has_gaps(x) else _owner(x)
    return x


@contextlib.contextmanager
def _leaving_plain_arrays() -> Iterator[None]:
    """Each view that outlives this becomes a plain array, wherever the body has put it."""
    views: dict[int, weakref.ref[Any]] = {}
    token = _views.set(views)
    try:
        yield
    finally:
        _views.reset(token)
        for reference in list(views.values()):
            make_plain(reference())


def call(
    function: Callable[..., Any], arguments: Sequence[Any], keywords: Sequence[str], out: Any, req: Any, survey: Survey
) -> Any:
    if _needs_the_arrays_themselves(survey, tracing.names_of(function, len(arguments), keywords), arguments):
        returned = tracing.call(function, arguments, keywords)
    else:
        with _leaving_plain_arrays():
            views = {id(x): x.view(View) for x in arguments if type(x) is np.ndarray}
            returned = tracing.call(function, [views.get(id(x), x) for x in arguments], keywords)
    results = list(returned) if type(returned) is tuple else [returned]
    outs = outputs_from(out, len(results), req)
    others = [*arguments, *survey.arrays, *outs]
    for position, result in enumerate(results):
        # Another library's array may share memory with an `out` in ways that only it knows.
        is_exposed = out is not None and len(outs) > 1 and tracing.is_foreign_array(result)
        results[position] = copy_of(result) if is_exposed else _as_new(result, others)
        others.append(result)
    results = store_all(results, outs, req)
    return tuple(results) if type(returned) is tuple else results[0]
