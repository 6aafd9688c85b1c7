"""Powers and roots."""

import math

from .operation import REALS, Operation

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
    ),
    Operation(
        "cbrt",
        "roots/cbrt.hpp",
        "Cube root, exact at every perfect cube.",
        mkl="Cbrt",
        typical=((-100.0, 100.0),),
        hard=(1.0, 2.0, 4.0, 2.0**-96, 2.0**96),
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
    ),
    Operation(
        "hypot",
        "roots/hypot.hpp",
        "``sqrt(x1**2 + x2**2)`` with no overflow or underflow on the way, exact at every Pythagorean triple.",
        signature="TT->T",
        mkl="Hypot",
        typical=((-100.0, 100.0), (-100.0, 100.0)),
        hard=(1.0, math.sqrt(0.5), math.sqrt(2.0), 2.0**-49, 2.0**64),
    ),
)
