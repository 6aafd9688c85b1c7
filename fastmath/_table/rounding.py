"""Rounding. `_functions/rounding.py` chooses among the private rows."""

from functools import partial

from .operation import INTEGERS, REALS, Operation, flat

_whole = partial(Operation, kernel="rounding/whole.hpp", ulp=0, cost=1, gradient=flat, example=((-1.5, 0.5, 1.5, 2.7),))
_decimal = partial(
    Operation,
    kernel="rounding/scaled.hpp",
    doc="A case of `round`.",
    public=False,
    promotes_like="positive",
    ulp=0.5,
    gradient=flat,
)
_scaled = partial(_decimal, parameters=(("scale", 100.0),), cost=1)
_exact = partial(_decimal, parameters=(("scale", 100.0), ("away", 0.0)), cost=2)

OPERATIONS = (
    _whole("rint", doc="The nearest whole number, and the even one at a tie."),
    _whole("floor", doc="The largest whole number that is not above ``x``.", dtypes=REALS),
    _whole("ceil", doc="The smallest whole number that is not below ``x``.", dtypes=REALS),
    _whole("trunc", doc="``x`` without its fraction.", dtypes=REALS),
    _scaled("round_fraction"),
    _scaled("round_fraction_away"),
    _scaled("round_tens"),
    _scaled("round_tens_away"),
    _exact("round_fraction_exact"),
    _exact("round_tens_exact"),
    _decimal("round_far", kernel="rounding/far.hpp", parameters=(("decimals", 25.0), ("away", 0.0)), cost=200),
    _decimal("round_integer", kernel="rounding/integers.hpp", dtypes=INTEGERS, parameters=(("half", 5), ("away", 0))),
)
