"""Computes on what a mask chooses, with no array of it. Each value keeps the whole shape, beside its mask.

The elements that are left out must not warn. So each step reads NaN there, on which no real function does.
"""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any, NamedTuple, NoReturn

from .._core.dtypes import BOOL, FLOAT32, FLOAT64
from .._core.own_numpy import np
from .._graph.nodes import Node
from .._ops import views
from .._ops.builder import Builder
from .._ops.outcomes import refuse
from .._ops.registry import Op

#: A divisor of zero makes these warn, whatever they divide.
_DIVIDING = ("floor_divide", "remainder", "fmod", "divmod")
_REDUCTIONS = ("sum", "mean", "any", "all")


class Choice(NamedTuple):
    whole: Node
    #: It has the axes of the whole.
    mask: Node


def refuse_chosen(what: str = "this use of") -> NoReturn:
    instead = "compute on the whole array, and write fm.where(mask, a, b) or give `where=` to a reduction"
    refuse(f"{what} the elements that a mask chooses", instead)


def chosen(builder: Builder, x: Any, mask: Any) -> Choice:
    """``x[mask]``."""
    whole, key = views.indexed(builder, x), builder.node_of(mask)
    if not (0 < key.ndim <= whole.ndim and (whole.dtype in (FLOAT32, FLOAT64) or whole.dtype.kind in "biu")):
        refuse("a mask on complex numbers or float16, or one of no axes", "write fm.where(mask, a, b)")
    return Choice(whole, views.mask_for(builder, whole, key))


def _elsewhere(builder: Builder, x: Choice, filler: float) -> Node:
    return builder.step("where", x.whole.dtype, x.mask, x.whole, filler)


def operands_of(builder: Builder, op: Op, given: Sequence[Any]) -> tuple[list[Any], Node]:
    """The operands of an element-wise step with nodes for those that are chosen, and their one mask."""
    choices = [x for x in given if type(x) is Choice]
    if not (op.is_row or op.name in ("where", "clip")) or op.name in _DIVIDING:
        refuse_chosen(f"{op.name} of")
    others = [builder.node_of(x) for x in given if type(x) is not Choice and x is not None]
    if len({x.mask for x in choices}) > 1 or any(x.ndim for x in others):
        refuse_chosen("mixing other arrays with")
    is_real = all(x.dtype.kind != "c" for x in others)
    has_nan = any(x.whole.dtype.kind == "f" for x in choices)
    is_silent = op.name in ("where", "clip", "minimum", "maximum") or op.has_numpys_bits
    is_whole = op.name in ("add", "subtract", "multiply", "negative") and all(x.dtype.kind in "biu" for x in others)
    if not (is_real and (has_nan or is_silent or is_whole)) or any(x.whole.dtype.char == "e" for x in choices):
        refuse_chosen(f"{op.name} in this dtype of")

    def node_of(x: Choice) -> Node:
        return _elsewhere(builder, x, np.nan) if x.whole.dtype.kind == "f" else x.whole

    return [node_of(x) if type(x) is Choice else x for x in given], choices[0].mask


def reduced(builder: Builder, op: Op, x: Choice, options: Sequence[Any]) -> Any:
    if op.name not in _REDUCTIONS or any(each is not None for each in options):
        refuse_chosen(f"this {op.name} of")
    return builder.apply_reduction(op, x.whole, {"where": x.mask})


def assigned(builder: Builder, x: Any, key: Any, value: Choice) -> Node:
    """The array after ``x[key] = value``."""
    if not views.is_mask(builder, key) or (target := chosen(builder, x, key)).mask is not value.mask:
        refuse_chosen()
    array = target.whole
    new = value.whole if value.whole.dtype in (array.dtype, BOOL) else _elsewhere(builder, value, 0)
    result = builder.step("where", array.dtype, value.mask, builder.cast(new, array.dtype), array)
    builder.updates.append((array, result))
    return builder.written_into(array, result, value.mask)
