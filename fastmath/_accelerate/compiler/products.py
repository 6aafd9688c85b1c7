"""`@` and `dot`. Each calls the routine that NumPy does, since no other order of adding gives its bits."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

from ..._core.own_numpy import np
from . import formulas, memory
from .memory import Place
from .values import Array, Value
from .writer import Writer

#: Beyond this many products, the call's cost is lost in its work.
_MOST_PRODUCTS = 1 << 20


def _are_alike(a: Any, b: Any, most_axes: int) -> bool:
    are_arrays = all(formulas.is_array(x) and x.ndim <= most_axes for x in (a, b))
    return are_arrays and a.dtype == b.dtype and a.dtype.char in "fd"


def _as_matrix(w: Writer, x: Place, missing_axis: int) -> Place:
    shape, strides = [*x.shape], [*x.strides]
    if len(shape) == 1:
        shape.insert(missing_axis, 1)
        strides.insert(missing_axis, 0)
    strides = [w.select(w.compare("eq", n, 1), 0, stride) for n, stride in zip(shape, strides, strict=True)]
    return x._replace(shape=shape, strides=strides)


def matmul(w: Writer, a: Any, b: Any) -> Any:
    if not _are_alike(a, b, 2):
        return None
    dtype, shape = a.dtype, [*a.shape[:-1], *b.shape[1:]]
    formulas.require_small_example([*a.example.shape, *b.example.shape[1:]], _MOST_PRODUCTS)
    w.require(w.compare("eq", a.shape[-1], b.shape[0]))
    w.spend(w.add(memory.require_small(w, [*a.shape, *b.shape[1:]], _MOST_PRODUCTS), 50))
    w.require(w.compare("sgt", memory.size_of(w, shape), 0))
    make_example = lambda: np.ones([*a.example.shape[:-1], *b.example.shape[1:]], dtype)  # noqa: E731
    made = memory.new_array(w, dtype, shape, make_example) if shape else None
    result = memory.place_of(made) if made else Place(dtype, w.on_stack("double"), [1], [0], True)
    first, second = formulas.in_memory(w, a, b)
    places = _as_matrix(w, first, 0), _as_matrix(w, second, 1), _as_matrix(w, result, int(a.ndim == 2))
    w.runtime("void", "matmul", w.new_constant("matmul", dtype.char), memory.described(w, *places))
    w.uses_floats = True
    w.saves(900)
    return made or memory.load_number(w, dtype.type, dtype, result.data)


def dot(w: Writer, a: Any, b: Any, call: Callable[[Value, Value], Value]) -> Any:
    """`call` writes the call of NumPy's own."""
    if not _are_alike(a, b, 1):
        return None
    w.require(w.compare("eq", a.shape[0], b.shape[0]))
    count, dtype = a.shape[0], a.dtype

    def of_vectors() -> Value:
        first, second = formulas.in_memory(w, a, b, is_packed=True)
        room = w.on_stack("double")
        w.runtime("void", "dot", w.new_constant("dtype", dtype.char), first.data, second.data, (count,), room)
        w.uses_floats = True
        w.spend(w.add(count, 20))
        w.saves(700)
        return memory.load_number(w, dtype.type, dtype, room)

    if any(type(x) is Array and not x.is_packed for x in (a, b)):
        return None
    # NumPy takes a vector of one element for a scalar.
    return w.choose(w.compare("sgt", count, 1), of_vectors, lambda: call(a, b))
