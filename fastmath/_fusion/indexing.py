"""What a stand-in does when it is indexed, assigned to, transposed, reshaped, or asked for its parts or shape."""

from __future__ import annotations

import functools
import math
import operator
from collections.abc import Callable, Iterator
from typing import Any

from numpy.lib.array_utils import normalize_axis_index, normalize_axis_tuple

from .._core.dtypes import BOOL, DType, is_device_array, native, text_of
from .._core.errors import Unsupported
from .._core.layouts import Shape
from .._core.own_numpy import np
from .._graph.nodes import Node
from .._graph.views import Viewing
from .._table import OPERATIONS
from . import stand_ins
from .recording import refuse
from .stand_ins import ArrayTracer, LateScalarTracer, ScalarTracer, Tracer, node_of, tracer

_MOST_UNPACKED = 64


class ViewTracer(ArrayTracer):
    """Its node follows that of the array it views, and a change to it is one to that array."""

    def __init__(self, parent: Any, viewing: Viewing) -> None:
        self._trace, self._parent, self._viewing = parent._trace, parent, viewing
        self._is_argument = getattr(parent, "_is_argument", False)
        self._viewed = node_of(self._trace, parent)
        self._view = self._part_of(self._viewed)

    def _part_of(self, whole: Node) -> Node:
        return self._trace.view(whole, self._viewing)

    def _with_part(self, whole: Node, part: Node) -> Node:
        return self._trace.paste(whole, self._viewing, part)

    def _require_shared_memory(self) -> None:
        if self._viewing.method == "reshape":
            raise Unsupported("it changes an array that has been reshaped, which may or may not have copied it")

    @property
    def _node(self) -> Node:
        if self._parent._node is not self._viewed and self._trace.is_open:
            self._require_shared_memory()
            self._viewed = self._parent._node
            self._view = self._part_of(self._viewed)
        return self._view

    @_node.setter
    def _node(self, node: Node) -> None:
        self._require_shared_memory()
        self._parent._node = self._with_part(self._parent._node, node)


class PartTracer(ViewTracer):
    """The real or the imaginary parts of a complex array, which are computed in its pass."""

    def __init__(self, parent: Any, name: str) -> None:
        self._name = name
        super().__init__(parent, Viewing.index((...,)))

    def _part_of(self, whole: Node) -> Node:
        part = self._trace.step(self._name, native(whole.dtype), whole)
        return part if whole.dtype.isnative else self._trace.cast(part, part.dtype.newbyteorder())

    def _with_part(self, whole: Node, part: Node) -> Node:
        dtype = native(whole.dtype)
        parts = [part if name == self._name else self._trace.step(name, dtype, whole) for name in ("real", "imag")]
        return self._trace.cast(self._trace.step("from_parts", dtype, *parts), whole.dtype)


def _part(name: str, x: Any) -> Any:
    x._trace.treats_as_numpys = True
    if x.dtype.kind != "c" and name == "real":
        return x
    if x.dtype.kind != "c":
        zeros = x._like_self(node_of(x._trace, stand_ins.filled(0, "A")(x)))
        zeros._is_argument = True  # NumPy's are read-only
        return zeros
    if x.dtype.itemsize > 16:
        raise Unsupported(f"fastmath has no kernels for {text_of(x.dtype)}")
    part = PartTracer(x, name)
    return part if isinstance(x, ArrayTracer) else tracer(x._trace, part._node)


def _conjugate(x: Any) -> Any:
    return np.conjugate(x) if x.dtype.kind == "c" else x


def _viewed(x: Any, viewing: Viewing) -> Any:
    x._trace.treats_as_numpys = True
    return ViewTracer(x if isinstance(x, ArrayTracer) else _as_array(x), viewing)


def _as_array(x: Tracer) -> Any:
    node = node_of(x._trace, x)
    return tracer(x._trace, x._trace.expand(node, node), stays_array=True)


def _is_array(x: Any) -> bool:
    return isinstance(x, (np.ndarray, list, tuple, range)) or type(x) is LateScalarTracer or is_device_array(x)


def _basic(key: Any) -> tuple[Any, ...] | None:
    """None for an index that copies, such as a mask or a list."""

    def number(x: Any) -> Any:
        return None if x is None else operator.index(x)

    parts = key if type(key) is tuple else (key,)
    if any(_is_array(x) or isinstance(x, (bool, np.bool_)) for x in parts):
        return None
    for x in parts:
        if not (x is None or x is ... or type(x) is slice or isinstance(x, (int, np.integer))):
            np.empty(1)[x._number() if type(x) is ScalarTracer else x]  # for NumPy's error
    return tuple(
        x if x is ... else slice(*map(number, (x.start, x.stop, x.step))) if type(x) is slice else number(x)
        for x in parts
    )


def _is_mask(key: Any) -> bool:
    return isinstance(key, (np.ndarray, np.bool_)) and key.dtype == BOOL


def _get(x: Any, key: Any) -> Any:
    if (parts := _basic(key)) is None:
        if _is_mask(key):
            refuse(
                "reading the elements that a mask chooses",
                "write fm.where(mask, a, b), or give `where=` to a reduction",
            )
        refuse("indexing by an array, a list or a computed number", "index before the call, and pass the result in")
    view = _viewed(x, Viewing.index(parts))
    return view if view.ndim or ... in parts else tracer(x._trace, view._node)


def _as_assigned(dtype: DType, value: Any) -> Any:
    """An assignment has rules of its own for a scalar that does not fit."""
    element = np.empty(1, dtype)
    element[:] = value
    return element[0]


@functools.cache
def _assigner(dtype: DType) -> Callable[[Any], Any]:
    return functools.update_wrapper(functools.partial(_as_assigned, dtype), _as_assigned, ("__name__",))


def _set(x: Any, key: Any, value: Any) -> None:
    trace, parts = x._trace, _basic(key)
    if x._is_argument:
        refuse("assignment to an argument's elements", "assign to a copy, as in `y = x.copy()`, and return that")
    viewing = None if parts is None else Viewing.index(parts)
    if type(value) is ViewTracer and value._parent is x and value._viewing == viewing:
        return  # the end of `x[1:] += y`
    if type(value) in (list, tuple, range):
        raise Unsupported(f"it assigns a {type(value).__name__} to elements")
    if not x.dtype.isnative:
        raise Unsupported("it assigns to an array that is not in the machine's byte order")
    array, new, dtype = node_of(trace, x), node_of(trace, value), x.dtype
    trace.treats_as_numpys = True
    if new.is_scalar or type(value) is LateScalarTracer:
        (new,) = trace.in_python(_assigner(dtype), OPERATIONS["positive"], [new])
    new = trace.cast(new, dtype) if new.dtype != dtype else new
    if viewing:
        if new.ndim > viewing.ndim(array.ndim):
            raise Unsupported("it assigns an array to a part that has fewer dimensions")
        x._node = trace.paste(array, viewing, new)
    elif _is_mask(key) and new.ndim == 0 and key.ndim <= array.ndim:
        mask = node_of(trace, key)
        trace.masks.append((array, mask))
        if 0 < mask.ndim < array.ndim:
            mask = trace.view(mask, Viewing.index((..., *[None] * (array.ndim - mask.ndim))))
        x._node = trace.written_into(array, trace.step("where", dtype, mask, new, array), mask)
    elif any(map(_is_mask, key if type(key) is tuple else (key,))):
        refuse("assignment through a mask, except `y[mask] = number`", "write `y = fm.where(mask, new, y)`")
    else:
        refuse("assignment through a list or an array of indices", "assign to each index or slice in turn")


def _shape(x: Any) -> Shape:
    return x._trace.shape_of(node_of(x._trace, x))  # type: ignore[no-any-return]


def _ndim(x: Any) -> int:
    x._trace.treats_as_numpys = True
    return int(x._node.ndim)


def _size(x: Any, axis: Any = None) -> int:
    return math.prod(_shape(x)) if axis is None else _shape(x)[axis]


def _length(x: Any) -> int:
    if not x.ndim:
        raise TypeError("len() of unsized object")
    return _shape(x)[0]


def _rows(x: Any) -> Iterator[Any]:
    if not x.ndim or (length := len(x)) > _MOST_UNPACKED:
        refuse(
            f"a loop over an array of more than {_MOST_UNPACKED} rows, or of none", "write it with slices or x.sum()"
        )
    return (x[i] for i in range(length))


def _numbers(arguments: tuple[Any, ...]) -> tuple[int, ...]:
    """Given one by one, or as a sequence."""
    is_sequence = len(arguments) == 1 and isinstance(arguments[0], (tuple, list))
    return tuple(map(operator.index, arguments[0] if is_sequence else arguments))


def _transpose(x: Any, *axes: Any) -> Any:
    if type(x) is LateScalarTracer and axes in ((), (None,), ((),)):
        return x
    order = tuple(reversed(range(x.ndim))) if not axes or axes[0] is None else _numbers(axes)
    np.empty((0,) * x.ndim).transpose(order)  # for NumPy's error
    return _viewed(x, Viewing("transpose", normalize_axis_tuple(order, x.ndim)))


def _permuted(function: Callable[..., Any]) -> Callable[..., Any]:
    """NumPy's function tells the order, on an array whose lengths are the numbers of its axes."""

    def permute(x: Any, *arguments: Any, **named: Any) -> Any:
        model = np.ndarray(range(x.ndim), bool, b"\0", strides=(0,) * x.ndim)
        return _transpose(x, function(model, *stand_ins.numbers_in(arguments), **named).shape)

    return permute


def _reshape(x: Any, *shape: Any, order: Any = "C", copy: Any = None) -> Any:
    if order != "C" or copy is not None:
        raise Unsupported("it gives reshape an `order` or `copy`")
    is_scalar = type(x) is LateScalarTracer and not _numbers(shape)
    return x if is_scalar else _viewed(x, Viewing("reshape", _numbers(shape)))


def _ravel(x: Any, order: Any = "C") -> Any:
    return _reshape(x, -1, order=order)


def _expand_dims(a: Any, axis: Any) -> Any:
    axes = _numbers((axis,))
    axes = normalize_axis_tuple(axes, a.ndim + len(axes))
    return a[(*(None if k in axes else slice(None) for k in range(a.ndim + len(axes))), ...)]


def _squeeze(a: Any, axis: Any = None) -> Any:
    if type(a) is LateScalarTracer:
        return a
    shape = _shape(a)
    axes = (
        [k for k, n in enumerate(shape) if n == 1] if axis is None else normalize_axis_tuple(_numbers((axis,)), a.ndim)
    )
    if any(shape[k] != 1 for k in axes):
        raise ValueError("cannot select an axis to squeeze out which has size not equal to one")
    return a[(*(0 if k in axes else slice(None) for k in range(a.ndim)), ...)]


def _flip(m: Any, axis: Any = None) -> Any:
    axes = range(m.ndim) if axis is None else normalize_axis_tuple(_numbers((axis,)), m.ndim)
    return m[tuple(slice(None, None, -1 if k in axes else 1) for k in range(m.ndim))]


def _roll(a: Any, shift: Any, axis: Any = None) -> Any:
    if axis is None:
        return _roll(a.ravel(), shift, 0).reshape(a.shape).copy()
    for by, along in np.broadcast(_numbers((shift,)), normalize_axis_tuple(_numbers((axis,)), a.ndim, None, True)):
        before, by = (slice(None),) * along, int(by) % (a.shape[along] or 1)
        rolled = np.zeros_like(a)
        rolled[(*before, slice(by, None))] = a[(*before, slice(None, -by or None))]
        if by:
            rolled[(*before, slice(by))] = a[(*before, slice(-by, None))]
        a = rolled
    return a


def _diff(a: Any, n: Any = 1, axis: Any = -1, *others: Any, **named: Any) -> Any:
    if others or named:
        raise Unsupported("np.diff is given `prepend` or `append`")
    if n == 0:
        return a
    np.diff(np.empty((0,) * a.ndim), operator.index(n), operator.index(axis))  # for NumPy's errors
    before = (slice(None),) * normalize_axis_index(operator.index(axis), a.ndim)
    for _ in range(n):
        later, earlier = a[(*before, slice(1, None))], a[(*before, slice(None, -1))]
        a = later != earlier if a.dtype == BOOL else later - earlier
    return a


stand_ins.NAMESAKES |= {
    "transpose": lambda a, axes=None: _transpose(a, axes),
    "reshape": lambda a, shape, order="C", **named: _reshape(a, shape, order=order, **named),
    "real": lambda val: _part("real", val),
    "imag": lambda val: _part("imag", val),
    "flipud": lambda m: _flip(m, 0),
    "fliplr": lambda m: _flip(m, 1),
    "swapaxes": _permuted(np.swapaxes),
    "moveaxis": _permuted(np.moveaxis),
    **{each.__name__[1:]: each for each in (_ravel, _expand_dims, _squeeze, _flip, _roll, _diff, _shape, _ndim, _size)},
}
_MEMBERS: dict[str, Any] = {
    **{"shape": property(_shape), "ndim": property(_ndim), "size": property(_size), "T": property(_transpose)},
    **{
        "transpose": _transpose,
        "reshape": _reshape,
        "ravel": _ravel,
        "squeeze": _squeeze,
        "__getitem__": _get,
        "__len__": _length,
    },
    **{name: property(functools.partial(_part, name)) for name in ("real", "imag")},
    **dict.fromkeys(("conj", "conjugate"), _conjugate),
    **{"swapaxes": _permuted(np.swapaxes), "flatten": lambda x, order="C": _ravel(x, order).copy()},
}
for _name, _member in _MEMBERS.items():
    setattr(stand_ins.UnknownTracer, _name, _member)
for _name, _member in {"__setitem__": _set, "__iter__": _rows}.items():
    setattr(ArrayTracer, _name, _member)
