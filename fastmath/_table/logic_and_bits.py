"""Logic, and the operations on the bits of integers."""

from functools import partial

from .operation import INTEGERS, REALS, Operation

_ANY = (-10.0, 10.0)
_TRUTHS = ((True, True, False), (True, False, False))

_exact = partial(Operation, kernel="arithmetic/bitwise.hpp", ulp=0, cost=1, typical=(_ANY, _ANY))
_logical = partial(_exact, signature="TT->?", dtypes=("b8", *REALS), example=_TRUTHS)
_bitwise = partial(_exact, signature="TT->T", dtypes=("b8", *INTEGERS), example=((12, -1), (10, 5)))
_shift = partial(
    _bitwise, kernel="arithmetic/shifts.hpp", dtypes=INTEGERS, typical=((-100, 100), (0, 7)), example=((5, -8), (1, 2))
)

OPERATIONS = (
    _logical("logical_and", doc="Whether neither is zero."),
    _logical("logical_or", doc="Whether either is not zero."),
    _logical("logical_xor", doc="Whether just one is not zero."),
    _logical("logical_not", doc="Whether ``x`` is zero.", signature="T->?"),
    _bitwise("bitwise_and", doc="``x1 & x2``."),
    _bitwise("bitwise_or", doc="``x1 | x2``."),
    _bitwise("bitwise_xor", doc="``x1 ^ x2``."),
    _bitwise("invert", doc="``~x``.", signature="T->T", aliases=("bitwise_not", "bitwise_invert")),
    _bitwise("bitwise_count", doc="How many ones ``abs(x)`` has in binary.", signature="T->B", dtypes=INTEGERS),
    _shift("left_shift", doc="``x1 << x2``.", aliases=("bitwise_left_shift",)),
    _shift("right_shift", doc="``x1 >> x2``.", aliases=("bitwise_right_shift",)),
)
