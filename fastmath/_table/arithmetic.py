"""Arithmetic."""

from functools import partial
from typing import Any

from .operation import FLOATS, HALVES, REALS, Operation, flat
from .slopes import lift

_ANY = (-10.0, 10.0)
_DIVISION = ((-1000.0, 1000.0), (1.0, 10.0))

_unary = partial(Operation, kernel="arithmetic/basic.hpp", dtypes=REALS, ulp=0.5, cost=1)
_binary = partial(_unary, signature="TT->T", typical=(_ANY, _ANY))
_division = partial(_binary, kernel="division/division.hpp", typical=_DIVISION, cost=2)


def _divide_gradient(m: Any, dy: Any, y: Any, a: Any, b: Any) -> tuple[Any, Any]:
    """A subnormal quotient has too few digits to be divided by a small `b`."""
    scale = lift(m, y)
    return dy / b, -dy * (a * scale / b / b / scale)


def _remainder_gradient(m: Any, dy: Any, y: Any, a: Any, b: Any) -> tuple[Any, Any]:
    return dy, -dy * (a // b)


def _absolute_gradient(m: Any, dy: Any, y: Any, x: Any) -> Any:
    return dy * m.sign(x)


OPERATIONS = (
    _binary("add", doc="``x1 + x2``.", gradient=lambda m, dy, y, a, b: (dy, dy)),
    _binary("subtract", doc="``x1 - x2``.", gradient=lambda m, dy, y, a, b: (dy, -dy)),
    _binary("multiply", doc="``x1 * x2``.", gradient=lambda m, dy, y, a, b: (dy * b, dy * a)),
    _binary(
        "divide",
        doc="``x1 / x2``, a float for integers too.",
        dtypes=FLOATS,
        aliases=("true_divide",),
        gradient=_divide_gradient,
    ),
    _division(
        "floor_divide",
        doc="``x1 // x2``, as Python rounds it.",
        error_in_words="that of NumPy, whose quotient can be a few ULP off once floats are nearly 1 apart",
        gradient=flat,
        example=((7, -7), (2, 2)),
    ),
    _division(
        "remainder",
        doc="``x1 % x2``, with the sign of ``x2``.",
        aliases=("mod",),
        gradient=_remainder_gradient,
        example=((7, -7), (3, 3)),
    ),
    _division(
        "divmod",
        doc="``x1 // x2`` and ``x1 % x2``.",
        signature="TT->TT",
        error_in_words="those of `floor_divide` and `remainder`",
        gradient=(flat, _remainder_gradient),
        example=((7, -7), (3, 3)),
    ),
    _division(
        "fmod",
        doc="The remainder of ``x1 / x2``, with the sign of ``x1``.",
        ulp=0,
        gradient=lambda m, dy, y, a, b: (dy, -dy * m.copysign(abs(a) // abs(b), m.sign(a) * b)),
        example=((7, -7), (3, 3)),
    ),
    _unary("positive", doc="``+x``.", ulp=0, gradient=lambda m, dy, y, x: dy),
    _unary(
        "conjugate",
        doc="The complex conjugate. A real number is its own.",
        ulp=0,
        aliases=("conj",),
        gradient=lambda m, dy, y, x: dy,
    ),
    _unary("negative", doc="``-x``.", ulp=0, gradient=lambda m, dy, y, x: -dy),
    _unary(
        "absolute",
        doc="``abs(x)``.",
        ulp=0,
        aliases=("abs",),
        dtypes=(*REALS, *HALVES),
        gradient=_absolute_gradient,
    ),
    _unary(
        "fabs", doc="``abs(x)``, a float for integers too.", ulp=0, dtypes=FLOATS + HALVES, gradient=_absolute_gradient
    ),
    _unary("square", doc="``x * x``.", gradient=lambda m, dy, y, x: 2 * (dy * x)),
    _unary(
        "reciprocal",
        kernel="arithmetic/reciprocal.hpp",
        doc="``1 / x``, truncated for integers.",
        gradient=lambda m, dy, y, x: -(dy * y) * y,
        example=((0.5, 2.0, -3.0),),
    ),
    _unary(
        "sqrt",
        doc="Square root.",
        dtypes=FLOATS,
        domain=(0.0, float("inf")),
        typical=((0.0, 100.0),),
        cost=2,
        gradient=lambda m, dy, y, x: dy / (2 * abs(y)),
        example=((0.0, 2.0, 9.0),),
    ),
)
