"""Calls of all that is not the user's own code."""

from __future__ import annotations

import functools
from collections.abc import Hashable, Sequence
from typing import Any, NamedTuple

from ..._core.own_numpy import np
from ..._ops.registry import METHODS, OPS, Op
from ..._table import OPERATIONS
from .. import written
from . import arrays, containers, foreign, numbers, numpy_calls, python_calls
from .boxing import settled
from .formulas import is_array
from .values import DICT, LIST, NONE, Array, Number, Object, Unsuitable, Value, are_numbers, describe, is_object
from .writer import Writer

#: Types and contexts, and a function whose result depends on an array's memory.
_NEVER_CALLED = ("errstate", "ndarray", "finfo", "iinfo")


class Arguments(NamedTuple):
    values: Sequence[Value]
    #: They name the last values.
    keywords: tuple[str, ...]
    #: The expression of each.
    places: Sequence[Hashable]
    #: The function of `written` that the callee goes through, or "".
    wrapper: str


def call(w: Writer, function: Object, arguments: Arguments) -> Any:
    (home, *details), values, keywords = function.signature, arguments.values, arguments.keywords
    is_wrapped = arguments.wrapper == "namesake"

    def callee() -> Any:
        if not is_wrapped:
            return function.address
        get = functools.partial(w.get, "namesake", function.address)
        return w.once(("namesake", function.address), get) if w.is_invariant(function.address) else get()

    def by_call(*given: Value) -> Any:
        stand_in = written.namesake(function.example) if is_wrapped else function.example
        return foreign.call(w, callee(), stand_in, given, keywords, may_be_large=details[:1] in (["dot"], ["matmul"]))

    if home == "draw":
        return _draw(w, function, arguments)
    if home == "operation":
        op = OPS[details[0]]
        if op.is_row and len(values) > OPERATIONS[op.name].input_count and keywords in ((), ("out",)):
            return _into(w, op, values, is_wrapped or details[1])
        if op.moves and op.effect == "writes" and len(values) == 3 and not keywords and type(values[0]) is Array:
            foreign.write_into(w, callee(), values[0], values[1:])
            return NONE
        if op.effect == "writes" or op.name in _NEVER_CALLED:
            raise Unsuitable(f"it calls {op.name}")
        result = numpy_calls.written(w, op, values, keywords, is_wrapped or details[1], by_call)
    elif home == "scalar":
        dtype = numpy_calls.dtype_of(function)
        is_plain = dtype is not None and len(values) == 1 and are_numbers(*values) and not keywords
        result = numbers.converted(w, values[0], dtype) if is_plain else None  # type: ignore[arg-type]
    elif home in ("math", "cmath"):
        result = python_calls.of_math(w, details[0], values) if home == "math" and not keywords else None
    elif home in ("builtins", "itertools", "numpy"):
        is_plain = not keywords or (details[0], keywords, len(values)) == ("enumerate", ("start",), 2)
        result = python_calls.of_builtins(w, details[0], values, arguments.places, is_wrapped) if is_plain else None
    else:
        raise Unsuitable(f"it calls {getattr(function.example, '__name__', 'an object')}, which may do anything")
    return by_call(*values) if result is None else result


def _into(w: Writer, op: Op, values: Sequence[Any], is_ours: bool) -> Any:
    """A ufunc's call, whose last argument is its `out`."""
    *inputs, out = values
    result = numpy_calls.of_row(w, op, inputs, is_ours)
    if not (type(out) is Array and result and result.dtype == out.dtype and getattr(result, "ndim", 0) <= out.ndim):
        raise Unsuitable(f"it calls {op.name} with an `out` that only NumPy can fill")
    arrays.store(w, out, result)
    return out


def _draw(w: Writer, function: Object, arguments: Arguments) -> Any:
    """An undone draw is given again by `drawing`, so the call as written must go through that."""
    if arguments.wrapper != "drawing":
        raise Unsuitable("it draws random numbers under another name")
    kind, name = type(function.example.__self__), function.signature[2]
    spare = kind(np.random.PCG64(0)) if kind.__name__ == "Generator" else kind(0)
    values = [settled(w, x) for x in arguments.values]
    w.draws, w.effect_count = True, w.effect_count + 1
    return foreign.call(w, function.address, getattr(spare, name), values, arguments.keywords, way="draw")


def call_method(w: Writer, owner: Any, name: str, arguments: Arguments, place: Hashable) -> Any:
    """That of an array, a number, a list or a dict. `place` is the owner's expression."""
    values, keywords = arguments.values, arguments.keywords
    if is_object(owner, LIST) and (name, len(values), keywords) == ("append", 1, ()):
        containers.append(w, owner, settled(w, values[0]), place)
        return NONE
    if is_object(owner, LIST) and (name, values, keywords) == ("pop", [], ()):
        return containers.pop(w, owner, place)
    if is_object(owner, DICT) and name == "get" and len(values) in (1, 2) and not keywords:
        return containers.entry(w, owner, values[0], place, settled(w, (*values, NONE)[1]))
    if is_array(owner) and (name, len(values), keywords) == ("fill", 1, ()) and are_numbers(*values):
        arrays.store(w, settled(w, owner), values[0])
        return NONE
    op = METHODS.get(name)
    is_quiet = name in ("item", "tolist") or (op and len(values) - len(keywords) <= (op.method or 0))
    if not (is_array(owner) or type(owner) is Number) or not is_quiet:
        raise Unsuitable(f"it calls {name} of {describe(owner)}")
    is_wrapped = arguments.wrapper == "namesake"

    def stand_in(example: Any, *examples: Any, **named: Any) -> Any:
        method = getattr(example, name)
        return (written.namesake(method) if is_wrapped else method)(*examples, **named)

    stand_in.__name__ = name

    def by_call(*given: Value) -> Any:
        method = w.object("literal", (name,) if is_wrapped else name)
        return foreign.call(w, method, stand_in, given, keywords, may_be_large=name == "dot", way="call_method")

    result = (
        numpy_calls.written(w, op, [owner, *values], keywords, is_wrapped, by_call) if op and is_array(owner) else None
    )
    return by_call(owner, *values) if result is None else result
