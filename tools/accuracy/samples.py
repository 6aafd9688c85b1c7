"""Inputs aimed at where a row's kernel is most likely to be wrong."""

from __future__ import annotations

import itertools
from collections.abc import Iterable, Iterator
from typing import Any

import numpy as np
from numpy.typing import DTypeLike

from fastmath._core.dtypes import part_of
from fastmath._table import OPERATIONS, Operation

#: Consecutive floats that a sweep takes at once.
CHUNK = 1 << 15


def every_float32(step: int) -> Iterator[np.ndarray]:
    offsets = np.arange(CHUNK, dtype=np.uint32) * np.uint32(step)
    for start in range(0, 1 << 32, CHUNK * step):
        yield (offsets + np.uint32(start)).view(np.float32)


def special_values(dtype: DTypeLike) -> np.ndarray:
    info = np.finfo(dtype)
    tiny, huge = info.smallest_subnormal, info.max
    magnitudes = [0, tiny, info.smallest_normal - tiny, info.smallest_normal, 0.5, 1, 2, 3, huge / 2, huge, np.inf]
    positive = np.array(magnitudes, dtype)
    return np.concatenate([positive, -positive, [np.nan]], dtype=dtype)


def special_inputs(operation: Operation, dtype: DTypeLike) -> list[np.ndarray]:
    """Every combination of the special values."""
    combinations = itertools.product(special_values(dtype), repeat=operation.input_count)
    return [np.array(column, dtype) for column in zip(*combinations, strict=True)]


def _any_bits(random: np.random.Generator, dtype: np.dtype, count: int) -> np.ndarray:
    values = np.frombuffer(random.bytes(count * dtype.itemsize), dtype)
    return np.where(np.isnan(values), 1, values)


def _one_input(
    operation: Operation, index: int, dtype: np.dtype, count: int, random: np.random.Generator
) -> np.ndarray:
    share, info = -(-count // 6), np.finfo(dtype)
    signs = random.choice([-1.0, 1.0], share)
    points = random.choice(operation.hard or (1.0,), share)
    scales = np.where(points == 0, 1, np.abs(points))
    parts = [
        _any_bits(random, dtype, share),
        random.uniform(*operation.typical[index], share),
        signs * np.exp2(random.uniform(-30, 30, share)),
        points + signs * scales * np.exp2(random.uniform(-info.nmant - 1, 0, share)),
        points + scales * random.uniform(-0.25, 0.25, share),
        random.uniform(-2, 2, share),
    ]
    parts[0][: share // 16] = info.smallest_normal * parts[5][: share // 16]
    # The floats right beside each hard point, where a rounded sum can fall on the wrong side of a threshold.
    beside = points[: share // 8].astype(dtype)
    parts[3][: share // 8] = beside + np.spacing(beside / 2) * random.integers(-8, 9, beside.size)
    x = np.concatenate([part.astype(dtype) for part in parts])
    low, high = operation.domain
    if index == 0:
        # Most of what falls outside the domain is brought back in.
        stray = ((x < low) | (x > high)) & (random.random(x.size) < 0.95)
        x[stray] = np.where(low <= -x[stray], -x[stray], 1 / x[stray]) if high == np.inf else 1 / x[stray]
    return x


def aimed_inputs(operation: Operation, dtype: DTypeLike, count: int, seed: int = 0) -> list[np.ndarray]:
    """Random bits, subnormals, the typical range, moderate magnitudes, and the surroundings of the hard points."""
    random = np.random.default_rng(seed)
    with np.errstate(all="ignore"):
        inputs = [_one_input(operation, i, np.dtype(dtype), count, random) for i in range(operation.input_count)]
    for later in inputs[1:]:
        # Half keep to the same kind as the first input, and half meet every other kind.
        random.shuffle(later[::2])
    return [x[:count] for x in inputs]


def from_parts(re: Any, im: Any, dtype: DTypeLike) -> np.ndarray:
    """``re + 1j * im`` would spoil zeros and infinities."""
    z = np.empty(np.broadcast_shapes(np.shape(re), np.shape(im)), dtype)
    z.real, z.imag = re, im
    return z


def aimed_complex(dtype: DTypeLike, count: int, seed: int = 0) -> np.ndarray:
    """Parts of any two sizes, parts of like size anywhere in the range, and points on the unit circle."""
    random, part, share = np.random.default_rng(seed), part_of(np.dtype(dtype)), -(-count // 4)
    info, angles = np.finfo(part), random.uniform(-4, 4, (2, share))
    angles[1, ::2] *= np.exp2(random.uniform(-60, 0, angles[1, ::2].size))
    with np.errstate(all="ignore"):
        radii = np.exp2(random.uniform(info.minexp - info.nmant, info.maxexp, share))
        kinds = [
            aimed_inputs(OPERATIONS["hypot"], part, share, seed),
            [aimed_inputs(OPERATIONS[name], part, share, seed) for name in ("exp", "sin")],
            (radii * np.cos(angles[0]), radii * np.sin(angles[0])),
            (np.cos(angles[1]), np.sin(angles[1])),
        ]
        z = np.concatenate(
            [
                from_parts(np.ravel(re), random.permutation(np.ravel(im)) if i == 1 else im, dtype)
                for i, (re, im) in enumerate(kinds)
            ]
        )
    return np.where(np.isfinite(z) & (z != 0), z, 1)[:count]


def as_typed(operation: Operation, inputs: Iterable[np.ndarray]) -> list[np.ndarray]:
    """Those that the row takes as bools, exponents or parts, made from numbers of its element type."""
    forms = {"i": lambda x: np.clip(np.nan_to_num(x), -2500, 2500).astype(np.int32)}
    forms |= {"?": lambda x: x.real > 0, "R": lambda x: x.real.copy()}
    return [forms[code](x) if code in forms else x for x, code in zip(inputs, operation.codes, strict=False)]
