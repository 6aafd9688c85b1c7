"""The stand-ins for arrays and scalars that a function's body is run on."""

from __future__ import annotations

import math
import operator
import sys
from collections.abc import Callable, Sequence
from typing import Any, NoReturn

import numpy as np

from .._backends import Unsupported
from .._dtypes import DType, is_device_array, native
from .._functions import choices, rounding
from .._functions.rows import UFUNCS
from .._table import OPERATIONS, Operation
from .._wrapper import planning
from .._wrapper.ufunc import Ufunc
from .bytecode import is_at_operator
from .operators import BINARY, COMPARISONS, UNARY
from .trace import PYTHON_SCALARS, Trace, Value, is_number

_NOT_NUMBERS = (list, tuple, range, str, bytes, type(None))
_OPERATORS = {row: getattr(operator, f"__{method}__") for method, row in (BINARY | COMPARISONS).items()}
_PASS_IT_IN = "compute it before the call and pass it in, or apply it to the result"


def refuse(what: str, instead: str = _PASS_IT_IN) -> NoReturn:
    raise TypeError(f"fuse cannot trace {what}: {instead}")


def value_of(trace: Trace, x: Any) -> Value:
    if isinstance(x, Tracer):
        if x._trace is not trace or not trace.is_open:
            refuse("a value kept from another call", "return it from the fused function instead")
        return x._value
    if type(x) in (list, tuple, range) or (isinstance(x, np.ndarray) and hasattr(type(x), "_fastmath_call")):
        x = np.asarray(x)
    if not (is_number(x) or type(x) is np.ndarray or is_device_array(x)):
        raise Unsupported(f"the body computes with a {type(x).__name__}")
    return trace.constant(x)


def tracer(trace: Trace, value: Value, stays_array: bool = False) -> Any:
    """A Python bool has no stand-in, since `is True` would see through one."""
    if value.is_scalar:
        return trace.pin(value, bool) if value.kind is bool else ScalarTracer(trace, value)
    is_number = value.ndim == 0 and trace.makes_scalars and not stays_array
    return (LateScalarTracer if is_number else ArrayTracer)(trace, value)


def _within_range(operands: Sequence[Any]) -> list[Any]:
    """For a comparison, as `planning.with_infinities`. Comparing a traced scalar pins the outcome."""
    dtypes = [x.dtype for x in operands if isinstance(x, _UnknownTracer) and x.dtype.kind in "iu"]
    low, high = (np.iinfo(dtypes[0]).min, np.iinfo(dtypes[0]).max) if dtypes else (0, 0)
    return [
        (np.inf if x > 0 else -np.inf) if dtypes and x.__class__ is int and not low <= x <= high else x
        for x in operands
    ]


def apply(row: Operation, operands: Sequence[Any], as_operator: Any = None, **keywords: Any) -> Any:
    """Records a call. On scalars alone Python makes it: as the operator, or as the row's function."""
    trace = next(x._trace for x in operands if isinstance(x, Tracer))
    is_of_scalars = all(is_number(x) or type(x) in (ScalarTracer, LateScalarTracer) for x in operands)
    if as_operator and is_of_scalars:
        return tracer(trace, trace.in_python(as_operator, row, [value_of(trace, x) for x in operands]))
    values = [value_of(trace, x) for x in (_within_range(operands) if row.signature == "TT->?" else operands)]
    if all(value.is_scalar for value in values) and not keywords and row.name != "where":
        return tracer(trace, trace.in_python(UFUNCS[row.name], row, values))
    result = trace.call(row, values, **keywords)
    if as_operator:
        trace.operators[result] = None
    return tracer(trace, result, stays_array=row.name == "where")


def _call_row(row: Operation, arguments: Sequence[Any], named: dict[str, Any]) -> Any:
    keywords: dict[str, Any] = {}
    named = named | dict(zip(["out"], arguments[row.input_count + len(row.parameters) :], strict=False))
    for name, value in named.items():
        if name in ("dtype", "signature") and value is not None:
            keywords["fixed"] = planning.fixed_signature(row.input_count, name, value)
        elif name == "casting":
            keywords[name] = value
        elif name == "where" and value is not True:
            refuse(f"`where=` in {row.public_name}", "write fm.where(condition, a, b)")
        elif (name == "out" and value is not None) or (name == "req" and value != "write"):
            refuse(
                f"`{name}=` in {row.public_name}" + ", nor `+=` and its like on a NumPy array" * (name == "out"),
                f"write `a = a + b`, or return the value and give `{name}=` to the fused function",
            )
    return apply(row, arguments[: row.input_count + len(row.parameters)], **keywords)


def _invert(x: Any) -> Any:
    np.invert.resolve_dtypes((x.dtype, None))  # for NumPy's error
    return apply(OPERATIONS["bitwise_xor"], (x, ~np.zeros((), native(x.dtype))[()]), operator.xor)


def _logical(combine: Callable[[Any, Any], Any]) -> Callable[[Any, Any], Any]:
    return lambda a, b: combine(UFUNCS["not_equal"](a, 0), UFUNCS["not_equal"](b, 0))


def _filled(fill: Any) -> Callable[..., Any]:
    def like(x: Tracer, dtype: Any = None, **others: Any) -> Any:
        if others:
            refuse(f"`{next(iter(others))}=` in zeros_like or ones_like", "it takes only `dtype`")
        constant = x._trace.constant(np.dtype(dtype or x.dtype).type(fill))
        return tracer(x._trace, x._trace.expand(constant, value_of(x._trace, x)), stays_array=True)

    return like


def _reducer(name: str) -> Callable[..., Any]:
    def reduce(
        x: Tracer, axis: Any = None, *, dtype: Any = None, out: Any = None, keepdims: Any = False, **rest: Any
    ) -> Any:
        if out is not None or rest:
            refuse(f"`{next(iter(rest), 'out')}=` in {name}", "it takes `axis`, `dtype` and `keepdims`")
        if axis is not None:
            axis = tuple(map(operator.index, axis)) if type(axis) is tuple else operator.index(axis)
        return tracer(x._trace, x._trace.reduce(name, value_of(x._trace, x), axis, bool(keepdims), dtype))

    return reduce


_REDUCERS = {name: _reducer(name) for name in ("sum", "mean", "min", "max")}
REDUCTION_OF_UFUNC = {"add": "sum", "minimum": "min", "maximum": "max"}

#: What NumPy's functions do to a tracer, where that is not a row of the same name.
_NAMESAKES: dict[str, Callable[..., Any]] = {
    **_REDUCERS,
    "amin": _REDUCERS["min"],
    "amax": _REDUCERS["max"],
    "round": rounding.round,
    "around": rounding.round,
    "clip": choices.clip,
    "where": lambda *x: choices.where(*x) if len(x) == 3 else refuse("where(condition)", "give it three arguments"),
    "invert": _invert,
    "logical_not": lambda x: UFUNCS["equal"](x, 0),
    "logical_and": _logical(UFUNCS["bitwise_and"]),
    "logical_or": _logical(UFUNCS["bitwise_or"]),
    "logical_xor": _logical(UFUNCS["bitwise_xor"]),
    "zeros_like": _filled(0),
    "ones_like": _filled(1),
}


class Tracer:
    __hash__: Any = None

    def __init__(self, trace: Trace, value: Value) -> None:
        self._trace, self._value = trace, value

    def __repr__(self) -> str:
        self._trace.doubt = "it turns an array into text"
        return f"<traced {self.dtype} {'scalar' if self._value.is_scalar else 'array'}>"

    @property
    def dtype(self) -> DType:
        return self._value.dtype

    def astype(self, dtype: Any, *, casting: Any = "unsafe", copy: bool = True) -> Any:
        if not np.can_cast(self.dtype, dtype, casting):
            np.empty(0, self.dtype).astype(dtype, casting=casting)  # for NumPy's error
        if not copy and self.dtype == dtype:
            return self
        return self._like_self(self._trace.cast(value_of(self._trace, self), np.dtype(dtype)))

    def copy(self) -> Any:
        return self._like_self(self._trace.expand(value_of(self._trace, self), self._value))

    def _like_self(self, value: Value) -> Any:
        return tracer(self._trace, value, stays_array=type(self) is ArrayTracer)

    round, clip = rounding.round, choices.clip
    sum, mean, min, max = _REDUCERS.values()

    def __divmod__(self, other: Any) -> tuple[Any, Any]:
        return self // other, self % other

    def __rdivmod__(self, other: Any) -> tuple[Any, Any]:
        return other // self, other % self

    @staticmethod
    def _fastmath_call(function: Any, arguments: tuple[Any, ...], named: dict[str, Any], out: Any) -> Any:
        return _call_row(function._operation, arguments, named) if type(function) is Ufunc else NotImplemented

    def __array_ufunc__(self, ufunc: Any, method: str, *inputs: Any, **named: Any) -> Any:
        name = ufunc.__name__
        is_numpys = getattr(np, name, None) is ufunc
        if is_numpys and method == "reduce" and name in REDUCTION_OF_UFUNC:
            return _REDUCERS[REDUCTION_OF_UFUNC[name]](*inputs, **({"axis": 0} | named))
        if is_numpys and method == "__call__" and name in OPERATIONS:
            # This is also how an operator arrives whose left operand is NumPy's own.
            if name in _OPERATORS and not named and is_at_operator(sys._getframe(1)):
                return apply(OPERATIONS[name], inputs, _OPERATORS[name])
            return _call_row(OPERATIONS[name], inputs, named)
        if is_numpys and method == "__call__" and name in _NAMESAKES and not named:
            return _NAMESAKES[name](*inputs)
        called = name if method == "__call__" else f"{name}.{method}"
        refuse(f"the ufunc {called}, which fastmath lacks", f"build it of fastmath's functions, or {_PASS_IT_IN}")

    def __array_function__(self, function: Any, types: Any, arguments: Any, named: dict[str, Any]) -> Any:
        name = function.__name__
        if name in _NAMESAKES and getattr(np, name) is function:
            return _NAMESAKES[name](*arguments, **named)
        refuse(f"{function.__module__}.{name}")


def _operator(method: str, row: Operation, reflected: bool = False) -> Callable[..., Any]:
    function = getattr(operator, f"__{method}__")

    def operate(self: Tracer, *others: Any) -> Any:
        # Beside a list or a string, a Python number means something else than an array would.
        is_other = others and self._value.kind in PYTHON_SCALARS and isinstance(others[0], _NOT_NUMBERS)
        if len(others) == 2 and type(self) is ScalarTracer:  # pow(a, b, modulus)
            return pow(*_numbers_in((others[0], self, others[1]) if reflected else (self, *others)))
        if method == "eq" and type(self) is ScalarTracer and type(others[0]) is float and others[0] != others[0]:
            self._trace.doubt = "`in` finds NaN by its identity"
        if is_other and type(self) is ScalarTracer:
            return function(*(others[0], self._number()) if reflected else (self._number(), *others))
        return apply(row, (*others, self) if reflected else (self, *others), function)

    return operate


def _in_place(row: Operation) -> Callable[..., Any]:
    def update(self: ArrayTracer, other: Any) -> Any:
        if self._is_argument:
            refuse("a change to an argument in place", "write `x = x + y` for `x += y`, or give `out=` to the call")
        operands = [value_of(self._trace, x) for x in (self, other)]
        self._value = self._trace.call(row, operands, out=self._value)
        return self

    return update


def _refusal(what: str, instead: str = _PASS_IT_IN) -> Callable[..., NoReturn]:
    return lambda *arguments, **keywords: refuse(what, instead)


class _UnknownTracer(Tracer):
    """Its elements do not exist until a pass has run."""

    __bool__ = _refusal(
        "`if`, `while`, `and`, `or` or `not` on an array, nor Python's `min` and `max`",
        "write fm.where(condition, a, b), `&`, `|`, `~`, fm.minimum or fm.maximum",
    )
    __getitem__ = _refusal("indexing", "index the array before the call and pass the view in, or write fm.where")
    __setitem__ = _refusal("assignment to elements", "write fm.where(condition, new, old)")
    __iter__ = __contains__ = _refusal("a loop over an array", "write x.sum(), or unpack it before the call")
    __len__ = _refusal("len() of an array", "pass the length in as a scalar")
    __array__ = _refusal("a foreign call that converts its argument to an array, as np.asarray does")
    __float__ = __int__ = __index__ = __complex__ = _refusal(
        "the conversion of an array to a number, as float() and the math module make it", "write fm.log for math.log"
    )
    __matmul__ = __rmatmul__ = _refusal("the matrix product `@`")
    __invert__ = _invert

    def __getattr__(self, name: str) -> Any:
        if name.startswith("_") or not hasattr(np.ndarray, name):
            raise AttributeError(f"an array has no attribute {name!r}")
        refuse(f"an array's `.{name}`")


class ArrayTracer(_UnknownTracer):
    _is_argument = False

    @property  # type: ignore[misc]
    def __class__(self) -> type:
        """So that a body that asks `isinstance` takes the branch that it would take unfused."""
        return np.ndarray

    __round__ = rounding.round


class LateScalarTracer(_UnknownTracer):
    """What NumPy would hold as a scalar, such as a sum. Its operators are a scalar's, and none works in place."""

    @property  # type: ignore[misc]
    def __class__(self) -> type:
        return self._value.scalar_type

    def __round__(self, *digits: Any) -> Any:
        if not digits:
            self._trace.doubt = "round() of a scalar gives a Python integer"
        return rounding.round(self, *digits)


def _pinning(convert: Any) -> Callable[..., Any]:
    return lambda self: self._trace.pin(self._value, convert)


def _numbers_in(x: Any) -> Any:
    if type(x) in (list, tuple):
        return type(x)(map(_numbers_in, x))
    return x._number() if type(x) is ScalarTracer else x


def _itself(x: Any) -> Any:
    return x


class ScalarTracer(Tracer):
    """Arithmetic on it is done again at each call. If the body needs the number itself, the trace is pinned to it."""

    @property  # type: ignore[misc]
    def __class__(self) -> type:
        return type(self._trace.examples[self._value.index])

    __bool__, __float__, __int__, __complex__ = map(_pinning, (bool, float, int, complex))
    __index__, __hash__, __str__ = _pinning(operator.index), _pinning(hash), _pinning(str)
    __floor__, __ceil__, __trunc__, __repr__ = map(_pinning, (math.floor, math.ceil, math.trunc, repr))

    def _number(self) -> Any:
        return self._trace.pin(self._value, _itself)

    def __array__(self, dtype: Any = None, copy: Any = None) -> Any:
        return np.asarray(self._number(), dtype)

    def __format__(self, specification: str) -> str:
        return format(self._number(), specification)

    def __round__(self, *digits: Any) -> Any:
        return round(self._number(), *digits)

    def __invert__(self) -> Any:
        return tracer(self._trace, self._trace.in_python(operator.invert, None, [self._value]))

    def __array_function__(self, function: Any, types: Any, arguments: Any, named: dict[str, Any]) -> Any:
        if function.__name__ in _NAMESAKES or any(issubclass(kind, _UnknownTracer) for kind in types):
            return super().__array_function__(function, types, arguments, named)
        return function(*_numbers_in(arguments), **{name: _numbers_in(x) for name, x in named.items()})

    def __getattr__(self, name: str) -> Any:
        if name.startswith("_") or not hasattr(self._trace.examples[self._value.index], name):
            raise AttributeError(f"a scalar has no attribute {name!r}")
        return getattr(self._number(), name)


for _method, _name in (COMPARISONS | UNARY | BINARY).items():
    setattr(Tracer, f"__{_method}__", _operator(_method, OPERATIONS[_name]))
for _method, _name in BINARY.items():
    setattr(Tracer, f"__r{_method}__", _operator(_method, OPERATIONS[_name], reflected=True))
    setattr(ArrayTracer, f"__i{_method}__", _in_place(OPERATIONS[_name]))
