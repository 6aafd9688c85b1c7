"""Powers and roots."""

import math
from typing import Any

from .operation import REALS, Operation
from .slopes import difference, lift

_TYPICAL_POWERS = ((0.001, 100.0), (-10.0, 10.0))
_HARD_POWERS = (1.0, math.sqrt(0.5), math.sqrt(2.0), 0.5, 2.0, 3.0, -1.0)


def _slope_in_base(m: Any, y: Any, a: Any, b: Any) -> Any:
    """``b * a**(b - 1)``."""
    known = m.constant(b)
    if known is not None and 0.5 <= abs(known) <= 4 and known % 0.125 == 0:
        return b * a ** (known - 1)
    exponent, lost = difference(b, 1)
    logarithm = m.log(abs(a))
    # Where the power alone would leave the normal floats, it is made of two halves, with b multiplied in between.
    is_far = abs(exponent * logarithm) > 0.6 * m.finfo(a.dtype).maxexp
    part, scale = abs(a) ** m.where(is_far, exponent / 2, exponent), lift(m, b)
    size = b * scale * part * m.where(is_far, part, 1) / scale
    size = m.where(m.isfinite(size * (lost * logarithm)), size + size * (lost * logarithm), size)
    slope = size * m.where(m.copysign(1, a) > 0, 1, m.where(y != y, y, -m.copysign(1, y)))
    return m.where((b == 0) | ((part == 0) & m.isinf(b)), 0, slope)


def _power_gradient(m: Any, dy: Any, y: Any, a: Any, b: Any) -> tuple[Any, Any]:
    """As in PyTorch, it is 0 where a zero would meet an infinity."""
    root = a ** (b / 2)  # which keeps its digits where `y` does not
    in_exponent = m.where((root == 0) | ((a == 0) & (b >= 0)), 0, root * m.log(a) * root)
    return dy * _slope_in_base(m, y, a, b), dy * m.where(a < 0, math.nan, in_exponent)


def _cbrt_gradient(m: Any, dy: Any, y: Any, x: Any) -> Any:
    return dy * m.where((x == 0) | m.isinf(x), 1 / abs(y), y / x / 3)


def _hypot_gradient(m: Any, dy: Any, y: Any, a: Any, b: Any) -> tuple[Any, Any]:
    """As in PyTorch, it is 0 at the origin."""
    scale, is_endless = m.where(m.isinf(y), 0.25, lift(m, y)), m.isinf(a) | m.isinf(b)
    a, b = (m.where(is_endless, m.where(m.isinf(x), m.sign(x), 0 * x), x * scale) for x in (a, b))
    radius = m.where(y == 0, 1, m.hypot(a, b))
    return dy * (a / radius), dy * (b / radius)


OPERATIONS = (
    Operation(
        "power",
        "power/power.hpp",
        "``x1 ** x2``, exact wherever the dtype holds the true result.",
        signature="TT->T",
        dtypes=REALS,
        aliases=("pow",),
        generic="kernel",
        cost=9,
        typical=_TYPICAL_POWERS,
        hard=_HARD_POWERS,
        gradient=_power_gradient,
        example=((2.0, 9.0, 10.0), (10.0, 0.5, 1.5)),
    ),
    Operation(
        "float_power",
        "power/power.hpp",
        "``x1 ** x2`` in float64 at least, whatever the inputs are.",
        signature="TT->T",
        dtypes=("f64",),
        generic="kernel",
        cost=9,
        typical=_TYPICAL_POWERS,
        hard=_HARD_POWERS,
        reference=lambda m, a, b: m.power(a, b),
        gradient=_power_gradient,
        example=((2.0, 9.0), (-1.0, 0.5)),
    ),
    Operation(
        "cbrt",
        "roots/cbrt.hpp",
        "Cube root, exact at every perfect cube.",
        short="roots.hpp",
        correct="roots.hpp",
        mkl="Cbrt",
        typical=((-100.0, 100.0),),
        hard=(1.0, 2.0, 4.0, 2.0**-96, 2.0**96),
        gradient=_cbrt_gradient,
        example=((-8.0, 2.0, 27.0),),
    ),
    Operation(
        "rsqrt",
        "roots/rsqrt.hpp",
        "``1 / sqrt(x)``, exact at every power of four.",
        correct="roots.hpp",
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
        gradient=_hypot_gradient,
        example=((3.0, 3e200), (4.0, 4e200)),
    ),
)
