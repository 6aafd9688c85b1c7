"""Comparisons, choices, and the activations made of them."""

import math
from functools import partial
from typing import Any

from .operation import FLOATS, REALS, Operation, flat

_ANY = (-10.0, 10.0)

_exact = partial(Operation, dtypes=REALS, ulp=0, cost=1)
_test = partial(_exact, kernel="piecewise/comparisons.hpp", signature="T->?")
_kind = partial(_test, example=((1.0, math.inf, math.nan),))
_comparison = partial(_test, signature="TT->?", typical=(_ANY,) * 2)
_extreme = partial(_exact, kernel="piecewise/extremes.hpp", chooses=True)
# Which of two zeros NumPy's loop gives depends on their place in the array.
_ignoring_nan = partial(
    _extreme, signature="TT->T", generic="kernel", typical=(_ANY,) * 2, example=((1.0, math.nan), (2.0, 3.0))
)
_signed = partial(_exact, kernel="piecewise/signs.hpp", dtypes=FLOATS)


def _to_the_larger(m: Any, dy: Any, a: Any, b: Any) -> tuple[Any, Any]:
    """As in PyTorch, a tie shares the gradient, and beside NaN both get all of it."""
    share = m.where(a == b, dy * 0.5, dy)
    return m.where(a < b, 0, share), m.where(a > b, 0, share)


def _to_the_chosen(m: Any, dy: Any, y: Any, a: Any, b: Any) -> tuple[Any, Any]:
    """As in PyTorch, the first gets all of it at a tie."""
    is_first = (y == a) | (b != b)
    return m.where(is_first, dy, 0), m.where(is_first, 0, dy)


def _clip_gradient(m: Any, dy: Any, y: Any, x: Any, low: Any, high: Any) -> tuple[Any, ...]:
    inside, below, above = (x >= low) & (x <= high), (x < low) & (low <= high), (x > high) | (high < low)
    return m.where(inside, dy, 0), m.where(below, dy, 0), m.where(above, dy, 0)


OPERATIONS = (
    _comparison("equal", doc="``x1 == x2``."),
    _comparison("not_equal", doc="``x1 != x2``."),
    _comparison("less", doc="``x1 < x2``."),
    _comparison("less_equal", doc="``x1 <= x2``."),
    _comparison("greater", doc="``x1 > x2``."),
    _comparison("greater_equal", doc="``x1 >= x2``."),
    _kind("isnan", doc="Whether ``x`` is NaN."),
    _kind("isinf", doc="Whether ``x`` is infinite."),
    _kind("isfinite", doc="Whether ``x`` is neither infinite nor NaN."),
    _test(
        "where",
        doc="The kernel of `where`.",
        signature="?TT->T",
        typical=(_ANY,) * 3,
        promotes_like="maximum",
        public=False,
        chooses=True,
        gradient=lambda m, dy, y, chosen, a, b: (None, m.where(chosen, dy, 0), m.where(chosen, 0, dy)),
    ),
    _extreme(
        "minimum",
        doc="The smaller of the two. NaN propagates.",
        signature="TT->T",
        typical=(_ANY,) * 2,
        gradient=lambda m, dy, y, a, b: _to_the_larger(m, dy, b, a),
    ),
    _extreme(
        "maximum",
        doc="The larger of the two. NaN propagates.",
        signature="TT->T",
        typical=(_ANY,) * 2,
        gradient=lambda m, dy, y, a, b: _to_the_larger(m, dy, a, b),
    ),
    _ignoring_nan("fmin", doc="The smaller of the two, or the one that is not NaN.", gradient=_to_the_chosen),
    _ignoring_nan("fmax", doc="The larger of the two, or the one that is not NaN.", gradient=_to_the_chosen),
    _test(
        "nan_to_num",
        doc="The kernel of `nan_to_num`.",
        signature="TTTT->T",
        dtypes=FLOATS,
        typical=(_ANY,) * 4,
        promotes_like="maximum",
        public=False,
        chooses=True,
        reference=lambda m, x, nan, high, low: m.where(
            m.isnan(x), nan, m.where(m.isinf(x), m.where(x > 0, high, low), x)
        ),
        gradient=lambda m, dy, y, x, *_: tuple(
            m.where(chosen, dy, 0) for chosen in (m.isfinite(x), x != x, x == math.inf, x == -math.inf)
        ),
    ),
    _extreme(
        "clip",
        doc="The kernel of `clip`.",
        signature="TTT->T",
        promotes_like="maximum",
        public=False,
        typical=(_ANY, (-6.0, -4.0), (4.0, 6.0)),
        gradient=_clip_gradient,
    ),
    _signed("sign", doc="-1, 0 or 1, by the sign of ``x``.", dtypes=REALS, gradient=flat),
    _signed(
        "copysign",
        doc="``x1`` with the sign of ``x2``.",
        signature="TT->T",
        typical=(_ANY,) * 2,
        gradient=lambda m, dy, y, a, b: m.sign(a) * m.copysign(1, b) * dy,
    ),
    _signed(
        "heaviside",
        doc="0 below zero, ``x2`` at zero, and 1 above.",
        signature="TT->T",
        typical=(_ANY, (0.0, 1.0)),
        chooses=True,
        gradient=lambda m, dy, y, x, at_zero: (None, m.where(x == 0, dy, 0)),
    ),
    _extreme(
        "relu",
        doc="``max(x, 0)``.",
        promotes_like="positive",
        reference=lambda m, x: m.where(x < 0, 0, x),
        gradient=lambda m, dy, y, x: m.where(x <= 0, 0, dy),
    ),
    _extreme(
        "relu6",
        doc="``min(max(x, 0), 6)``.",
        promotes_like="positive",
        reference=lambda m, x: m.where(x < 0, 0, m.where(x > 6, 6, x)),
        gradient=lambda m, dy, y, x: m.where((x <= 0) | (x >= 6), 0, dy),
        example=((-1.0, 2.0, 7.0),),
    ),
    _signed(
        "leaky_relu",
        doc="``x`` where it is positive, and ``negative_slope * x`` elsewhere.",
        parameters=(("negative_slope", 0.01),),
        promotes_like="sqrt",
        ulp=0.5,
        reference=lambda m, x, slope: m.where(x > 0, x, slope * x),
        gradient=lambda m, dy, y, x, slope: (dy * m.where(x > 0, 1, slope), dy * m.minimum(x, 0)),
    ),
    _signed(
        "softsign",
        doc="``x / (1 + abs(x))``.",
        promotes_like="sqrt",
        ulp=1.0,
        cost=2,
        hard=(0.0, 1.0, -1.0, 2.0**24, 2.0**53),
        reference=lambda m, x: m.where(m.isinf(x), m.where(x > 0, 1, -1), x / (1 + m.abs(x))),
        gradient=lambda m, dy, y, x: dy / (1 + abs(x)) / (1 + abs(x)),
    ),
)
