"""The exponentials, and the hyperbolic functions made of them."""

import math
from typing import Any

from .operation import Operation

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


def _tanh_gradient(m: Any, dy: Any, y: Any, x: Any) -> Any:
    """1 - y**2 would cancel, and cosh would overflow."""
    small = m.square(m.exp(-abs(x)))
    return dy * (4 * small / m.square(1 + small))


OPERATIONS = (
    Operation(
        "exp",
        "exp/exp.hpp",
        "The exponential, ``e**x``.",
        mkl="Exp",
        cost=2,
        hard=EXP_HARD,
        gradient=lambda m, dy, y, x: dy * y,
    ),
    Operation(
        "exp2",
        "exp/exp2.hpp",
        "``2**x``, exact at every whole number.",
        mkl="Exp2",
        cost=2,
        hard=(0.0, -1.5, -0.5, 0.5, 1.5, *_EDGES),
        gradient=lambda m, dy, y, x: dy * _LN2 * y,
    ),
    Operation(
        "expm1",
        "exp/expm1.hpp",
        "``exp(x) - 1``, accurate near zero too.",
        mkl="Expm1",
        hard=(*EXPM1_HARD, *(k * _LN2 for k in (-1022, -126, 128, 1024))),
        gradient=lambda m, dy, y, x: dy * m.exp(x),
        example=((1e-20, 1.0),),
    ),
    Operation(
        "sinh",
        "exp/sinh.hpp",
        "Hyperbolic sine.",
        mkl="Sinh",
        cost=4,
        hard=_HYPERBOLIC_HARD,
        gradient=lambda m, dy, y, x: dy * m.cosh(x),
    ),
    Operation(
        "cosh",
        "exp/cosh.hpp",
        "Hyperbolic cosine.",
        mkl="Cosh",
        cost=4,
        hard=_HYPERBOLIC_HARD,
        gradient=lambda m, dy, y, x: dy * m.sinh(x),
    ),
    Operation(
        "tanh",
        "exp/tanh.hpp",
        "Hyperbolic tangent.",
        mkl="Tanh",
        cost=4,
        typical=((-5.0, 5.0),),
        hard=(0.0, *(k * _LN2 / 2 for k in (0.5, 1.5, 2.5, 24, 26, 53, 55))),
        gradient=_tanh_gradient,
    ),
    Operation(
        "logaddexp",
        "exp/logaddexp.hpp",
        "``log(exp(x1) + exp(x2))``, without overflow or underflow on the way.",
        signature="TT->T",
        absolute_below=0.5,
        cost=8,
        typical=((-20.0, 20.0), (-20.0, 20.0)),
        hard=(0.0, -_LN2, -_LN2 / 2, -1.0, -68.0, -668.0, -126 * _LN2, -1022 * _LN2),
        reference=_logaddexp,
        gradient=lambda m, dy, y, a, b: (dy * m.sigmoid(a - b), dy * m.sigmoid(b - a)),
        example=((0.0, 1000.0), (0.0, 1000.0)),
    ),
)
