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
)
