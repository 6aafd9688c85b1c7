"""The error function, and the activation made of it."""

import math
from typing import Any

from .operation import Operation
from .slopes import TAIL, times_exp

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
FLAT = 40.0


def bell(m: Any, x: Any, rate: float, factor: Any, height: float) -> Any:
    """``height * factor * exp(-rate * x**2)``. The square is taken in two parts, of which the larger is exact."""
    coarse = m.rint(x * 64) / 64
    exponent, is_tail = -rate * coarse * coarse, rate * x * x > TAIL
    curve = m.exp(m.where(is_tail, exponent + TAIL / 2, exponent))
    curve = curve + curve * m.expm1(rate * (coarse - x) * (coarse + x))
    return curve * factor * m.where(is_tail, x.dtype.type(height * math.exp(-TAIL / 2)), height)


def _gelu_gradient(m: Any, dy: Any, y: Any, x: Any) -> Any:
    """The slopes at x and -x add up to 1. The normal distribution comes from gelu itself, since 1 + erf cancels."""
    below = -m.clip(abs(x), 1e-20, FLAT)
    slope = m.gelu(below) / below + bell(m, below, 0.5, below, 1 / math.sqrt(2 * math.pi))
    return dy * m.where(x > 0, 1 - slope, slope)


def _split(constant: Any) -> tuple[float, float]:
    """Its first 12 bits or so, and the rest."""
    from fractions import Fraction

    high = Fraction(round(constant * 2**12), 2**12)
    return float(high), float(constant - high)


def _gelu_tanh_gradient(m: Any, dy: Any, y: Any, x: Any) -> Any:
    """In float64, and with an exact leading part of the sigmoid's argument, which the tail magnifies."""
    from fractions import Fraction

    linear = Fraction(_ROOT_EIGHT_OVER_PI)
    cubic = linear * Fraction(_CUBIC)
    (linear_high, linear_low), (cubic_high, cubic_low) = _split(linear), _split(cubic)
    t = -m.minimum(abs(x), FLAT).astype("float64")
    c = m.rint(t * 256) / 256
    leading = linear_high * c + cubic_high * (c * c * c)
    rest = linear_low * c + cubic_low * (c * c * c) + (t - c) * (float(linear) + float(cubic) * (t * t + t * c + c * c))
    growth, stretch = m.expm1(rest), t * (float(linear) + float(3 * cubic) * (t * t))
    small = m.exp(leading) * (1 + growth)
    factor = (1 + stretch + small) / (1 + small * (2 + small))
    slope = times_exp(m, factor + factor * growth, leading)
    return dy * m.where(x > 0, 1 - slope, slope).astype(x.dtype)


OPERATIONS = (
    Operation(
        "erf",
        "erf/erf.hpp",
        "The error function.",
        correct="erf.hpp",
        promotes_like="exp",
        mkl="Erf",
        cost=4,
        typical=((-4.0, 4.0),),
        hard=(0.0, 3 / 512, 0.7437, 0.8965, 1.6193, 2.7396, 3.92, 5.92),
        gradient=lambda m, dy, y, x: dy * bell(m, m.clip(x, -FLAT, FLAT), 1.0, 1, 2 / math.sqrt(math.pi)),
    ),
    Operation(
        "gelu",
        "erf/gelu.hpp",
        "``x * (1 + erf(x / sqrt(2))) / 2``, accurate in the negative tail too.",
        public=False,
        promotes_like="exp",
        ulp=2.0,
        cost=9,
        hard=(0.0, -0.5, -1.0, -2.0, -3.0, -5.0, 1.0, -13.0, -14.3, -37.5, -38.5),
        reference=_gelu,
        gradient=_gelu_gradient,
        gradient_ulp=6.0,
        gradient_absolute_within=(-1.5, -0.25),
    ),
    Operation(
        "gelu_tanh",
        "erf/gelu_tanh.hpp",
        "``x * (1 + tanh(sqrt(2 / pi) * (x + 0.044715 * x**3))) / 2``, accurate in the negative tail too.",
        public=False,
        promotes_like="exp",
        ulp=2.0,
        cost=8,
        hard=(0.0, -1.0, 1.0, -10.0, -10.7, -21.125, -21.5),
        reference=_gelu_tanh,
        gradient=_gelu_tanh_gradient,
        gradient_ulp=6.0,
        gradient_absolute_within=(-1.5, -0.25),
    ),
)
