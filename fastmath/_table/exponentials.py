"""The exponentials, and the hyperbolic functions made of them."""

import math
from typing import Any

from .operation import Operation
from .slopes import difference, logistic_slope

_LN2 = math.log(2)
#: The exponents at which float32 and float64 reach zero, turn subnormal and overflow.
_EDGES = (-1075, -1022, -150, -126, 128, 1024)
#: Where exp reaches those edges, and where its reduction takes its first steps.
EXP_HARD = (0.0, *(k * _LN2 for k in (*_EDGES, -1.5, -0.5, 0.5, 1.5)))
#: The same steps in expm1, and where 2**k - 1 stops being exact.
EXPM1_HARD = (0.0, *(math.log(1.5) + k * _LN2 for k in (-54, -25, -2, -1, 0, 1, 24, 53)))
_HYPERBOLIC_HARD = (0.0, 86.3, 707.4, *(k * _LN2 for k in (0.5, 1.5, 2.5, 11.5, 12.5, 26.5, 27.5, 129, 1025)))


def _logaddexp(m: Any, x: Any, y: Any) -> Any:
    return m.maximum(x, y) + m.log1p(m.exp(m.where(x == y, 0, -m.abs(x - y))))


def _logaddexp2(m: Any, x: Any, y: Any) -> Any:
    smaller = m.exp2(m.where(x == y, 0, -m.abs(x - y)))
    return m.maximum(x, y) + m.log1p(smaller) / m.log(0 * smaller + 2)


def _exp_of_difference(m: Any, x: Any, y: Any) -> Any:
    rounded, lost = difference(x, y)
    return m.exp(rounded) * (1 + m.where(m.abs(lost) < 1, lost, 0))


def _exp2_gradient(m: Any, dy: Any, y: Any, x: Any) -> Any:
    """The slope is still finite where the function has just overflowed."""
    return dy * (m.exp2(m.where(x > 2, x - 1, x)) * m.where(x > 2, x.dtype.type(2 * _LN2), _LN2))


def _logaddexp_gradient(m: Any, dy: Any, y: Any, a: Any, b: Any) -> tuple[Any, Any]:
    """The sigmoid magnifies what the difference lost. Equal infinities are a tie."""
    rounded, lost = difference(a, b)
    rounded, lost = m.where(a == b, 0, rounded), m.where(m.isfinite(lost), lost, 0)
    of_a, of_b = m.sigmoid(rounded), m.sigmoid(-rounded)
    return dy * (of_a + of_a * of_b * lost), dy * (of_b - of_a * of_b * lost)


def _logaddexp2_gradient(m: Any, dy: Any, y: Any, a: Any, b: Any) -> tuple[Any, Any]:
    rounded, lost = difference(a, b)
    rounded, lost = m.where(a == b, 0, rounded), m.where(m.isfinite(lost), lost, 0)
    ratio = m.exp2(-abs(rounded))
    larger, smaller = 1 / (1 + ratio), ratio / (1 + ratio)
    of_a, of_b = m.where(rounded < 0, smaller, larger), m.where(rounded < 0, larger, smaller)
    return dy * (of_a + of_a * of_b * (lost * _LN2)), dy * (of_b - of_a * of_b * (lost * _LN2))


OPERATIONS = (
    Operation(
        "exp",
        "exp/exp.hpp",
        "The exponential, ``e**x``.",
        short="exponentials.hpp",
        correct="exponentials.hpp",
        mkl="Exp",
        cost=2,
        hard=EXP_HARD,
        gradient=lambda m, dy, y, x: dy * y,
    ),
    Operation(
        "exp_of_difference",
        "exp/exp_of_difference.hpp",
        "The kernel of `softmax`: ``exp(x1 - x2)``, without rounding the difference.",
        signature="TT->T",
        public=False,
        promotes_like="logaddexp",
        generic="kernel",
        cost=4,
        typical=((-20.0, 0.0), (0.0, 20.0)),
        reference=_exp_of_difference,
        gradient=lambda m, dy, y, a, b: (dy * y, -dy * y),
    ),
    Operation(
        "exp2",
        "exp/exp2.hpp",
        "``2**x``, exact at every whole number.",
        short="exponentials.hpp",
        correct="exponentials.hpp",
        mkl="Exp2",
        cost=2,
        hard=(0.0, -1.5, -0.5, 0.5, 1.5, *_EDGES),
        gradient=_exp2_gradient,
    ),
    Operation(
        "expm1",
        "exp/expm1.hpp",
        "``exp(x) - 1``, accurate near zero too.",
        short="exponentials.hpp",
        correct="exponentials.hpp",
        mkl="Expm1",
        hard=(*EXPM1_HARD, *(k * _LN2 for k in (-1022, -126, 128, 1024))),
        gradient=lambda m, dy, y, x: dy * m.exp(x),
        example=((1e-20, 1.0),),
    ),
    Operation(
        "sinh",
        "exp/sinh.hpp",
        "Hyperbolic sine.",
        short="exponentials.hpp",
        correct="exponentials.hpp",
        mkl="Sinh",
        cost=4,
        hard=_HYPERBOLIC_HARD,
        gradient=lambda m, dy, y, x: dy * m.cosh(x),
    ),
    Operation(
        "cosh",
        "exp/cosh.hpp",
        "Hyperbolic cosine.",
        short="exponentials.hpp",
        correct="exponentials.hpp",
        mkl="Cosh",
        cost=4,
        hard=_HYPERBOLIC_HARD,
        gradient=lambda m, dy, y, x: dy * m.sinh(x),
    ),
    Operation(
        "tanh",
        "exp/tanh.hpp",
        "Hyperbolic tangent.",
        short="exponentials.hpp",
        correct="exponentials.hpp",
        mkl="Tanh",
        cost=4,
        typical=((-5.0, 5.0),),
        hard=(0.0, 0.25, 0.5, 1.0, 1.5, 2.5, 3.5, 5.5, *(k * _LN2 / 2 for k in (0.5, 1.5, 2.5, 26, 53, 55))),
        gradient=lambda m, dy, y, x: dy * (4 * logistic_slope(m, 2 * x)),
    ),
    Operation(
        "logaddexp",
        "exp/logaddexp.hpp",
        "``log(exp(x1) + exp(x2))``, without overflow or underflow on the way.",
        signature="TT->T",
        generic="kernel",
        absolute_below=0.5,
        cost=8,
        typical=((-20.0, 20.0), (-20.0, 20.0)),
        hard=(0.0, -_LN2, -_LN2 / 2, -1.0, -68.0, -668.0, -126 * _LN2, -1022 * _LN2),
        reference=_logaddexp,
        gradient=_logaddexp_gradient,
        example=((0.0, 1000.0), (0.0, 1000.0)),
    ),
    Operation(
        "logaddexp2",
        "exp/logaddexp.hpp",
        "``log2(2**x1 + 2**x2)``, without overflow or underflow on the way.",
        signature="TT->T",
        generic="kernel",
        absolute_below=0.5,
        cost=9,
        typical=((-20.0, 20.0), (-20.0, 20.0)),
        hard=(0.0, -1.0, -0.5, -1.5, -68.0 / _LN2, -668.0 / _LN2, -126.0, -1022.0),
        reference=_logaddexp2,
        gradient=_logaddexp2_gradient,
        example=((0.0, 2000.0), (0.0, 2000.0)),
    ),
)
