"""Trigonometry."""

import math
from functools import partial
from typing import Any

from .operation import Operation
from .slopes import balance

_ANGLES = ((-100.0, 100.0),)
# The error peaks at odd multiples of pi/4, and the reduction cancels at even ones. It changes at the powers of two.
_HARD_ANGLES = (*(k * math.pi / 4 for k in (0, 1, 2, 3, 4, 5, 58, 644, 127_323)), math.pi / 6, 2.0**17, 2.0**40)
# The error peaks at odd quarters. The kernel changes its method at the powers of two.
_HARD_HALF_TURNS = (*(k / 4 for k in (0, 1, 2, 3, 4, 5, 402)), 1 / 6, 2.0**-100, 2.0**-960, 2.0**20, 2.0**49)
_UNIT = (-1.0, 1.0)
_HARD_SINES = (0.0, 0.5, -0.5, 1.0, -1.0, math.sin(0.5), math.sin(1.0), math.cos(1.0))
_HARD_SLOPES = (0.0, 0.6, 1.0, 2.0, math.tan(0.5), math.tan(1.0))

_unit = partial(Operation, kernel="trig/degrees.hpp", ulp=0.5, cost=1)
_to_radians = partial(
    _unit,
    error_in_words="that of NumPy, which multiplies by a rounded factor: under 1 ULP",
    reference=lambda m, x: x * m.arccos(0 * m.sign(x) - 1) / 180,
    gradient=lambda m, dy, y, x: m.deg2rad(dy),
    example=((-90.0, 180.0),),
)
_to_degrees = partial(
    _unit,
    error_in_words="that of NumPy, which multiplies by a rounded factor: under 1.6 ULP",
    reference=lambda m, x: x * 180 / m.arccos(0 * m.sign(x) - 1),
    gradient=lambda m, dy, y, x: m.rad2deg(dy),
    example=((-1.0, math.pi),),
)


def _signed_sine(m: Any, half_turns: Any, r: Any) -> Any:
    """``sin(pi * (half_turns + r))`` for whole half turns, with pi as precise as r. A zero is positive."""
    sign = 1 - 2 * (half_turns - 2 * m.floor(half_turns / 2))
    return m.where(r == 0, 0.0, sign * m.sin(m.arccos(0 * r - 1) * r))


def _sinpi(m: Any, x: Any) -> Any:
    return m.where(x == m.rint(x), 0 * x, _signed_sine(m, m.rint(x), x - m.rint(x)))


def _cospi(m: Any, x: Any) -> Any:
    return _signed_sine(m, m.rint(x), 0.5 - abs(x - m.rint(x)))


def _arctan_gradient(m: Any, dy: Any, y: Any, x: Any) -> Any:
    is_large = abs(x) > 2.0**30
    return dy / m.where(is_large, x, 1 + x * x) / m.where(is_large, x, 1)


def _arctan2_gradient(m: Any, dy: Any, y: Any, a: Any, b: Any) -> tuple[Any, Any]:
    """As in PyTorch, it is 0 at the origin."""
    larger = m.maximum(abs(a), abs(b))
    scale, is_flat = balance(m, larger), (larger == 0) | m.isinf(larger)
    a, b = a * scale, b * scale
    of_a, of_b = (m.where(is_flat, 0, x / (a * a + b * b) * scale) for x in (b, -a))
    return dy * of_a, dy * of_b


OPERATIONS = (
    Operation(
        "sin",
        "trig/sin.hpp",
        "Sine of an angle in radians, accurate for angles of any size.",
        short="trigonometry.hpp",
        correct="trigonometry.hpp",
        mkl="Sin",
        cost=4,
        typical=_ANGLES,
        hard=_HARD_ANGLES,
        gradient=lambda m, dy, y, x: dy * m.cos(x),
        example=((0.0, 1.0, 1e22),),
    ),
    Operation(
        "cos",
        "trig/cos.hpp",
        "Cosine of an angle in radians, accurate for angles of any size.",
        short="trigonometry.hpp",
        correct="trigonometry.hpp",
        mkl="Cos",
        cost=4,
        typical=_ANGLES,
        hard=_HARD_ANGLES,
        gradient=lambda m, dy, y, x: -dy * m.sin(x),
        example=((0.0, 1.0, 1e22),),
    ),
    Operation(
        "sincos",
        "trig/sincos.hpp",
        "``sin(x)`` and ``cos(x)``, bit for bit, in little more time than one of them.",
        signature="T->TT",
        promotes_like="sin",
        parts=("sin", "cos"),
        cost=5,
        typical=_ANGLES,
        hard=_HARD_ANGLES,
        reference=lambda m, x: (m.sin(x), m.cos(x)),
        gradient=(lambda m, dy, y, x: dy * m.sincos(x)[1], lambda m, dy, y, x: -dy * m.sincos(x)[0]),
        example=((0.0, 1.0),),
    ),
    Operation(
        "tan",
        "trig/tan.hpp",
        "Tangent of an angle in radians, accurate for angles of any size.",
        short="trigonometry.hpp",
        correct="trigonometry.hpp",
        mkl="Tan",
        cost=6,
        typical=_ANGLES,
        hard=_HARD_ANGLES,
        gradient=lambda m, dy, y, x: dy * (1 + y * y),
        example=((0.0, 1.0, 1e22),),
    ),
    Operation(
        "sinpi",
        "trig/half_turns.hpp",
        "``sin(pi * x)``, exact at every multiple of 1/2. At an integer it is a zero with the sign of ``x``.",
        short="trigonometry.hpp",
        correct="trigonometry.hpp",
        promotes_like="sin",
        mkl="Sinpi",
        hard=_HARD_HALF_TURNS,
        reference=_sinpi,
        gradient=lambda m, dy, y, x: dy * (math.pi * m.cospi(x)),
        example=((0.25, 0.5, 1.0, 1e22),),
    ),
    Operation(
        "cospi",
        "trig/half_turns.hpp",
        "``cos(pi * x)``, exact at every multiple of 1/2. Its zeros are positive.",
        short="trigonometry.hpp",
        correct="trigonometry.hpp",
        promotes_like="cos",
        mkl="Cospi",
        hard=_HARD_HALF_TURNS,
        reference=_cospi,
        gradient=lambda m, dy, y, x: dy * (-math.pi * m.sinpi(x)),
        example=((0.25, 0.5, 1.0, 1e22),),
    ),
    Operation(
        "arcsin",
        "inverse_trig/arcsin.hpp",
        "Inverse sine, in ``[-pi/2, pi/2]``.",
        short="trigonometry.hpp",
        correct="trigonometry.hpp",
        aliases=("asin",),
        mkl="Asin",
        cost=4,
        domain=_UNIT,
        typical=(_UNIT,),
        hard=_HARD_SINES,
        gradient=lambda m, dy, y, x: dy * m.rsqrt((1 - x) * (1 + x)),
        example=((-1.0, 0.0, 0.5),),
    ),
    Operation(
        "arccos",
        "inverse_trig/arccos.hpp",
        "Inverse cosine, in ``[0, pi]``.",
        short="trigonometry.hpp",
        correct="trigonometry.hpp",
        aliases=("acos",),
        mkl="Acos",
        cost=4,
        domain=_UNIT,
        typical=(_UNIT,),
        hard=_HARD_SINES,
        gradient=lambda m, dy, y, x: -dy * m.rsqrt((1 - x) * (1 + x)),
        example=((-1.0, 0.0, 0.5),),
    ),
    Operation(
        "arctan",
        "inverse_trig/arctan.hpp",
        "Inverse tangent, in ``[-pi/2, pi/2]``.",
        short="trigonometry.hpp",
        correct="trigonometry.hpp",
        aliases=("atan",),
        mkl="Atan",
        cost=4,
        hard=_HARD_SLOPES,
        gradient=_arctan_gradient,
    ),
    Operation(
        "arctan2",
        "inverse_trig/arctan2.hpp",
        "The angle of the point ``(x2, x1)``, in ``[-pi, pi]``: the inverse tangent of ``x1 / x2`` in its quadrant.",
        signature="TT->T",
        aliases=("atan2",),
        mkl="Atan2",
        cost=6,
        typical=((-10.0, 10.0), (-10.0, 10.0)),
        hard=(*_HARD_SLOPES, -1.0, 2.0**-50, 2.0**50),
        gradient=_arctan2_gradient,
        example=((1.0, 0.0), (1.0, -1.0)),
    ),
    _to_radians("deg2rad", doc="From degrees to radians."),
    _to_radians("radians", doc="The same as `deg2rad`."),
    _to_degrees("rad2deg", doc="From radians to degrees."),
    _to_degrees("degrees", doc="The same as `rad2deg`."),
)
