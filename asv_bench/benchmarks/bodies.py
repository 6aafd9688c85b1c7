"""Whole formulas as people write them for NumPy: long, with slices, or on arrays of several shapes.

Each is made for the module that holds its functions. Its constants are Python's, so float32 stays float32.
"""

from __future__ import annotations

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from .expressions import Function

_COEFFICIENTS = tuple(np.random.default_rng(0).uniform(0.1, 1, 200).tolist())


def _polynomial(x: Any, y: Any, z: Any, degree: int, first: int) -> Any:
    """Of this total degree, by Horner's rule in each variable."""
    total, k = _COEFFICIENTS[first], first + 1
    for in_x in range(1, degree + 1):
        middle, k = _COEFFICIENTS[k], k + 1
        for in_y in range(1, in_x + 1):
            inner, k = _COEFFICIENTS[k], k + 1
            for _ in range(in_y):
                inner, k = inner * z + _COEFFICIENTS[k], k + 1
            middle = middle * y + inner
        total = total * x + middle
    return total


def _equation_of_state(m: Any) -> Function:
    def density(salt: Any, heat: Any, depth: Any) -> Any:
        s, t, p = m.sqrt(salt + 0.5), heat / 4, depth * 0.1
        return m.sqrt(_polynomial(p, t, s, 5, 0)) / _polynomial(p, s, t, 6, 60)

    return density


def _five_points(u: Any) -> Any:
    return u[1:-1, 1:-1] + 0.1 * (u[2:, 1:-1] + u[:-2, 1:-1] + u[1:-1, 2:] + u[1:-1, :-2] - 4 * u[1:-1, 1:-1])


def _seven_points(u: Any) -> Any:
    c = slice(1, -1)
    around = u[2:, c, c] + u[:-2, c, c] + u[c, 2:, c] + u[c, :-2, c] + u[c, c, 2:] + u[c, c, :-2]
    return u[c, c, c] + 0.1 * (around - 6 * u[c, c, c])


class Body(NamedTuple):
    on: Callable[[Any], Function]
    shapes: tuple[tuple[int, ...], ...]

    def inputs(self, dtype: str) -> list[Any]:
        random = np.random.default_rng(0)
        return [random.random(shape, dtype) for shape in self.shapes]


_CUBE = (256, 256, 256)

BODIES = {
    "equation of state": Body(_equation_of_state, (_CUBE, _CUBE, (256,))),
    "polynomial": Body(lambda m: lambda x, y, z: _polynomial(x, y, z, 6, 0), (_CUBE,) * 3),
    "five-point stencil": Body(lambda m: _five_points, ((4096, 4096),)),
    "seven-point stencil": Body(lambda m: _seven_points, (_CUBE,)),
    "row with a column": Body(lambda m: lambda row, column: m.exp(-row) * m.sin(column), ((4096,), (4096, 1))),
    "image times gains": Body(lambda m: lambda image, gains: m.minimum(image * gains, 0.5), ((2048, 2730, 3), (3,))),
    "pairwise distances": Body(lambda m: lambda a, b: m.sqrt(((a[:, None] - b[None]) ** 2).sum(-1)), ((2365, 3),) * 2),
}
