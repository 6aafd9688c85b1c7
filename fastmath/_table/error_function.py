"""The error function, and the activation made of it."""

import math
from typing import Any

from .operation import Operation

_ROOT_HALF = "0.7071067811865475244008443621048490393"
_ROOT_EIGHT_OVER_PI = "1.5957691216057307117597842397375274739"
_CUBIC = "0.044715"


def _times(x: Any, constant: str) -> Any:
    """With twice a float's digits, since gelu's tail magnifies the error. Both parts are positive, for an infinity."""
    from fractions import Fraction  # slow to import

    high = math.nextafter(float(constant), 0)
    return x * high + x * float(Fraction(constant) - Fraction(high))


def _gelu(m: Any, x: Any) -> Any:
    return m.where(x == -math.inf, -0.0, x * (m.erfc(-_times(x, _ROOT_HALF)) / 2))


def _gelu_tanh(m: Any, x: Any) -> Any:
    twice_argument = _times(x + _times(x * x * x, _CUBIC), _ROOT_EIGHT_OVER_PI)
    return m.where(x == -math.inf, -0.0, x / (1 + m.exp(-twice_argument)))


#: Beyond this no derivative here changes any more, and a square could overflow.
_FLAT = 40.0


def _gelu_gradient(m: Any, dy: Any, y: Any, x: Any) -> Any:
    """The normal distribution function comes from gelu itself, since 1 + erf cancels in the tail."""
    x = m.clip(x, -_FLAT, _FLAT)
    not_tiny = m.where(abs(x) < 1e-20, 1e-20, x)
    return dy * (m.gelu(not_tiny) / not_tiny + x * m.exp(-0.5 * x * x) / math.sqrt(2 * math.pi))


def _gelu_tanh_gradient(m: Any, dy: Any, y: Any, x: Any) -> Any:
    x = m.clip(x, -_FLAT, _FLAT)
    linear, cubic = float(_ROOT_EIGHT_OVER_PI) * x, float(_CUBIC) * x * x
    return dy * m.sigmoid(linear * (1 + cubic)) * (1 + m.sigmoid(-linear * (1 + cubic)) * linear * (1 + 3 * cubic))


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
        gradient=lambda m, dy, y, x: dy * (2 / math.sqrt(math.pi)) * m.exp(-m.square(m.clip(x, -_FLAT, _FLAT))),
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
        gradient=_gelu_gradient,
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
        gradient=_gelu_tanh_gradient,
    ),
)
