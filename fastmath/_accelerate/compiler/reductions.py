"""Reductions of small arrays. Each function gives None for one that is better called."""

from __future__ import annotations

from typing import Any

from ..._core.dtypes import BOOL, FLOAT64, INT64, UINT8
from ..._core.own_numpy import np
from ..._graph import promotion
from ..._ops.registry import Op
from ..._table import FOLDS
from . import arrays, formulas, memory
from .boxing import settled
from .values import Array, Number
from .writer import Writer

#: The fold of each reduction that is written, if it is along all the axes.
FOLD_NAMES = {
    **{name: name for name in ("sum", "mean", "var", "std", "min", "max", "argmin", "argmax")},
    **{"amin": "min", "amax": "max", "all": "min", "any": "max", "linalg.norm": "norm"},
}
#: A sum of more is sooner made in vectors.
_FEW_TERMS = 32


def reduced(w: Writer, op: Op, x: Any) -> Any:
    row, is_of_truths = FOLDS[FOLD_NAMES[op.name]], op.name in ("any", "all")
    is_copied = x.dtype.kind == "c" or (type(x) is Array and not (x.is_packed and x.dtype.kind == "f"))
    if (is_copied or op.has_numpys_bits) and x.example.size > formulas.FEW_TO_PACK:
        return None
    if x.dtype.kind == "c" and row.name in ("sum", "mean"):
        x = settled(w, x)
        parts = [reduced(w, op, arrays.attribute(w, x, name)).leaf for name in ("real", "imag")]
        return Number(x.dtype.type, parts)
    if x.dtype.kind == "c" or (row.name == "norm" and x.dtype.kind != "f"):
        return None
    term, result = (UINT8, BOOL) if is_of_truths else promotion.fold_dtypes(row, x.dtype, None)
    if not is_of_truths and promotion.results_of(row, term)[0] != result:
        return None
    terms = formulas.cast(w, formulas.cast(w, x, BOOL) if is_of_truths else x, term)
    formulas.require_small_example(x.example.shape)
    (place,) = formulas.in_memory(w, terms, is_packed=True)
    count, room = memory.require_small(w, place.shape), w.on_stack("i64")
    fold = w.new_constant("fold", op.name, row.name, term.char)
    w.spend(w.add(count, 30))
    w.saves(1000)

    def add_few() -> Number:
        if term == FLOAT64:
            return Number(bool, [w.ask("short_sum", place.data, (count,), room)])
        w.store("i64", 0, room)
        return Number(bool, [w.compare("eq", count, 0)])

    are_few = w.compare("sle", count, _FEW_TERMS) if row.name == "sum" else 0
    with w.unless(w.choose(are_few, add_few, lambda: Number(bool, [0])).leaf):
        w.require(w.ask("fold", "%run", fold, (term.num,), place.data, (count,), room))
    return memory.load_number(w, result.type, result, room)


def places(w: Writer, name: str, x: Any, axis: Any) -> Any:
    """`argmin` or `argmax` along one axis of a matrix. The first of equals wins, and a NaN beats any number."""
    along = getattr(axis, "known", None)
    if not (formulas.is_array(x) and x.ndim == 2 and x.dtype.kind in "iuf" and type(along) is int and -2 <= along < 2):
        return None
    if x.example.size > formulas.FEW_TO_PACK:
        return None
    (place,), across, singles = formulas.in_memory(w, x), 1 - along % 2, w.singles
    w.require(w.compare("sgt", x.shape[along], 0))
    size = memory.require_small(w, x.shape)
    made = memory.new_array(w, INT64, [x.shape[across]], lambda: np.zeros(x.example.shape[across], INT64))
    best = w.on_stack("i64")
    with w.counting(x.shape[across]) as row:
        start, result = (
            w.offset(place.data, w.multiply(row, place.strides[across])),
            w.offset(made.data, w.multiply(row, 8)),
        )
        singles.store(singles.load(start, x.dtype), best)
        w.store("i64", 0, result)
        with w.counting(x.shape[along]) as index:
            old = singles.load(best, x.dtype)
            term = singles.load(w.offset(start, w.multiply(index, place.strides[along])), x.dtype)
            is_no_better = singles.compare("le" if name == "argmax" else "ge", term, old).name
            with w.unless(w.either(is_no_better, singles.compare("ne", old, old).name)):
                singles.store(term, best)
                w.store("i64", index, result)
    w.spend(w.add(size, 10))
    w.saves(600)
    w.saves(-x.example.size)
    return made
