"""Which of NumPy's loops ours replace. It is a fixed rule, so that no timing can change a result."""

from __future__ import annotations

import functools
from collections.abc import Iterator

from numpy.lib.introspect import opt_func_info

from .._backends import selection
from .._core.dtypes import DType
from .._core.own_numpy import np
from .._core.settings import Settings
from .._executor.fastmath_core import Program
from .._executor.lowering import program_of_row
from .._graph.promotion import loop_of
from .._table import OPERATIONS, Operation
from .numpy_loops import Replacement

_FLOATS, _INTEGERS = "efd", "bBhHiIlLqQ"

#: NumPy's exact functions are vectorised and run at the speed of memory, except on these dtypes.
_EXACT = {
    "floor_divide": _FLOATS + _INTEGERS,
    "remainder": _FLOATS + _INTEGERS,
    **dict.fromkeys(("add", "subtract", "multiply", "divide", "square", "reciprocal", "sqrt"), "e"),
    **dict.fromkeys(("rint", "floor", "ceil", "trunc"), "e"),
}
#: On these dtypes ours gain only by their threads, and so serve only large calls.
_THREADED = {
    **dict.fromkeys(("add", "subtract", "multiply", "square", "negative", "absolute"), "fd" + _INTEGERS),
    **dict.fromkeys(("less", "less_equal", "greater", "greater_equal", "equal", "not_equal"), "fd" + _INTEGERS),
    **dict.fromkeys(("divide", "reciprocal", "sqrt"), "fd"),
}
#: The most that NumPy's exact loops keep: elements, and for the threaded ones bytes.
_SHORT, _TOO_SHORT_FOR_THREADS = 127, 1 << 20

#: NumPy's loops for AVX-512 are at least as fast as ours on these dtypes. The scoreboard's `patch` has each ratio.
_LOSERS_ON_AVX512 = {"tan": "f", "arctanh": "d"}


def _numpy_uses_avx512(name: str) -> bool:
    """The CPU may have it where NumPy was built without it, or was told not to use it."""
    loops = opt_func_info(f"^{name}$").get(name, {})
    return any(loop["current"].startswith(("AVX512", "X86_V4")) for loop in loops.values())


def _can_win(settings: Settings) -> bool:
    return settings.backend != "generic" and selection.isa_of(settings) != "scalar"


def _replaced_loops(settings: Settings) -> Iterator[tuple[Operation, str]]:
    """Those that are faster than NumPy's, and those that the options ask to be more accurate."""
    can_win = _can_win(settings)
    for row in OPERATIONS.values():
        if not row.promotes_like:
            codes = _FLOATS if row.is_approximate else _EXACT.get(row.name, "") + _THREADED.get(row.name, "")
            losers = _LOSERS_ON_AVX512.get(row.name, "")
            losers = losers if losers and _numpy_uses_avx512(row.name) else ""
            numpys = getattr(np, row.name).types if codes else ()
            for code in (x for x in codes if row.signature.replace("T", x) in numpys):
                if (can_win and code not in losers) or selection.rounds_correctly(row, np.dtype(code), settings):
                    yield row, code


def longest_kept(name: str, types: str) -> int:
    """The most elements that still go to NumPy's loop."""
    if name not in OPERATIONS or OPERATIONS[name].is_approximate:
        return 0
    return _TOO_SHORT_FOR_THREADS // np.dtype(types[0]).itemsize if types[0] in _THREADED.get(name, "") else _SHORT


@functools.cache
def replacement(name: str, types: str) -> Replacement:
    # NumPy's division of integers by a scalar is vectorised.
    spares_scalars = name == "floor_divide" and types[0] in _INTEGERS
    return Replacement(getattr(np, name), types, longest_kept(name, types), spares_scalars)


@functools.cache
def programs(settings: Settings) -> dict[tuple[str, str], Program | None]:
    """By the name of a ufunc and an entry of its `types`. The loops of `matmul` need none."""
    selection.require(settings)

    @functools.cache  # two codes can mean one dtype, as "l" and "q" do
    def program(row: Operation, dtype: DType) -> Program:
        return program_of_row(row, loop_of(row, dtype), settings)

    loops = _replaced_loops(settings)
    found = {(row.name, row.signature.replace("T", code)): program(row, np.dtype(code)) for row, code in loops}
    return found | {("matmul", types): None for types in ("ff->f", "dd->d") if _can_win(settings)}
