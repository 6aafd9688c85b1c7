"""Builds the element-wise operations. Which row serves `clip` and `nan_to_num` is decided here for plain calls too."""

from __future__ import annotations

import math
from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING, Any, NamedTuple

from .._core.dtypes import ABSENT, FLOAT32, FLOAT64, DType, is_half, kernel_name, largest_float, native, text_of
from .._core.errors import Unsupported
from .._core.own_numpy import np
from .._core.protocol import as_tuple
from .._graph import promotion
from .._graph.nodes import Input, Node, View
from .._table import NAMED, OF_COMPLEX, OPERATIONS, Operation
from .identities import function_of_operator
from .outcomes import AsArray, refuse

if TYPE_CHECKING:
    from .builder import Builder
    from .registry import Op


def side_of_range(dtype: DType, x: Any, is_strict: bool = False) -> int:
    """-1 for a Python integer at or below the least of an integer dtype, 1 at or above the greatest, and else 0."""
    if type(x) is not int:
        return 0
    info = np.iinfo(dtype)
    return (x >= info.max + is_strict) - (x <= info.min - is_strict)


class _SideOfRange(NamedTuple):
    """What an integer is pinned by."""

    dtype: DType
    is_strict: bool

    def __call__(self, x: Any) -> int:
        return side_of_range(self.dtype, x, self.is_strict)


def _side(builder: Builder, dtype: DType, x: Node, is_strict: bool = False) -> int:
    return builder.pin(x, _SideOfRange(dtype, is_strict)) if x.kind is int and x.is_scalar else 0


def _one_or_all(results: Sequence[Node]) -> Any:
    return results[0] if len(results) == 1 else tuple(results)


def _operands(builder: Builder, row: Operation, given: Sequence[Any]) -> list[Node]:
    """In a comparison of integers, a Python integer that the dtype cannot hold is as good as infinite."""
    nodes = [builder.node_of(x) for x in given]
    if row.compares and (integers := [x.dtype for x in nodes if not x.is_scalar and x.dtype.kind in "iu"]):
        sides = [_side(builder, integers[0], x, is_strict=True) for x in nodes]
        return [builder.constant(side * math.inf) if side else x for side, x in zip(sides, nodes, strict=True)]
    return nodes


def operate(builder: Builder, op: Op, operands: Sequence[Any]) -> Any:
    """An operator. On scalars alone it is Python's."""
    row = OPERATIONS[op.name]
    if all(map(builder.is_scalar, operands)):
        nodes = [builder.node_of(x) for x in operands]
        return _one_or_all(builder.in_python(function_of_operator(op.operator), row, nodes))
    results = builder.operate(row, _operands(builder, row, operands))
    builder.operators |= dict.fromkeys(results)
    return _one_or_all(results)


def _keywords(builder: Builder, row: Operation, named: dict[str, Any]) -> dict[str, Any]:
    """Those of `Builder.call`."""
    keywords: dict[str, Any] = {}
    for name, value in named.items():
        value = value if name in ("out", "where") else builder.value_of(value)
        if name in ("dtype", "signature"):
            keywords |= {} if value is None else {"fixed": promotion.fixed_signature(row, name, value)}
        elif name == "casting":
            keywords[name] = value
        elif name == "order" and value not in ("K", None):
            refuse(f"`order=` in {row.public_name}", "leave it out")
        elif name == "where" and value is not True:
            refuse(f"`where=` in {row.public_name}", "write fm.where(condition, a, b)")
        elif (name == "out" and any(x is not None for x in as_tuple(value))) or (name == "req" and value != "write"):
            also = ", nor `+=` and its like on a NumPy array" if name == "out" else ""
            instead = f"write `a = a + b`, or return the value and give `{name}=` to the fused function"
            refuse(f"`{name}=` in {row.public_name}{also}", instead)
    return keywords


def call(name: str, builder: Builder, /, *arguments: Any, **named: Any) -> Any:
    """A row, called as a ufunc is."""
    row = NAMED[name]
    count = len(row.argument_codes)
    keywords = _keywords(builder, row, named | {"out": (*arguments[count:], *as_tuple(named.get("out")))})
    if len(arguments) < count:
        raise TypeError(f"{row.public_name} takes {count} arguments")
    nodes = _operands(builder, row, arguments[:count])
    if name == "where":
        return AsArray(builder.call(row, nodes, **keywords)[0])
    if all(x.is_scalar for x in nodes) and not keywords:
        return _one_or_all(builder.call_on_scalars(row, nodes))
    return _one_or_all(builder.call(row, nodes, **keywords))


def where(builder: Builder, /, *operands: Any, **named: Any) -> Any:
    if len(operands) != 3:
        refuse("where(condition)", "give it three arguments")
    return call("where", builder, *operands, **named)


def bounds_of_clip(a_min: Any, a_max: Any, min: Any, max: Any) -> tuple[Any, Any]:
    """The two bounds, under whichever names they were given."""
    if a_min is ABSENT and a_max is ABSENT:
        return None if min is ABSENT else min, None if max is ABSENT else max
    if a_min is ABSENT or a_max is ABSENT:
        raise TypeError(f"clip() missing 1 required positional argument: {'a_min' if a_min is ABSENT else 'a_max'!r}")
    if min is not ABSENT or max is not ABSENT:
        raise ValueError("clip() takes either `a_min` and `a_max`, or `min` and `max`")
    return a_min, a_max


def clip_row(dtype: DType, low: Any, high: Any, side: Callable[[DType, Any], int]) -> tuple[str, list[Any]]:
    """The name of the row, and the bounds that it takes. One that is None, or that no integer passes, is left out."""
    if dtype.kind in "iu":
        low = None if low is None or side(dtype, low) < 0 else low
        high = None if high is None or side(dtype, high) > 0 else high
    bounds = [bound for bound in (low, high) if bound is not None]
    return ("positive", "maximum" if high is None else "minimum", "clip")[len(bounds)], bounds


def clip(
    builder: Builder,
    a: Any,
    a_min: Any = ABSENT,
    a_max: Any = ABSENT,
    out: Any = None,
    *,
    min: Any = ABSENT,
    max: Any = ABSENT,
    **named: Any,
) -> Any:
    node = builder.node_of(a)
    node = node if isinstance(node.kind, np.dtype) else builder.cast(node, node.dtype)
    low, high = (None if x is None else builder.node_of(x) for x in bounds_of_clip(a_min, a_max, min, max))
    name, bounds = clip_row(node.dtype, low, high, lambda dtype, x: _side(builder, dtype, x))
    return call(name, builder, node, *bounds, out=out, **named)


def replacements(dtype: DType, nan: Any, posinf: Any, neginf: Any) -> tuple[Any, Any, Any] | None:
    """The three parameters of `nan_to_num`, or None if the dtype has no kernel."""
    if dtype not in (FLOAT32, FLOAT64) and not (is_half(dtype) and dtype.isnative):
        return None
    largest = largest_float(dtype) if posinf is None or neginf is None else None
    return nan, largest if posinf is None else posinf, -largest if neginf is None else neginf  # type: ignore[operator]


def nan_to_num(
    builder: Builder, x: Any, copy: Any = True, nan: Any = 0.0, posinf: Any = None, neginf: Any = None
) -> Any:
    if builder.value_of(copy) is not True:
        raise Unsupported("nan_to_num would change an array in place")
    node = builder.node_of(x)
    values = replacements(node.dtype, nan, posinf, neginf) or ()
    if not values or not all(builder.is_scalar(y) and builder.node_of(y).dtype.kind != "c" for y in values):
        raise Unsupported("nan_to_num has no loop for these arguments")
    typed = [
        builder.cast(builder.node_of(y), node.dtype) if builder.is_symbol(y) else node.dtype.type(y) for y in values
    ]
    return call("nan_to_num", builder, node, *typed)


def angle(builder: Builder, z: Any, deg: Any = False) -> Any:
    node = builder.node_of(z)
    if kernel_name(node.dtype) in OF_COMPLEX["phase"].dtypes:
        radians = call("phase", builder, node)
    elif node.dtype.kind == "c":
        raise Unsupported(f"fastmath has no kernels for {text_of(node.dtype)}")
    else:
        radians = call("arctan2", builder, 0, node)
    return call("multiply", builder, radians, 180 / math.pi) if builder.value_of(deg) else radians


def astype(builder: Builder, x: Any, dtype: Any, *, casting: Any = "unsafe", copy: Any = True) -> Any:
    node, dtype, casting = builder.node_of(x), np.dtype(builder.value_of(dtype)), builder.value_of(casting)
    if not np.can_cast(node.dtype, dtype, casting):
        np.empty(0, node.dtype).astype(dtype, casting=casting)  # for NumPy's error
    if not builder.value_of(copy) and node.dtype == dtype:
        return x
    if builder.is_scalar(x):
        return builder.cast(node, native(dtype), order="K")  # a scalar is always in the machine's byte order
    if node.dtype == dtype and node.ndim > 1 and isinstance(node, (Input, View)):
        return AsArray(builder.expand(node, node, "K"))
    return AsArray(builder.cast(node, dtype, order="K"))
