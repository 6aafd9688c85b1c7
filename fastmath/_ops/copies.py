"""Builds the operations that make a new array of another's elements, or of its shape."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

from numpy.lib.array_utils import normalize_axis_tuple

from .._core.errors import Unsupported
from .._core.own_numpy import np
from .._graph.nodes import Node, Order
from .._graph.views import Viewing
from . import views
from .outcomes import AsArray, refuse

if TYPE_CHECKING:
    from .builder import Builder


def copy(builder: Builder, a: Any, order: Any = "K") -> Any:
    if order not in ("C", "K"):
        refuse(f"a copy with order={order!r}")
    result = builder.expand(builder.node_of(a), builder.node_of(a), order)
    return result if builder.is_scalar(a) else AsArray(result)


def flatten(builder: Builder, a: Any, order: Any = "C") -> Any:
    return copy(builder, builder.view(builder.node_of(a), views.ravel(builder, a, order)), "C")


def filled_like(builder: Builder, a: Any, fill: int, dtype: Any = None, order: Order = "K") -> Node:
    model = builder.node_of(a)
    dtype = model.dtype if dtype is None else np.dtype(dtype)
    return builder.cast(builder.expand(builder.constant(dtype.type(fill)), model, order), dtype)


def like(fill: str, builder: Builder, a: Any, dtype: Any = None, **others: Any) -> AsArray:
    """`zeros_like` and `ones_like`."""
    if others:
        refuse(f"`{next(iter(others))}=` in zeros_like and its like", "it takes only `dtype`")
    return AsArray(filled_like(builder, a, int(fill), dtype))


def roll(builder: Builder, a: Any, shift: Any, axis: Any = None) -> Any:
    node, shape = builder.node_of(a), views.shape(builder, a)
    if axis is None:
        flat = roll(builder, builder.reshape(node, (-1,)), shift, 0)
        node = builder.reshape(flat, shape)
        return AsArray(builder.expand(node, node, "C"))
    if not node.dtype.isnative:
        raise Unsupported("it assigns to an array that is not in the machine's byte order")
    axes = normalize_axis_tuple(views.integers(builder, axis), node.ndim, None, True)
    for by, along in np.broadcast(views.integers(builder, shift), axes):
        by, rolled = int(by) % (shape[along] or 1), filled_like(builder, node, 0)
        pieces = [(slice(by, None), slice(None, -by or None)), (slice(by), slice(-by, None))]
        for target, source in pieces if by else pieces[:1]:
            rolled = builder.paste(
                rolled, Viewing.along(along, target), builder.view(node, Viewing.along(along, source))
            )
        node = rolled
    return node
