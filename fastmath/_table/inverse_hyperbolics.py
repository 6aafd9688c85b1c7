"""The inverse hyperbolic functions."""

import math

from .operation import Operation

# Results at which the logarithm changes its exponent, or the result does.
_HARD_LOGARITHMS = (math.log(2) / 2, 3 * math.log(2) / 2, 0.25, 0.5, 1.0)

OPERATIONS = (
    Operation(
        "arcsinh",
        "inverse_hyperbolic/arcsinh.hpp",
        "Inverse hyperbolic sine.",
        short="logarithms.hpp",
        correct="logarithms.hpp",
        aliases=("asinh",),
        mkl="Asinh",
        cost=6,
        hard=(0.0, *map(math.sinh, _HARD_LOGARITHMS), 2.0**-30, 2.0**-15, 2.0**12, 2.0**26.5, 2.0**62),
        gradient=lambda m, dy, y, x: dy / m.hypot(x, 1),
    ),
    Operation(
        "arccosh",
        "inverse_hyperbolic/arccosh.hpp",
        "Inverse hyperbolic cosine.",
        short="logarithms.hpp",
        correct="logarithms.hpp",
        aliases=("acosh",),
        mkl="Acosh",
        cost=6,
        domain=(1.0, math.inf),
        typical=((1.0, 10.0),),
        hard=(1.0, *map(math.cosh, _HARD_LOGARITHMS), 2.0**12, 2.0**26.5, 2.0**62),
        gradient=lambda m, dy, y, x: dy * m.where(x > 2.0**30, 1 / x, m.rsqrt((x - 1) * (x + 1))),
        example=((1.0, 2.0, 10.0),),
    ),
    Operation(
        "arctanh",
        "inverse_hyperbolic/arctanh.hpp",
        "Inverse hyperbolic tangent.",
        short="logarithms.hpp",
        correct="logarithms.hpp",
        aliases=("atanh",),
        mkl="Atanh",
        cost=6,
        domain=(-1.0, 1.0),
        typical=((-1.0, 1.0),),
        hard=(0.0, 1.0, -1.0, *(math.tanh(y / 2) for y in _HARD_LOGARITHMS), 2.0**-30, 2.0**-15),
        gradient=lambda m, dy, y, x: dy / ((1 - x) * (1 + x)),
        example=((-0.5, 0.0, 0.9),),
    ),
)
