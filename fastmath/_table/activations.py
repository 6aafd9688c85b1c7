"""The activations that are made of exponentials."""

import math
from typing import Any

from .exponentials import EXP_HARD, EXPM1_HARD
from .operation import Operation
from .slopes import TAIL, logistic_slope, times_exp

# With where 1 + 2**k stops being exact.
_HARD = tuple(sign * x for x in (*EXP_HARD, 24 * math.log(2), 53 * math.log(2)) for sign in (-1, 1))
#: Beyond this no derivative here changes any more.
_FLAT = 1000.0


def _log1p_exp_of_minus_magnitude(m: Any, x: Any) -> Any:
    return m.log1p(m.exp(-m.abs(x)))


def _softplus(m: Any, x: Any, beta: Any, threshold: Any) -> Any:
    curve = _log1p_exp_of_minus_magnitude(m, beta * x) / beta
    return m.where(beta * x > threshold, x, m.where(beta * x > 0, x + curve, curve))


def _softplus_gradient(m: Any, dy: Any, y: Any, x: Any, beta: Any, threshold: Any) -> tuple[Any, Any]:
    is_linear, size = beta * x > threshold, m.minimum(abs(beta * x), _FLAT)
    near = size * m.sigmoid(-size) - m.logsigmoid(size)
    of_beta = -m.where(size > TAIL, times_exp(m, 1 + size, -size), near) / beta / beta
    return m.where(is_linear, dy, dy * m.sigmoid(beta * x)), m.where(is_linear, 0, dy * of_beta)


def _silu_gradient(m: Any, dy: Any, y: Any, x: Any) -> Any:
    """The slopes at x and -x add up to 1."""
    below = -m.minimum(abs(x), _FLAT)
    small = m.exp(below)
    slope = times_exp(m, (1 + below + small) / (1 + small * (2 + small)), below)
    return dy * m.where(x > 0, 1 - slope, slope)


def _elu_gradient(m: Any, dy: Any, y: Any, x: Any, alpha: Any) -> tuple[Any, Any]:
    return m.where(x > 0, dy, dy * alpha * m.exp(m.minimum(x, 0))), dy * m.expm1(m.minimum(x, 0))


OPERATIONS = (
    Operation(
        "sigmoid",
        "activation/sigmoid.hpp",
        "The logistic function, ``1 / (1 + exp(-x))``.",
        short="exponentials.hpp",
        correct="exponentials.hpp",
        promotes_like="exp",
        cost=4,
        hard=_HARD,
        reference=lambda m, x: 1 / (1 + m.exp(-x)),
        gradient=lambda m, dy, y, x: dy * logistic_slope(m, x),
    ),
    Operation(
        "logsigmoid",
        "activation/logsigmoid.hpp",
        "``log(sigmoid(x))``, accurate in both tails.",
        promotes_like="exp",
        cost=7,
        hard=_HARD,
        reference=lambda m, x: -(m.maximum(-x, 0) + _log1p_exp_of_minus_magnitude(m, x)),
        gradient=lambda m, dy, y, x: dy * m.sigmoid(-x),
        example=((-800.0, 0.0, 2.0),),
    ),
    Operation(
        "softplus",
        "activation/softplus.hpp",
        "``log(1 + exp(beta * x)) / beta``, or ``x`` where ``beta * x > threshold``. Unlike PyTorch's, it applies no"
        " threshold unless given one.",
        parameters=(("beta", 1.0), ("threshold", math.inf)),
        promotes_like="exp",
        ulp=1.5,
        cost=8,
        hard=(*_HARD, -68.0, -668.0),
        reference=_softplus,
        gradient=_softplus_gradient,
    ),
    Operation(
        "silu",
        "activation/silu.hpp",
        "The sigmoid linear unit, ``x * sigmoid(x)``.",
        aliases=("swish",),
        promotes_like="exp",
        cost=4,
        hard=_HARD,
        reference=lambda m, x: m.where(x == -math.inf, -0.0, x / (1 + m.exp(-x))),
        gradient=_silu_gradient,
        gradient_absolute_within=(-2.0, -0.5),
    ),
    Operation(
        "elu",
        "activation/elu.hpp",
        "The exponential linear unit: ``alpha * expm1(x)`` where ``x < 0``, and otherwise ``x``.",
        parameters=(("alpha", 1.0),),
        promotes_like="exp",
        ulp=1.5,
        hard=EXPM1_HARD,
        reference=lambda m, x, alpha: m.where(x < 0, alpha * m.expm1(x), x),
        gradient=_elu_gradient,
    ),
)
