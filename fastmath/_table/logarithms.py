"""The logarithms."""

import math

from .operation import Operation
from .slopes import lift

_POSITIVE = (0.0, math.inf)
_TYPICAL = ((0.001, 100.0),)
_HARD = (1.0, math.sqrt(0.5), math.sqrt(2.0), 0.5, 2.0)

OPERATIONS = (
    Operation(
        "log",
        "log/log.hpp",
        "Natural logarithm.",
        short="logarithms.hpp",
        correct="logarithms.hpp",
        mkl="Ln",
        gradient=lambda m, dy, y, x: dy / x,
        domain=_POSITIVE,
        typical=_TYPICAL,
        hard=_HARD,
        example=((0.5, 1.0, 10.0),),
    ),
    Operation(
        "log2",
        "log/log2.hpp",
        "Base-2 logarithm, exact at every power of two.",
        short="logarithms.hpp",
        correct="logarithms.hpp",
        mkl="Log2",
        gradient=lambda m, dy, y, x: dy / (x * lift(m, x) * math.log(2)) * lift(m, x),
        domain=_POSITIVE,
        typical=_TYPICAL,
        hard=_HARD,
        example=((0.5, 3.0, 1024.0),),
    ),
    Operation(
        "log10",
        "log/log10.hpp",
        "Base-10 logarithm, exact at every power of ten that the dtype holds.",
        short="logarithms.hpp",
        correct="logarithms.hpp",
        mkl="Log10",
        gradient=lambda m, dy, y, x: dy / math.log(10) / x,
        domain=_POSITIVE,
        typical=_TYPICAL,
        hard=(*_HARD, 10.0),
        example=((1.0, 2.0, 1000.0),),
    ),
    Operation(
        "log1p",
        "log/log1p.hpp",
        "``log(1 + x)``, accurate near zero too.",
        short="logarithms.hpp",
        correct="logarithms.hpp",
        mkl="Log1p",
        gradient=lambda m, dy, y, x: dy / (1 + x),
        domain=(-1.0, math.inf),
        typical=((-0.9, 10.0),),
        hard=(0.0, -1.0, -0.625, -0.25, 0.5, 2.0, 2.0**24, 2.0**53),
        example=((1e-20, 1.0),),
    ),
)
