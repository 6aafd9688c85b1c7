"""Find the worst error of each complex kernel that rounds, over aimed samples, by MPC."""

from __future__ import annotations

import argparse
import math
from collections.abc import Callable, Sequence
from typing import Any

import gmpy2
import numpy as np
from numpy.typing import DTypeLike

from fastmath._bench.errors import float_format
from fastmath._core.dtypes import part_of
from fastmath._functions.ufunc import UFUNCS
from fastmath._table import OF_COMPLEX

from .samples import aimed_complex

#: Their bounds hold in each part. Those of the others hold for the whole.
BY_PARTS: dict[str, Callable[..., Any]] = {
    "exp": lambda x, y: (gmpy2.exp(x) * gmpy2.cos(y), y and gmpy2.exp(x) * gmpy2.sin(y)),
    "log": lambda x, y: (_log_of_modulus(x, y), gmpy2.atan2(y, x)),
    "sqrt": lambda x, y: _parts(gmpy2.sqrt(gmpy2.mpc(x, y))),
    "absolute": lambda x, y: (gmpy2.hypot(x, y), 0),
    "phase": lambda x, y: (gmpy2.atan2(y, x), 0),
}
WHOLE: dict[str, Callable[..., Any]] = {
    "multiply": lambda a, b: a * b,
    "square": lambda z: z * z,
    "divide": lambda a, b: a * b.conjugate() / gmpy2.norm(b),
    "reciprocal": lambda z: z.conjugate() / gmpy2.norm(z),
}


def _parts(z: Any) -> tuple[Any, Any]:
    return z.real, z.imag


def _log_of_modulus(x: Any, y: Any) -> Any:
    longer, shorter = max(abs(x), abs(y)), min(abs(x), abs(y))
    return (gmpy2.log1p(longer**2 - 1 + shorter**2) if 0.5 < longer < 2 else gmpy2.log(x * x + y * y)) / 2


def error_of(exact: Sequence[Any], result: np.generic, by_parts: bool) -> float:
    """In ULP of each exact part, or of the modulus. Overflow counts as rounding to the next power of two."""
    fraction_bits, lowest, highest = float_format(part_of(result.dtype))
    if np.isnan(result):
        return math.inf
    top = gmpy2.exp2(highest + 1)
    pairs = [
        [max(-top, min(top, gmpy2.mpfr(x))) for x in pair] for pair in zip(exact, _parts(complex(result)), strict=True)
    ]

    def in_ulp(distance: Any, size: Any) -> float:
        exponent = max(lowest, gmpy2.get_exp(size) - 1) if size else lowest
        return float(distance * gmpy2.exp2(fraction_bits - (min(highest, exponent) if by_parts else exponent)))

    if by_parts:
        return max(in_ulp(abs(want - got), abs(want)) for want, got in pairs)
    return in_ulp(gmpy2.hypot(*(want - got for want, got in pairs)), gmpy2.hypot(*map(gmpy2.mpfr, exact)))


def errors(name: str, inputs: Sequence[np.ndarray], results: np.ndarray) -> list[float]:
    """For finite inputs that are not zero."""
    found = []
    with gmpy2.context(precision=256):
        for *point, result in zip(*(x.tolist() for x in inputs), results, strict=True):
            if name in BY_PARTS:
                exact = BY_PARTS[name](*map(gmpy2.mpfr, _parts(point[0])))
            else:
                exact = _parts(WHOLE[name](*map(gmpy2.mpc, point)))
            found.append(error_of(exact, result, name in BY_PARTS))
    return found


def inputs_for(name: str, dtype: DTypeLike, count: int) -> list[np.ndarray]:
    inputs = [aimed_complex(dtype, count, seed) for seed in range(OF_COMPLEX[name].input_count)]
    for later in inputs[1:]:
        np.random.default_rng(0).shuffle(later[::2])
    return inputs


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("functions", nargs="*", help="default: all")
    parser.add_argument("--samples", type=int, default=400_000, help="for each dtype (default: %(default)s)")
    options = parser.parse_args()
    for name in options.functions or [*WHOLE, *BY_PARTS]:
        for dtype in ("complex64", "complex128"):
            inputs = inputs_for(name, dtype, options.samples)
            with np.errstate(all="ignore"):
                found = errors(name, inputs, UFUNCS[name](*inputs))
            at = int(np.argmax(found))
            verdict = "" if found[at] <= OF_COMPLEX[name].ulp else "   OVER THE BOUND"
            print(
                f"{name:12}{dtype:11}{found[at]:8.3f} at {', '.join(str(x[at]) for x in inputs)}{verdict}", flush=True
            )


if __name__ == "__main__":
    main()
