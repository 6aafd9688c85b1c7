"""The kernels for complex64 and complex128. A row here serves those dtypes for the function of the same name."""

from functools import partial

from .operation import COMPLEXES, Operation

_PARTS = "in each part"
_WHOLE = "in ULP of the result's modulus"

_row = partial(Operation, doc="", dtypes=COMPLEXES, typical=((-10.0, 10.0),) * 3)
_exact = partial(_row, kernel="complex/exact.hpp", ulp=0, cost=1)
_product = partial(_row, kernel="complex/products.hpp", ulp=2.5, error_in_words=_WHOLE, cost=1)
_polar = partial(_row, kernel="complex/polar.hpp", ulp=3.0, error_in_words=_PARTS)
_part = partial(_exact, signature="T->R", public=False, promotes_like="absolute")

OPERATIONS = (
    *(_exact(name, signature="TT->T", ulp=0.5) for name in ("add", "subtract")),
    *(_exact(name) for name in ("positive", "negative", "conjugate")),
    *(_exact(name, signature="TT->?") for name in ("equal", "not_equal")),
    *(_exact(name, signature="T->?") for name in ("isnan", "isinf", "isfinite")),
    _exact("where", signature="?TT->T", public=False, promotes_like="maximum"),
    _part("real"),
    _part("imag"),
    _exact("from_parts", signature="RR->T", public=False, promotes_like="add"),
    _product("multiply", signature="TT->T"),
    _product("square"),
    _product("divide", signature="TT->T", ulp=5.0, cost=2),
    _product("reciprocal", ulp=3.0, cost=2),
    _product("power", kernel="complex/power.hpp", signature="TT->T", cost=4),
    _polar("absolute", signature="T->R", ulp=1.0, error_in_words="", cost=2),
    _polar("phase", signature="T->R", ulp=1.0, error_in_words="", public=False, promotes_like="absolute"),
    _polar("sqrt"),
    _polar("log", cost=6),
    _polar("exp", kernel="complex/exp.hpp", cost=4),
)
