"""Which ufunc NumPy's ``**`` calls. It takes short cuts, whose names are in its warnings, and its versions differ."""

from __future__ import annotations

import functools
from typing import Any, NamedTuple

from .._core.dtypes import DType
from .._core.own_numpy import np

_SHORT_CUTS = ("square", "sqrt", "reciprocal")
EXPONENTS = (2, 0.5, -1)


class _Probe(np.ndarray[Any, np.dtype[Any]]):
    def __array_ufunc__(self, ufunc: Any, method: Any, *inputs: Any, **named: Any) -> Any:
        return ufunc.__name__, self.dtype


@functools.lru_cache(maxsize=None, typed=True)
def _probed(dtype: DType, exponent: Any) -> str | None:
    name, computed_in = np.ones(1, dtype).view(_Probe) ** exponent
    return name if name in _SHORT_CUTS and computed_in == dtype else None


def ufunc_of_power(dtype: DType, exponent: object) -> str | None:
    """The name of the ufunc of one argument that serves ``array ** exponent``, or None if `power` does."""
    is_real = type(exponent) in (int, float) or issubclass(type(exponent), (np.integer, np.floating))
    return _probed(dtype, exponent) if is_real and exponent in EXPONENTS else None


class UfuncOfPower(NamedTuple):
    """What an exponent is pinned by, so that all ordinary values share a graph."""

    dtype: DType

    def __call__(self, exponent: Any) -> str:
        return ufunc_of_power(self.dtype, exponent) or "power"
