"""The error function, and the activation made of it."""

import math
from fractions import Fraction
from typing import Any

from .operation import Operation

_ROOT_HALF = Fraction("0.7071067811865475244008443621048490393")
_ROOT_EIGHT_OVER_PI = Fraction("1.5957691216057307117597842397375274739")
_CUBIC = Fraction("0.044715")


def _times(x: Any, constant: Fraction) -> Any:
    """With twice a float's digits, since gelu's tail magnifies the error. Both parts are positive, for an infinity."""
    high = math.nextafter(float(constant), 0)
    return x * high + x * float(constant - Fraction(high))


def _gelu(m: Any, x: Any) -> Any:
    return m.where(x == -math.inf, -0.0, x * (m.erfc(-_times(x, _ROOT_HALF)) / 2))


def _gelu_tanh(m: Any, x: Any) -> Any:
    twice_argument = _times(x + _times(x * x * x, _CUBIC), _ROOT_EIGHT_OVER_PI)
    return m.where(x == -math.inf, -0.0, x / (1 + m.exp(-twice_argument)))


OPERATIONS = (
    Operation(
        "erf",
        "erf/erf.hpp",
        "The error function.",
        promotes_like="exp",
        mkl="Erf",
        cost=4,
        typical=((-4.0, 4.0),),
        hard=(0.0, 3 / 512, 0.7437, 0.8965, 1.6193, 2.7396, 3.92, 5.92),
    ),
    Operation(
        "gelu",
        "erf/gelu.hpp",
        "``x * (1 + erf(x / sqrt(2))) / 2``, accurate in the negative tail too.",
        public=False,
        promotes_like="exp",
        ulp=2.0,
        cost=9,
        hard=(0.0, -1.0, 1.0, -13.0, -14.3, -37.5, -38.5),
        reference=_gelu,
    ),
    Operation(
        "gelu_tanh",
        "erf/gelu.hpp",
        "``x * (1 + tanh(sqrt(2 / pi) * (x + 0.044715 * x**3))) / 2``, accurate in the negative tail too.",
        public=False,
        promotes_like="exp",
        ulp=2.0,
        cost=8,
        hard=(0.0, -1.0, 1.0, -9.875, -10.7, -21.125, -21.5),
        reference=_gelu_tanh,
    ),
)
