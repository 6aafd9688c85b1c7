"""The expressions that fusion is timed on, each written once for every library.

`m` holds a library's functions. `c` makes a constant of the arrays' dtype, without which Numba and numexpr would
compute float32 expressions in float64.
"""

from __future__ import annotations

import math
from collections.abc import Callable
from typing import Any, NamedTuple

Function = Callable[..., Any]


def _kl(m: Any, c: Any) -> Function:
    return lambda a, b: a * m.log(a / b) - a + b


def _linear(m: Any, c: Any) -> Function:
    two, three = c(2), c(3)
    return lambda a, b: two * a + three * b


def _gaussian(m: Any, c: Any) -> Function:
    mean, deviation, minus_half, height = c(0.5), c(1.5), c(-0.5), c(1 / (1.5 * math.sqrt(2 * math.pi)))
    return lambda x: height * m.exp(minus_half * ((x - mean) / deviation) ** 2)


def _haversine(m: Any, c: Any) -> Function:
    half, diameter = c(0.5), c(12742)

    def distance(latitude1: Any, longitude1: Any, latitude2: Any, longitude2: Any) -> Any:
        north, east = m.sin(half * (latitude2 - latitude1)), m.sin(half * (longitude2 - longitude1))
        return diameter * m.arcsin(m.sqrt(north**2 + m.cos(latitude1) * m.cos(latitude2) * east**2))

    return distance


def _logistic_loss(m: Any, c: Any) -> Function:
    return lambda score, label: m.log1p(m.exp(-label * score))


class Expression(NamedTuple):
    elementwise: Callable[[Any, Any], Function]
    #: An interval for each input.
    typical: tuple[tuple[float, float], ...]
    is_summed: bool = False

    def function(self, m: Any, c: Any) -> Function:
        elementwise = self.elementwise(m, c)
        return (lambda *inputs: elementwise(*inputs).sum()) if self.is_summed else elementwise


EXPRESSIONS = {
    "kl": Expression(_kl, ((0.1, 10),) * 2),
    "2*a + 3*b": Expression(_linear, ((-10, 10),) * 2),
    "gaussian": Expression(_gaussian, ((-5, 5),)),
    # No two points are nearly opposite, where arcsin would magnify every library's rounding.
    "haversine": Expression(_haversine, ((-1.2, 1.2), (-1.4, 1.4)) * 2),
    "logistic loss": Expression(_logistic_loss, ((-10, 10), (-1, 1)), is_summed=True),
}
