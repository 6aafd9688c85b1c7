"""Which backend serves an operation. Sizes, layouts and timings have no say, so they cannot change a result."""

from __future__ import annotations

import functools
from collections.abc import Sequence
from typing import Any, NamedTuple

from .._core.dtypes import FLOAT32, FLOAT64, DType, computed_in, is_half, kernel_name, text_of
from .._core.errors import Unsupported
from .._core.settings import Settings
from .._table import OPERATIONS, Fold, Operation, can_round_correctly
from . import FoldLoops, Loop, generic, simd


class Choice(NamedTuple):
    backend: str
    isa: str | None
    why: str


class Selection(NamedTuple):
    choice: Choice
    loop: Loop
    #: What the loop computes in.
    dtype: DType


@functools.cache
def _mkl() -> Any:
    """The MKL backend, which is kept because no import statement works while Python shuts down."""
    from . import mkl

    return mkl


def mkl_obstacle() -> str | None:
    """Why MKL cannot be used, if so. The first call loads it."""
    status = _mkl().library.status()
    return None if status.library else status.description


def require(settings: Settings) -> None:
    """Raise if this machine lacks what the options name."""
    if settings.isa is not None and settings.isa not in simd.available():
        raise ValueError(f"isa={settings.isa!r} needs a CPU that has it; this one runs {', '.join(simd.available())}")
    if settings.backend == "mkl" and (obstacle := mkl_obstacle()):
        raise ValueError(f"backend='mkl' is not available. {obstacle}")


def isa_of(settings: Settings) -> str:
    return str(settings.isa or simd.available()[0])


def rounds_correctly(row: Operation, dtype: DType, settings: Settings) -> bool:
    """Whether the option `float32_accuracy` decides this operation's kernel."""
    return settings.float32_accuracy == "correct" and can_round_correctly(row) and computed_in(dtype) == FLOAT32


def select(row: Operation, dtype: DType, settings: Settings, overwrites: bool = True) -> list[Selection]:
    """One loop for all the results, or one for each. Raises Unsupported if only NumPy can do it."""
    parts = [_select(OPERATIONS[name], dtype, settings, overwrites) for name in row.parts]
    if parts and (rounds_correctly(row, dtype, settings) or any(x.choice.backend != "simd" for x in parts)):
        return parts
    return [_select(row, dtype, settings, overwrites)]


def select_fold(row: Fold, dtypes: Sequence[DType], scans: bool, settings: Settings) -> tuple[Choice, FoldLoops]:
    """The generic backend's loops are our own kernels, one element at a time."""
    if why := why_generic(settings):
        choice = Choice("generic", None, why)
    else:
        choice = Choice("simd", isa_of(settings), _why_ours(settings, "MKL is not used for reductions"))
    return choice, simd.fold_loops(row, [*map(kernel_name, dtypes)], scans, choice.isa or "scalar")


def why_generic(settings: Settings) -> str | None:
    if settings.backend == "generic":
        return "backend='generic' was asked for"
    if isa_of(settings) == "scalar" and settings.isa is None and settings.backend == "auto":
        return "this CPU has no vector unit with fused multiply-add"
    return None


def _why_ours(settings: Settings, why_not_mkl: str) -> str:
    if settings.backend == "mkl":
        return why_not_mkl
    if settings.backend == "simd":
        return "backend='simd' was asked for"
    return "our kernels come first" if settings.isa is None else f"isa={settings.isa!r} was asked for"


def _select(row: Operation, dtype: DType, settings: Settings, overwrites: bool) -> Selection:
    element, isa = kernel_name(dtype), isa_of(settings)
    if rounds_correctly(row, dtype, settings):
        return _select_correct(row, dtype, settings)
    if row.takes_halves and is_half(dtype):
        widened = _select(row, FLOAT32, settings, overwrites)
        has_loop = row.has_half_loops and widened.choice.backend == "simd"
        return Selection(widened.choice, simd.half_loop(row, element, isa), dtype) if has_loop else widened

    why = why_generic(settings)
    if not why and element not in row.dtypes:
        why = f"{row.name} has no SIMD kernel for {text_of(dtype)}"
    if why:
        if found := generic.operation_loop(row, dtype):
            return Selection(Choice("generic", None, why), *found)
        raise Unsupported(f"{row.public_name} has no loop for {text_of(dtype)}")

    if not (row.mkl and settings.backend == "mkl"):
        why = _why_ours(settings, f"{row.name} never goes to MKL")
    elif not (why := "MKL serves only requests that overwrite" if not overwrites else mkl_obstacle()):
        choice = Choice("mkl", None, "backend='mkl' was asked for")
        return Selection(choice, _mkl().operation_loop(row, element, isa), dtype)
    if dtype.kind == "c":
        return Selection(Choice("simd", isa, why), generic.whole_loop(row, dtype, isa), dtype)
    return Selection(Choice("simd", isa, why), simd.kernel_loop(row, element, isa), dtype)


def _select_correct(row: Operation, dtype: DType, settings: Settings) -> Selection:
    """A half is computed in float64 and rounded once, which the tests show to be enough for every input."""
    if why := why_generic(settings):
        choice = Choice("generic", None, why)
    else:
        choice = Choice("simd", isa_of(settings), _why_ours(settings, "MKL does not round correctly"))
    if is_half(dtype):
        return Selection(choice, simd.kernel_loop(row, "f64", choice.isa or "scalar"), FLOAT64)
    loop = simd.kernel_loop(row, "f32", choice.isa or "scalar", "_correct")
    return Selection(choice, loop._replace(cost=3 * loop.cost), dtype)
