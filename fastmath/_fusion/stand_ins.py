"""The stand-ins for arrays and scalars that a function's body is run on."""

from __future__ import annotations

import math
import operator
import sys
from collections.abc import Callable, Sequence
from typing import Any, NoReturn

from .._core import protocol
from .._core.dtypes import DType, is_device_array, native
from .._core.errors import Unsupported
from .._core.own_numpy import np
from .._core.tasks import Task
from .._functions import piecewise, rounding
from .._functions.angle import angle
from .._functions.reductions import METHODS, OF_NUMPYS, REDUCTIONS
from .._functions.ufunc import UFUNCS, Ufunc
from .._graph import promotion
from .._graph.nodes import Node, Order, is_number
from .._graph.promotion import PYTHON_SCALARS
from .._table import OPERATIONS, Operation
from . import scipy_ufuncs
from .bytecode import is_at_operator
from .identities import is_numpys_ufunc, is_original, numpys_ufunc_for
from .operators import BINARY, COMPARISONS, IN_PLACE, UNARY, function_of
from .recording import PASS_IT_IN, Trace, refuse

_NOT_NUMBERS = (list, tuple, range, str, bytes, type(None))
_OPERATORS = {row: function_of(method) for method, row in (BINARY | COMPARISONS).items()}
#: What to write for these functions and attributes of NumPy's.
_INSTEAD = {
    **dict.fromkeys(
        ("stack", "hstack", "vstack", "concatenate"), "return a tuple, or assign to the slices of an array"
    ),
    **dict.fromkeys(("dot", "vdot", "inner"), "write `(a * b).sum(-1)`"),
    "outer": "write `a[:, None] * b`",
    "full_like": "write `np.ones_like(x) * value`",
    "fill": "write `y[...] = value`",
    "itemsize": "write `x.dtype.itemsize`",
    "mT": "write `x.swapaxes(-1, -2)`",
    "broadcast_to": "leave it out, since each step broadcasts",
    "polyval": "write it out by Horner's rule",
}


def node_of(trace: Trace, x: Any) -> Node:
    if isinstance(x, Tracer):
        if x._trace is not trace or not trace.is_open:
            refuse("a value kept from another call", "return it from the fused function instead")
        return x._node
    if type(x) in (list, tuple, range) or (isinstance(x, np.ndarray) and protocol.is_ours(x)):
        x = np.asarray(x)
    if not (is_number(x) or type(x) is np.ndarray or is_device_array(x)):
        raise Unsupported(f"the body computes with a {type(x).__name__}")
    return trace.constant(x)


def tracer(trace: Trace, node: Node, stays_array: bool = False) -> Any:
    """A Python bool has no stand-in, since `is True` would see through one."""
    if node.is_scalar:
        return trace.pin(node, bool) if node.kind is bool else ScalarTracer(trace, node)
    is_number = node.ndim == 0 and trace.makes_scalars and not stays_array
    return (LateScalarTracer if is_number else ArrayTracer)(trace, node)


def _tracers(trace: Trace, results: Sequence[Node], stays_array: bool = False) -> Any:
    found = [tracer(trace, node, stays_array) for node in results]
    return found[0] if len(found) == 1 else tuple(found)


def apply(row: Operation, operands: Sequence[Any], as_operator: Any = None, **keywords: Any) -> Any:
    """Records a call. On scalars alone Python makes it: as the operator, or as the row's function."""
    trace = next(x._trace for x in operands if isinstance(x, Tracer))
    is_of_scalars = all(is_number(x) or type(x) in (ScalarTracer, LateScalarTracer) for x in operands)
    if as_operator and is_of_scalars:
        return _tracers(trace, trace.in_python(as_operator, row, [node_of(trace, x) for x in operands]))
    if row.compares and (integers := [x for x in operands if isinstance(x, UnknownTracer) and x.dtype.kind in "iu"]):
        operands = promotion.with_infinities(operands, integers[0].dtype)  # which pins a traced scalar's range
    nodes = [node_of(trace, x) for x in operands]
    if all(node.is_scalar for node in nodes) and not keywords and row.name != "where":
        return _tracers(trace, trace.in_python(UFUNCS[row.name], row, nodes))
    if as_operator:
        results = trace.operate(row, nodes)
        trace.operators |= dict.fromkeys(results)
    else:
        results = trace.call(row, nodes, **keywords)
    return _tracers(trace, results, stays_array=row.name == "where")


def _call_row(row: Operation, arguments: Sequence[Any], named: dict[str, Any]) -> Any:
    keywords: dict[str, Any] = {}
    arguments, outs = arguments[: len(row.argument_codes)], arguments[len(row.argument_codes) :]
    outs = [x for x in (*outs, *protocol.as_tuple(named.get("out"))) if x is not None]
    named = named | {"out": outs or None}
    for name, value in named.items():
        if name in ("dtype", "signature") and value is not None:
            keywords["fixed"] = promotion.fixed_signature(row, name, value)
        elif name == "casting":
            keywords[name] = value
        elif name == "order" and value not in ("K", None):
            refuse(f"`order=` in {row.public_name}", "leave it out")
        elif name == "where" and value is not True:
            refuse(f"`where=` in {row.public_name}", "write fm.where(condition, a, b)")
        elif (name == "out" and value is not None) or (name == "req" and value != "write"):
            refuse(
                f"`{name}=` in {row.public_name}" + ", nor `+=` and its like on a NumPy array" * (name == "out"),
                f"write `a = a + b`, or return the value and give `{name}=` to the fused function",
            )
    return apply(row, arguments, **keywords)


def filled(fill: Any, order: Order = "K") -> Callable[..., Any]:
    def like(x: Tracer, dtype: Any = None, **others: Any) -> Any:
        if others:
            refuse(f"`{next(iter(others))}=` in zeros_like and its like", "it takes only `dtype`")
        trace, dtype = x._trace, x.dtype if dtype is None else np.dtype(dtype)
        array = trace.expand(trace.constant(dtype.type(fill)), node_of(trace, x), order)
        return tracer(trace, trace.cast(array, dtype), stays_array=True)

    return like


def _record_reduction(call: protocol.Call) -> Any:
    function: Any = call.function
    arrays = function._arrays_in(call)
    trace = next(x._trace for x in (*call.inputs, *call.keywords.values()) if isinstance(x, Tracer))
    keywords = {name: numbers_in(x) for name, x in call.keywords.items() if name not in arrays}
    if keywords.get("out") is not None:
        refuse(f"`out=` in {call.name}", "return the value, and give `out=` to the fused function")
    if any(isinstance(x, Tracer) for x in keywords.values()):
        raise Unsupported(f"an argument of {call.name} is computed from an array")
    results = function._build(trace, {name: node_of(trace, x) for name, x in arrays.items()}, keywords)
    return _tracers(trace, protocol.as_tuple(results))


#: What NumPy's functions do to a tracer, where that is not a row of the same name. indexing.py adds to it.
NAMESAKES: dict[str, Callable[..., Any]] = {
    "round": rounding.round,
    "around": rounding.round,
    "angle": angle,
    "clip": piecewise.clip,
    "where": lambda *x: piecewise.where(*x) if len(x) == 3 else refuse("where(condition)", "give it three arguments"),
    "nan_to_num": piecewise.nan_to_num,
    "zeros_like": filled(0),
    "empty_like": filled(0),
    "ones_like": filled(1),
    "copy": lambda a, order="K": a.copy(order),
}

_OF_SCALARS_TOO = frozenset(NAMESAKES)


class Tracer:
    __hash__: Any = None

    def __init__(self, trace: Trace, node: Node) -> None:
        self._trace, self._node = trace, node

    def __repr__(self) -> str:
        self._trace.doubt = "it turns an array into text"
        return f"<traced {self.dtype} {'scalar' if self._node.is_scalar else 'array'}>"

    @property
    def dtype(self) -> DType:
        return self._node.dtype

    def astype(self, dtype: Any, *, casting: Any = "unsafe", copy: bool = True) -> Any:
        if not np.can_cast(self.dtype, dtype, casting):
            np.empty(0, self.dtype).astype(dtype, casting=casting)  # for NumPy's error
        if not copy and self.dtype == dtype:
            return self
        # A scalar is always in the machine's byte order.
        dtype = np.dtype(dtype) if issubclass(type(self), ArrayTracer) else native(np.dtype(dtype))
        node = node_of(self._trace, self)
        if node.dtype == dtype and node.ndim > 1 and node.form in ("input", "view"):
            return self.copy("K")
        return self._like_self(self._trace.cast(node, dtype, order="K"))

    def copy(self, order: Any = "C") -> Any:
        if order not in ("C", "K"):
            refuse(f"a copy with order={order!r}")
        return self._like_self(self._trace.expand(node_of(self._trace, self), self._node, order))

    def _made_like(self, order: Any, result: Any) -> Any:
        """The result, with the byte order and layout that ``np.empty_like(self, order=order)`` has."""
        if not self.dtype.isnative and self._node.ndim:
            result = result.astype(self.dtype)
        if self._node.ndim < 2:
            return result
        return tracer(self._trace, self._trace.expand(result._node, self._node, order))

    def _like_self(self, node: Node) -> Any:
        return tracer(self._trace, node, stays_array=issubclass(type(self), ArrayTracer))

    round, clip = rounding.round, piecewise.clip

    def __array_ufunc__(self, ufunc: Any, method: str, *inputs: Any, **named: Any) -> Any:
        name = ufunc.__name__
        is_numpys = is_numpys_ufunc(ufunc)
        if is_numpys and (ours := OF_NUMPYS.get(getattr(ufunc, method))):
            return ours(*inputs, **named)
        if is_numpys and method == "__call__" and name in OPERATIONS:
            # This is also how an operator arrives whose left operand is NumPy's own.
            if name in _OPERATORS and not named and is_at_operator(sys._getframe(1)):
                return apply(OPERATIONS[name], inputs, _OPERATORS[name])
            return _call_row(OPERATIONS[name], inputs, named)
        if method == "__call__" and scipy_ufuncs.is_ours_too(ufunc):
            if named or (result := scipy_ufuncs.call(ufunc, *inputs)) is None:
                raise Unsupported(f"fastmath has no loop for this call of SciPy's {name}")
            return result
        called = name if method == "__call__" else f"{name}.{method}"
        refuse(f"the ufunc {called}, which fastmath lacks", _INSTEAD.get(name, f"build it of others, or {PASS_IT_IN}"))

    def __cupy_override_elementwise_kernel__(self, kernel: Any, *inputs: Any, **named: Any) -> Any:
        """What CuPy's ufuncs call in the place of `__array_ufunc__`."""
        if not self._trace.on_device:
            raise Unsupported(f"it gives {kernel.name} no GPU array")
        if kernel is sys.modules["cupy"]._sorting.search._where_ufunc:
            return piecewise.where(*inputs)
        if (ufunc := numpys_ufunc_for(kernel)) is None or ufunc.__name__ not in OPERATIONS:
            refuse(f"the kernel {kernel.name}")
        return _call_row(OPERATIONS[ufunc.__name__], inputs, named)

    def __array_function__(self, function: Any, types: Any, arguments: Any, named: dict[str, Any]) -> Any:
        name = function.__name__
        if ours := OF_NUMPYS.get(function):
            return ours(*arguments, **named)
        if name in NAMESAKES and is_original(function, "numpy", name):
            return NAMESAKES[name](*arguments, **named)
        refuse(f"{function.__module__}.{name}", _INSTEAD.get(name, PASS_IT_IN))


def _operator(method: str, row: Operation, reflected: bool = False) -> Callable[..., Any]:
    function = function_of(method)

    def operate(self: Tracer, *others: Any) -> Any:
        # Beside a list or a string, a Python number means something else than an array would.
        is_other = others and self._node.kind in PYTHON_SCALARS and isinstance(others[0], _NOT_NUMBERS)
        if len(others) == 2 and type(self) is ScalarTracer:  # pow(a, b, modulus)
            return pow(*numbers_in((others[0], self, others[1]) if reflected else (self, *others)))
        if method == "eq" and type(self) is ScalarTracer and type(others[0]) is float and others[0] != others[0]:
            self._trace.doubt = "`in` finds NaN by its identity"
        if is_other and type(self) is ScalarTracer:
            return function(*(others[0], self._number()) if reflected else (self._number(), *others))
        return apply(row, (*others, self) if reflected else (self, *others), function)

    return operate


def _in_place(row: Operation) -> Callable[..., Any]:
    def update(self: ArrayTracer, other: Any) -> Any:
        if self._is_argument:
            refuse("a change to an argument in place", "write `x = x + y` for `x += y`, or change a copy")
        operands = [node_of(self._trace, x) for x in (self, other)]
        (self._node,) = self._trace.operate(row, operands, out=self._node)
        return self

    return update


def _refusal(what: str, instead: str = PASS_IT_IN) -> Callable[..., NoReturn]:
    return lambda *arguments, **keywords: refuse(what, instead)


class UnknownTracer(Tracer):
    """Its elements do not exist until a pass has run."""

    __bool__ = _refusal(
        "`if`, `while`, `and`, `or` or `not` on an array, nor Python's `min` and `max`",
        "write fm.where(condition, a, b), `&`, `|`, `~`, fm.minimum or fm.maximum",
    )
    __iter__ = _refusal("a loop over a scalar", "loop over an array, or over a range")
    __contains__ = _refusal("`in` on an array", "write `(x == value).any()`")
    __array__ = _refusal(
        "putting a traced value into a real array",
        "leave np.asarray out, return a tuple for np.array([a, b]), and assign into np.zeros_like(x), not np.zeros",
    )
    __float__ = __int__ = __index__ = __complex__ = _refusal(
        "the conversion of an array or its sum to a Python number, as float() and the math module make it",
        "write fm.log for math.log, or convert the fused function's result",
    )
    __matmul__ = __rmatmul__ = _refusal("the matrix product `@`", "multiply outside, or write `(a * b).sum(-1)`")

    def __getattr__(self, name: str) -> Any:
        if name.startswith("_") or not hasattr(np.ndarray, name):
            raise AttributeError(f"an array has no attribute {name!r}")
        refuse(f"an array's `.{name}`", _INSTEAD.get(name, PASS_IT_IN))


class ArrayTracer(UnknownTracer):
    _is_argument = False

    @property  # type: ignore[misc]
    def __class__(self) -> type:
        """So that a body that asks `isinstance` takes the branch that it would take unfused."""
        return np.ndarray

    __round__ = rounding.round


class LateScalarTracer(UnknownTracer):
    """What NumPy would hold as a scalar, such as a sum. Its operators are a scalar's, and none works in place."""

    @property  # type: ignore[misc]
    def __class__(self) -> type:
        return self._node.scalar_type

    def __round__(self, *digits: Any) -> Any:
        if not digits:
            self._trace.doubt = "round() of a scalar gives a Python integer"
        return rounding.round(self, *digits)


def _pinning(convert: Any) -> Callable[..., Any]:
    return lambda self: self._trace.pin(self._node, convert)


def numbers_in(x: Any) -> Any:
    if type(x) in (list, tuple):
        return type(x)(map(numbers_in, x))
    return x._number() if type(x) is ScalarTracer else x


def _itself(x: Any) -> Any:
    return x


class ScalarTracer(Tracer):
    """Arithmetic on it is done again at each call. If the body needs the number itself, the trace is pinned to it."""

    @property  # type: ignore[misc]
    def __class__(self) -> type:
        return type(self._trace.examples[self._node.index])

    __bool__, __float__, __int__, __complex__ = map(_pinning, (bool, float, int, complex))
    __index__, __hash__, __str__ = _pinning(operator.index), _pinning(hash), _pinning(str)
    __floor__, __ceil__, __trunc__, __repr__ = map(_pinning, (math.floor, math.ceil, math.trunc, repr))

    def _number(self) -> Any:
        return self._trace.pin(self._node, _itself)

    def __array__(self, dtype: Any = None, copy: Any = None) -> Any:
        return np.asarray(self._number(), dtype)

    def __format__(self, specification: str) -> str:
        return format(self._number(), specification)

    def __round__(self, *digits: Any) -> Any:
        return round(self._number(), *digits)

    def __array_function__(self, function: Any, types: Any, arguments: Any, named: dict[str, Any]) -> Any:
        is_ours = function.__name__ in _OF_SCALARS_TOO or function in OF_NUMPYS
        if is_ours or any(issubclass(kind, UnknownTracer) for kind in types):
            return super().__array_function__(function, types, arguments, named)
        return function(*numbers_in(arguments), **{name: numbers_in(x) for name, x in named.items()})

    def __getattr__(self, name: str) -> Any:
        if name.startswith("_") or not hasattr(self._trace.examples[self._node.index], name):
            raise AttributeError(f"a scalar has no attribute {name!r}")
        return getattr(self._number(), name)


def _serve(call: protocol.Call) -> Task[Any] | None:
    function = call.function
    if type(function) is not Ufunc:
        return None
    return Task(lambda: _call_row(function._operation, call.inputs, call.named), _refusal("`explain`"))


def _reduce(call: protocol.Call) -> Task[Any]:
    return Task(lambda: _record_reduction(call), _refusal("`explain`"))


protocol.register(Tracer, protocol.Adapter(_serve, reduce=_reduce))

for _name in METHODS:
    setattr(Tracer, _name, REDUCTIONS[_name])
for _method, _name in (COMPARISONS | UNARY | BINARY).items():
    setattr(Tracer, f"__{_method}__", _operator(_method, OPERATIONS[_name]))
for _method, _name in BINARY.items():
    setattr(Tracer, f"__r{_method}__", _operator(_method, OPERATIONS[_name], reflected=True))
for _method in IN_PLACE:
    setattr(ArrayTracer, f"__i{_method}__", _in_place(OPERATIONS[BINARY[_method]]))
