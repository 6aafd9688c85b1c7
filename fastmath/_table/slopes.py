"""Parts of the gradients' formulas that keep their digits where a float's range ends. `m` is as in `operation.py`."""

from __future__ import annotations

import math
from typing import Any

#: An exponential of anything below minus this may be near to subnormal, in float32.
TAIL = 64.0


def lift(m: Any, x: Any) -> Any:
    """1, or for a tiny `x` the power of two that takes it well clear of the subnormals."""
    info = m.finfo(x.dtype)
    return m.where(abs(x) < info.smallest_normal / info.eps, 1 / info.eps / info.eps, 1)


def balance(m: Any, larger: Any) -> Any:
    """A power of two that brings a magnitude to where its square is a normal float."""
    exponent = m.finfo(larger.dtype).maxexp
    edge, factor = 2.0 ** (exponent * 15 // 32), larger.dtype.type(2.0 ** (exponent * 11 // 16))
    return m.where(larger < 1 / edge, factor, m.where(larger > edge, 1 / factor, 1))


def times_exp(m: Any, factor: Any, x: Any) -> Any:
    """``factor * exp(x)`` for ``x <= 0``, which rounds to a subnormal only at the end."""
    is_tail = x < -TAIL
    return factor * m.exp(m.where(is_tail, x + TAIL / 2, x)) * m.where(is_tail, x.dtype.type(math.exp(-TAIL / 2)), 1)


def logistic_slope(m: Any, x: Any) -> Any:
    """The derivative of the sigmoid. ``y * (1 - y)`` would cancel."""
    small = m.exp(-abs(x))
    return small / (1 + small * (2 + small))


def difference(a: Any, b: Any) -> tuple[Any, Any]:
    """``a - b`` rounded, and what that lost."""
    rounded = a - b
    from_b = a - rounded
    return rounded, (a - (rounded + from_b)) + (from_b - b)
