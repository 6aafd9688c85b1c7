"""Powers and roots."""

import math
from typing import Any

from .operation import REALS, Operation


def _power_gradient(m: Any, dy: Any, y: Any, a: Any, b: Any) -> tuple[Any, Any]:
    """As in PyTorch, it is 0 where a zero would meet an infinity."""
    return dy * b * a ** (m.where(b == 0, 1, b) - 1), dy * y * m.log(m.where((a == 0) & (b >= 0), 1, a))


OPERATIONS = (
    Operation(
        "power",
        "power/power.hpp",
        "``x1 ** x2``, exact wherever the dtype holds the true result.",
        signature="TT->T",
        dtypes=REALS,
        aliases=("pow",),
        cost=9,
        typical=((0.001, 100.0), (-10.0, 10.0)),
        hard=(1.0, math.sqrt(0.5), math.sqrt(2.0), 0.5, 2.0, 3.0, -1.0),
        gradient=_power_gradient,
        example=((2.0, 9.0, 10.0), (10.0, 0.5, 1.5)),
    ),
    Operation(
        "cbrt",
        "roots/cbrt.hpp",
        "Cube root, exact at every perfect cube.",
        mkl="Cbrt",
        typical=((-100.0, 100.0),),
        hard=(1.0, 2.0, 4.0, 2.0**-96, 2.0**96),
        gradient=lambda m, dy, y, x: dy / (3 * y * y),
        example=((-8.0, 2.0, 27.0),),
    ),
    Operation(
        "rsqrt",
        "roots/rsqrt.hpp",
        "``1 / sqrt(x)``, exact at every power of four.",
        promotes_like="sqrt",
        mkl="InvSqrt",
        cost=2,
        domain=(0.0, math.inf),
        typical=((0.001, 100.0),),
        hard=(1.0, 2.0, 2.0**-120, 2.0**120),
        reference=lambda m, x: 1 / m.sqrt(x),
        gradient=lambda m, dy, y, x: -0.5 * dy * y / x,
        example=((0.25, 2.0, 16.0),),
    ),
    Operation(
        "hypot",
        "roots/hypot.hpp",
        "``sqrt(x1**2 + x2**2)`` with no overflow or underflow on the way, exact at every Pythagorean triple.",
        signature="TT->T",
        mkl="Hypot",
        typical=((-100.0, 100.0), (-100.0, 100.0)),
        hard=(1.0, math.sqrt(0.5), math.sqrt(2.0), 2.0**-49, 2.0**64),
        gradient=lambda m, dy, y, a, b: tuple(dy * (x / m.where(y == 0, 1, y)) for x in (a, b)),
        example=((3.0, 3e200), (4.0, 4e200)),
    ),
)
