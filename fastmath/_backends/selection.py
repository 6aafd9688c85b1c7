"""Which backend serves an operation. Sizes, layouts and timings have no say, so they cannot change a result."""

from __future__ import annotations

from typing import NamedTuple

from .._dtypes import DType, kernel_name
from .._table import Operation
from . import Loop, simd

BACKENDS = ("auto", "simd", "mkl", "generic")

#: Where the MKL backend was measured clearly faster than our kernel on an Intel CPU, as (instruction set, function,
#: element type). On Ice Lake that is nowhere. On AMD, MKL takes a slow path and ours always comes first.
MKL_FIRST_ON_INTEL: frozenset[tuple[str, str, str]] = frozenset()


class Selection(NamedTuple):
    backend: str
    isa: str | None
    loop: Loop
    #: What the loop computes in.
    dtype: DType
    why: str


def mkl_obstacle() -> str | None:
    """Why MKL cannot be used, if so. The first call loads it."""
    from .mkl import library

    status = library.status()
    return None if status.library else status.description


def require(backend: str, isa: str | None) -> None:
    """Raise if this machine lacks what the options name."""
    if isa is not None and isa not in simd.available():
        raise ValueError(f"isa={isa!r} needs a CPU that has it; this one runs {', '.join(simd.available())}")
    if backend == "mkl" and (obstacle := mkl_obstacle()):
        raise ValueError(f"backend='mkl' is not available. {obstacle}")


def select(operation: Operation, dtype: DType, backend: str, isa: str | None, overwrites: bool) -> Selection | None:
    """None if only NumPy can do it."""
    element = kernel_name(dtype)
    chosen_isa = isa or simd.available()[0]
    if backend == "generic":
        return _generic(operation, dtype, "backend='generic' was asked for")
    if element not in operation.dtypes:
        return _generic(operation, dtype, f"{operation.name} has no SIMD kernel for {dtype}")
    if chosen_isa == "scalar" and isa is None and backend == "auto":
        return _generic(operation, dtype, "this CPU has no vector unit with fused multiply-add")

    why = _why_not_mkl(operation, element, backend, chosen_isa, isa is not None, overwrites)
    if why:
        return Selection("simd", chosen_isa, simd.kernel_loop(operation, element, chosen_isa), dtype, why)

    from . import mkl

    why = "backend='mkl' was asked for" if backend == "mkl" else "MKL is the faster on Intel CPUs"
    return Selection("mkl", None, mkl.operation_loop(operation, element, chosen_isa), dtype, why)


def _why_not_mkl(
    operation: Operation, element: str, backend: str, isa: str, isa_was_named: bool, overwrites: bool
) -> str | None:
    if backend == "simd":
        return "backend='simd' was asked for"
    if operation.mkl is None:
        return f"{operation.name} never goes to MKL"
    if not overwrites:
        return "MKL serves only requests that overwrite"
    if backend == "mkl":
        return None
    if isa_was_named:
        return f"isa={isa!r} was asked for"
    if not simd.cpu_is_intel():
        return "our kernels come first on CPUs other than Intel's"
    if (isa, operation.name, element) not in MKL_FIRST_ON_INTEL:
        return "MKL was not measured faster than our kernel"
    return mkl_obstacle()


def _generic(operation: Operation, dtype: DType, why: str) -> Selection | None:
    from . import generic

    found = generic.operation_loop(operation, dtype)
    return None if found is None else Selection("generic", None, *found, why)
