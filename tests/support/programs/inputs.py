"""Seeded inputs for generated programs: arrays of many shapes, dtypes, byte orders and layouts."""

import functools
import math
import random

import numpy as np
from numpy.lib.stride_tricks import as_strided

from fastmath._accelerate.attempts import LEAST_FUSED

from .grammar import VARIABLES

#: Counts of elements. Regions fuse from the first. NumPy reuses a temporary from 256 KiB of each dtype.
LIMITS = [LEAST_FUSED, *((256 << 10) // itemsize for itemsize in (16, 8, 4, 2, 1))]

_SPECIAL_VALUES = {"tame": [], "zeros": [0.0, -0.0], "wild": [0.0, -0.0, np.inf, -np.inf, np.nan, 6e4, -1e-4]}
_SIGNED, _UNSIGNED = ["i1", "i2", "i4", "i8", "i8"], ["u1", "u2", "u4", "u8"]


def shape_near(seed, limit, is_above):
    """A shape of one to four axes, whose size is just below the limit or else at it or just above."""
    draw = random.Random(seed)
    lengths = [draw.choice([2, 3, 4, 7] if limit < 1000 else [2, 3, 4, 7, 16, 33]) for _ in range(draw.randint(0, 2))]
    others = math.prod(lengths)
    lengths.append(max(2, -(-limit // others) if is_above else (limit - 1) // others))
    draw.shuffle(lengths)
    if len(lengths) > 1 and draw.random() < 0.15:
        lengths.insert(1, 1)
    return tuple(lengths)


def inputs(seed, shape):
    """The globals that a program reads. The seed decides all but their shape.

    In most sets the arrays have one layout and the native byte order, and few values that cause warnings, since
    only such sets are likely to be fused.
    """
    draw = random.Random(seed)
    flavour = draw.choices(list(_SPECIAL_VALUES), [6, 2, 2])[0]
    layouts = draw.choices([["C"], ["F"], ["transposed"], ["C", "strided", "reversed"], _LAYOUTS], [8, 2, 1, 2, 4])[0]
    orders = draw.choices(["=", "==S"], [4, 1])[0]
    dtypes = {
        "float": draw.choices([["f8"], ["f4"], ["f8", "f4"], ["f8", "f4", "f2"], ["f2"]], [6, 3, 4, 2, 1])[0],
        "int": draw.choice([_SIGNED, _SIGNED, _UNSIGNED]),
        "bool": ["?"],
        "complex": ["c8", "c16"],
    }

    def array(kind, shape, layout):
        dtype = np.dtype(draw.choice(dtypes[kind])).newbyteorder(draw.choice(orders))
        start, count = draw.randrange(1000), math.prod(shape)
        values = _values(kind, flavour)[start : start + count]
        return _laid_out(values.reshape(shape).astype(dtype), layout)

    names = {x: array(kind, shape, draw.choice(layouts)) for kind, letters in VARIABLES.items() for x in letters}
    if draw.random() < 0.15:
        names["c"] = draw.choice([names["b"], names["b"][::-1], names["z"].real])
    names["fixed"] = array("float", shape, draw.choice([*layouts, "broadcast", "windows"]))
    names["fixed"].flags.writeable = False
    names["row"], names["column"] = array("float", shape[-1:], "C"), array("float", (*shape[:-1], 1), "C")
    return names | {"k": draw.choice([1.5, 0.3, np.float32(2.5), np.float64(0.7)])}


@functools.cache
def _values(kind, flavour):
    """Enough for any array. Their period is a prime, so that an element in the wrong place shows."""
    generator, period = np.random.default_rng(0), 10_007
    parts = generator.uniform(0.25, 3, (2, period)) * generator.choice([-1, 1, 1], (2, period))
    parts[:, ::3] = np.ceil(np.abs(parts[:, ::3]))  # so that some are equal
    if special := _SPECIAL_VALUES[flavour]:
        is_special = generator.random(parts.shape) < 0.15
        parts[is_special] = generator.choice(special, is_special.sum())
    values = {
        "float": parts[0],
        "int": generator.integers(1 if flavour == "tame" else -9, 100, period),
        "bool": generator.random(period) < 0.5,
        "complex": parts.T.copy().view(complex)[:, 0],
    }
    return np.resize(values[kind], max(LIMITS) + 10_000)


_LAYOUTS = ["C", "C", "F", "F", "transposed", "strided", "reversed", "unaligned"]


def _laid_out(x, layout):
    match layout:
        case "C" | "F":
            return x.copy(layout)
        case "transposed":
            return np.moveaxis(np.moveaxis(x, 0, -1).copy(), -1, 0)
        case "strided":
            return np.repeat(x, 2, axis=-1)[..., ::2]
        case "reversed":
            return x[::-1]
        case "unaligned":
            return np.frombuffer(bytearray(b"\0" + x.tobytes()), x.dtype, offset=1).reshape(x.shape)
        case "broadcast":
            return np.broadcast_to(x[:1], x.shape)
        case "windows":
            return as_strided(x, strides=(x.itemsize,) * x.ndim)
    raise ValueError(layout)
