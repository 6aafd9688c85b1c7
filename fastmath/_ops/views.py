"""Builds views, questions about a shape, and assignments to a part of an array.

A view gives a `Viewing` or a `Part` of its first argument, since the front end must tie the two together. Where NumPy
returns that argument itself, so does the function.
"""

from __future__ import annotations

import functools
import math
import operator
from collections.abc import Callable
from typing import TYPE_CHECKING, Any, NamedTuple

from numpy.lib.array_utils import normalize_axis_tuple

from .._core.dtypes import BOOL, DType, is_device_array
from .._core.errors import Unsupported
from .._core.layouts import Shape
from .._core.own_numpy import np
from .._graph.nodes import Node
from .._graph.views import Viewing
from .._table import OPERATIONS
from .outcomes import refuse

if TYPE_CHECKING:
    from .builder import Builder


class Part(NamedTuple):
    """The "real" or the "imag" parts."""

    name: str


def indexed(builder: Builder, x: Any) -> Node:
    """The node of an array whose axes the code is about to use."""
    builder.treats_as_numpys = True
    return builder.node_of(x)


def integers(builder: Builder, *arguments: Any) -> tuple[int, ...]:
    """The integers that are given one by one, or as a sequence."""
    arguments = builder.value_of(arguments)
    is_sequence = len(arguments) == 1 and isinstance(arguments[0], (tuple, list))
    return tuple(map(operator.index, arguments[0] if is_sequence else arguments))


def shape(builder: Builder, a: Any) -> Shape:
    return builder.shape_of(indexed(builder, a))


def ndim(builder: Builder, a: Any) -> int:
    return indexed(builder, a).ndim


def size(builder: Builder, a: Any, axis: Any = None) -> int:
    return math.prod(shape(builder, a)) if axis is None else int(shape(builder, a)[builder.value_of(axis)])


def part(name: str, builder: Builder, val: Any) -> Any:
    return val if indexed(builder, val).dtype.kind != "c" and name == "real" else Part(name)


def transpose(builder: Builder, a: Any, *given: Any, axes: Any = None) -> Any:
    given, count = given or (axes,), ndim(builder, a)
    order = tuple(reversed(range(count))) if given[0] is None else integers(builder, *given)
    np.empty((0,) * count).transpose(order)  # for NumPy's error
    return a if builder.is_scalar(a) else Viewing("transpose", normalize_axis_tuple(order, count))


def permute(name: str, builder: Builder, a: Any, *arguments: Any, **named: Any) -> Any:
    """NumPy's function of this name tells the order, on an array whose lengths are the numbers of its axes."""
    count = ndim(builder, a)
    model = np.ndarray(range(count), bool, b"\0", strides=(0,) * count)
    return transpose(builder, a, getattr(np, name)(model, *builder.value_of(arguments), **named).shape)


def reshape(builder: Builder, a: Any, *lengths: Any, shape: Any = None, order: Any = "C", copy: Any = None) -> Any:
    if order != "C" or copy is not None:
        raise Unsupported("it gives reshape an `order` or `copy`")
    indexed(builder, a)
    found = integers(builder, *(lengths or [shape]))
    return a if builder.is_scalar(a) and not found else Viewing("reshape", found)


def ravel(builder: Builder, a: Any, order: Any = "C") -> Any:
    return reshape(builder, a, -1, order=order)


def expand_dims(builder: Builder, a: Any, axis: Any) -> Viewing:
    axes = integers(builder, axis)
    count = ndim(builder, a) + len(axes)
    axes = normalize_axis_tuple(axes, count)
    return Viewing.index(tuple(None if k in axes else slice(None) for k in range(count)))


def squeeze(builder: Builder, a: Any, axis: Any = None) -> Any:
    if builder.is_scalar(a):
        return a
    lengths = shape(builder, a)
    axes = [k for k, n in enumerate(lengths) if n == 1]
    if axis is not None:
        axes = [*normalize_axis_tuple(integers(builder, axis), len(lengths))]
    if any(lengths[k] != 1 for k in axes):
        raise ValueError("cannot select an axis to squeeze out which has size not equal to one")
    return Viewing.index(tuple(0 if k in axes else slice(None) for k in range(len(lengths))))


def flip(builder: Builder, m: Any, axis: Any = None) -> Any:
    count = ndim(builder, m)
    axes = range(count) if axis is None else normalize_axis_tuple(integers(builder, axis), count)
    key = tuple(slice(None, None, -1 if k in axes else 1) for k in range(count))
    return Viewing.index(key) if count else builder.node_of(m)


def flipud(builder: Builder, m: Any) -> Any:
    return flip(builder, m, 0)


def fliplr(builder: Builder, m: Any) -> Any:
    return flip(builder, m, 1)


def basic_index(builder: Builder, key: Any) -> tuple[Any, ...] | None:
    """The parts of an index that gives a view. None for one that copies, such as a mask or a list."""

    def number(x: Any) -> Any:
        return None if x is None else operator.index(x)

    parts = builder.value_of(key if type(key) is tuple else (key,))
    copying = (np.ndarray, list, tuple, range, bool, np.bool_)
    if any(builder.is_symbol(x) or isinstance(x, copying) or is_device_array(x) for x in parts):
        return None
    for x in parts:
        if not (x is None or x is ... or type(x) is slice or isinstance(x, (int, np.integer))):
            np.empty(1)[x]  # for NumPy's error
    return tuple(
        x if x is ... else slice(*map(number, (x.start, x.stop, x.step))) if type(x) is slice else number(x)
        for x in parts
    )


def is_mask(builder: Builder, key: Any) -> bool:
    return (builder.is_symbol(key) or isinstance(key, (np.ndarray, np.bool_))) and builder.node_of(key).dtype == BOOL


def mask_for(builder: Builder, array: Node, mask: Node) -> Node:
    """A mask of the array's first axes, as one of them all."""
    builder.masks.append((array, mask))
    is_partial = 0 < mask.ndim < array.ndim
    return builder.view(mask, Viewing.index((..., *[None] * (array.ndim - mask.ndim)))) if is_partial else mask


def _as_assigned(dtype: DType, value: Any) -> Any:
    """An assignment has rules of its own for a scalar that does not fit."""
    element = np.empty(1, dtype)
    element[:] = value
    return element[0]


@functools.cache
def _assigner(dtype: DType) -> Callable[[Any], Any]:
    return functools.update_wrapper(functools.partial(_as_assigned, dtype), _as_assigned, ("__name__",))


def as_elements_of(builder: Builder, array: Node, value: Any) -> Node:
    """What is assigned to a part of the array, in its dtype."""
    if type(value) in (list, tuple, range):
        raise Unsupported(f"it assigns a {type(value).__name__} to elements")
    if not array.dtype.isnative:
        raise Unsupported("it assigns to an array that is not in the machine's byte order")
    new, dtype = builder.node_of(value), array.dtype
    if builder.is_scalar(value):
        (new,) = builder.in_python(_assigner(dtype), OPERATIONS["positive"], [new])
    return builder.cast(new, dtype) if new.dtype != dtype else new


def assigned(builder: Builder, x: Any, key: Any, value: Any) -> Node:
    """The array after ``x[key] = value``, where the key is basic or has a mask."""
    array, parts = indexed(builder, x), basic_index(builder, key)
    new = as_elements_of(builder, array, value)
    if parts is not None:
        if new.ndim > (viewing := Viewing.index(parts)).ndim(array.ndim):
            raise Unsupported("it assigns an array to a part that has fewer dimensions")
        return builder.paste(array, viewing, new)
    if is_mask(builder, key) and new.ndim == 0 and (mask := builder.node_of(key)).ndim <= array.ndim:
        mask = mask_for(builder, array, mask)
        return builder.written_into(array, builder.step("where", array.dtype, mask, new, array), mask)
    refuse("this assignment through a mask", "write `y = fm.where(mask, new, y)`")
