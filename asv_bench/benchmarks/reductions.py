"""The arrays and axes that reductions are timed on."""

from __future__ import annotations

import math
from collections.abc import Iterator
from functools import lru_cache, partial
from typing import Any, NamedTuple

import numpy as np

import fastmath as fm
from fastmath._bench.calls import FLOATS
from fastmath._bench.timing import LARGE

SIMPLE = ("sum", "mean", "min", "max")
STATISTICS = (
    "var",
    "std",
    "nansum",
    "nanmean",
    "nanvar",
    "nanstd",
    "nanmin",
    "nanmax",
    "argmax",
    "nanargmax",
    "cumsum",
)
SOFTMAX = ("softmax", "logsumexp")
#: It has no function of its own, and is fused.
LAYER_NORM = "layer_norm"
_THE_REST = ("minmax", "ptp", "argmin", "any", "all", "count_nonzero", "nanargmin", "nancumsum", "log_softmax")
NAMES = (*SIMPLE, *STATISTICS, *SOFTMAX, LAYER_NORM, *_THE_REST)

_AXES = {"first axis": 0, "middle axis": 1, "last axis": -1, "all axes": None}
_CUBE = (256, 256, 256)


class Case(NamedTuple):
    group: str
    function: str
    dtype: str
    place: str
    shape: tuple[int, ...]
    axis: int | None

    @property
    def inputs(self) -> partial[list[Any]]:
        kind = "centred" if self.group == "centred" else "gaps" if self.function.startswith("nan") else "plain"
        return partial(_inputs, self.dtype, self.shape, kind, self.axis)


@lru_cache(maxsize=4)
def _terms(dtype: str, count: int, has_gaps: bool) -> Any:
    """Normal about 1, so of both signs. The gaps are a tenth of the values, at random."""
    random = np.random.default_rng(0)
    terms = random.standard_normal(count, dtype) + 1
    return np.where(random.random(count, np.float32) < 0.1, np.nan, terms) if has_gaps else terms


def _inputs(dtype: str, shape: tuple[int, ...], kind: str, axis: int | None) -> list[Any]:
    count = math.prod(shape)
    x = _terms(dtype, LARGE if count > LARGE // 2 else count, kind == "gaps")[:count].reshape(shape)
    return [x - x.mean(axis, np.float64, keepdims=True).astype(dtype) if kind == "centred" else x]


def layer_norm(m: Any, x: Any) -> Any:
    return (x - m.mean(x, axis=-1, keepdims=True)) / m.sqrt(m.var(x, axis=-1, keepdims=True) + 1e-5)


def of_fastmath(name: str, x: Any, axis: int | None) -> partial[Any]:
    if name == LAYER_NORM:
        return partial(fm.fuse(lambda x: layer_norm(fm, x)), x)
    return partial(getattr(fm, name), x, **({} if axis is None else {"axis": axis}))


def cases() -> Iterator[Case]:
    for dtype in FLOATS:
        for group, functions in (
            ("simple", SIMPLE),
            ("statistics", STATISTICS),
            ("softmax", SOFTMAX),
            ("centred", ["sum"]),
        ):
            for function in functions:
                for place, axis in _AXES.items():
                    yield Case(group, function, dtype, place, _CUBE, axis)
        yield Case("softmax", LAYER_NORM, dtype, "last axis", (LARGE // 1024, 1024), -1)
        for function in ("sum", "mean", "max", "var", "argmax", "cumsum"):
            for length in (2, 3, 8, 16):
                yield Case("short rows", function, dtype, f"rows of {length}", (LARGE // length, length), -1)
        for function in SIMPLE:
            for place, axis in _AXES.items():
                yield Case("in cache", function, dtype, place, (4, 128, 128) if axis == 1 else (256, 256), axis)
        for function in NAMES:
            if function != LAYER_NORM:
                yield Case("8 elements", function, dtype, "all axes", (8,), None)
