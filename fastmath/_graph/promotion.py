"""The dtypes that a call computes in. They are NumPy's, and NumPy is asked for them."""

from __future__ import annotations

import re
from collections.abc import Sequence
from typing import Any, TypeAlias

from numpy._core import umath  # NumPy's own ufuncs, whatever a user has put in their place

from .._core.dtypes import (
    BOOL,
    FLOAT32,
    FLOAT64,
    INT64,
    UINT8,
    UINT64,
    DType,
    computed_in,
    is_float,
    is_numeric,
    kernel_name,
    native,
    part_of,
    text_of,
)
from .._core.errors import Unsupported
from .._core.interruptions import reraise_interruption
from .._core.own_numpy import np
from .._core.scalars import PYTHON_SCALARS
from .._table import Fold, Operation, row_for

_EQUIV_BINDS_SCALARS = np.lib.NumpyVersion(np.__version__) >= "2.1.0"

#: An operand's dtype, or the type of a Python scalar, which yields to the dtypes beside it.
Kind: TypeAlias = DType | type
Signature: TypeAlias = str | tuple[Any, ...]


def fixed_signature(row: Operation, keyword: str, value: Any) -> Signature:
    """The `dtype` or `signature` argument as a signature that can be a key."""
    if keyword == "dtype":
        return (None,) * row.input_count + (_hashable_dtype(value),) * row.result_count
    if isinstance(value, tuple):
        return tuple(map(_hashable_dtype, value))
    if not isinstance(value, str):
        raise TypeError("the signature object to ufunc must be a string or a tuple.")
    return value


def _hashable_dtype(value: Any) -> Any:
    return value if value is None or isinstance(value, type) else np.dtype(value)


def kind_of(operand: Any) -> Kind:
    if type(operand) in PYTHON_SCALARS:
        return type(operand)
    dtype: DType = operand.dtype
    # Dtypes are equal whatever their metadata, which a cached plan would therefore give to other calls' results.
    has_metadata = getattr(dtype, "metadata", None) is not None and dtype.kind in "biufc"
    return np.dtype(dtype.str) if has_metadata else dtype


def loop_of(row: Operation | Fold, element: DType) -> tuple[DType, ...]:
    """The dtypes of the row's signature for this T."""
    magnitude = np.dtype(f"u{element.itemsize}") if element.kind == "i" else element
    letters = {"T": element, "M": magnitude, "R": part_of(element), "q": INT64}
    return tuple([letters[code] if code in letters else np.dtype(code) for code in row.signature.replace("->", "")])


def _signatures_of_results(row: Operation, fixed: Signature | None) -> list[Signature | None]:
    """One for each result whose dtype is fixed, as if it were the only result."""
    if fixed is None:
        return [None]
    count = row.input_count
    entries = tuple(fixed.replace("->", "", 1) if isinstance(fixed, str) else fixed)
    if len(entries) != len(row.codes) or (isinstance(fixed, str) and fixed.find("->") != count):
        raise ValueError(f"a signature for {row.name} has {count} input and {row.result_count} results, not {fixed!r}")
    return [(*entries[:count], result) for result in [x for x in entries[count:] if x is not None] or [None]]


def _resolve(
    row: Operation, kinds: Sequence[Kind], outs: Sequence[DType | None], fixed: Signature | None, casting: Any
) -> tuple[DType, ...]:
    ufunc = getattr(umath, row.promotes_like or row.name)
    if casting == "equiv" and _EQUIV_BINDS_SCALARS and any(isinstance(kind, type) for kind in kinds):
        # NumPy can crash here. Its rule is that a Python scalar must have the loop's dtype already.
        loop = _resolve(row, kinds, outs, fixed, "unsafe")
        for kind, dtype in zip(kinds, loop, strict=False):
            is_compared_exactly = kind is int and dtype.kind in "iu" and loop[-1] == BOOL
            if isinstance(kind, type) and not (is_compared_exactly or np.can_cast(kind, dtype, "equiv")):
                raise TypeError(f"cannot cast Python {kind.__name__} to {dtype} under the casting rule 'equiv'")
        kinds = [dtype if isinstance(kind, type) else kind for kind, dtype in zip(kinds, loop, strict=False)]
    if ufunc.nout < len(outs):  # each result is as that ufunc's one
        signatures = _signatures_of_results(row, fixed)
        elements = {_resolve(row, kinds, [out], each, casting)[-1] for out in outs for each in signatures}
        if len(elements) > 1:
            raise TypeError(f"{row.name} has no loop whose results differ in dtype")
        return loop_of(row, elements.pop())
    if ufunc.nin == len(kinds):
        keywords = {} if fixed is None else {"signature": fixed}
        return tuple(ufunc.resolve_dtypes((*kinds, *outs), casting=casting, **keywords))

    # NumPy has no ufunc of three inputs. They take their common dtype, and one of two inputs checks each cast.
    values = [kind for kind, code in zip(kinds, row.codes, strict=False) if code == "T"]
    common = fixed[-1] if fixed else np.result_type(*(kind() if isinstance(kind, type) else kind for kind in values))
    for kind in values:
        loop = ufunc.resolve_dtypes((kind, np.dtype(common), *outs), casting=casting, signature=(common,) * 3)
    return loop_of(row, loop[-1])


def _scipys_float(row: Operation, kinds: Sequence[Kind]) -> DType | None:
    """The dtype of SciPy's loop: the first that the inputs fit, unless they match one exactly."""
    dtypes = [native(kind) for kind in kinds if isinstance(kind, np.dtype)]
    if any(kind is complex for kind in kinds) or not all(np.can_cast(dtype, FLOAT64) for dtype in dtypes):
        return None
    if row.scipy_loops == "df":
        return FLOAT32 if dtypes == [FLOAT32] * len(kinds) else FLOAT64
    # A Python number yields only to an array of its own kind, or of a higher one.
    is_widened = any(kind is float for kind in kinds) and not any(map(is_float, dtypes))
    is_widened |= any(kind is int for kind in kinds) and all(dtype == BOOL for dtype in dtypes)
    return FLOAT32 if not is_widened and all(np.can_cast(x, FLOAT32) for x in dtypes) else FLOAT64


def promote(
    row: Operation,
    kinds: Sequence[Kind],
    outs: Sequence[DType | None],
    fixed: Signature | None,
    casting: str,
    default_float: str,
) -> tuple[DType, ...]:
    """The loop's dtypes: one for each input, and then for each result. Raises what NumPy would."""
    operands = [BOOL if kind is bool else kind for kind in kinds]
    dtypes = [kind for kind in kinds if isinstance(kind, np.dtype)]
    may_narrow = default_float == "float32" and fixed is None and dtypes and all(d.kind in "biu" for d in dtypes)
    if may_narrow and "f32" in row.dtypes and row.result_codes[0] == "T":
        loop = _resolve(row, operands, [None] * len(outs), None, "same_kind")
        if loop[len(kinds)].kind == "f":
            # From the results alone, NumPy finds only a loop that is all of one dtype.
            fixed = tuple(FLOAT32 if dtype.kind == "f" else dtype for dtype in loop)
    if row.scipy_loops and fixed is None and (element := _scipys_float(row, operands)):
        fixed = loop_of(row, element)
    if not dtypes and fixed is None and len(kinds) == 1:
        operands = [np.dtype(kind) for kind in operands]
    try:
        return _resolve(row, operands, outs, fixed, casting)
    except TypeError as error:
        reraise_interruption(error)
        if not row.promotes_like:
            raise
        raise TypeError(re.sub(rf"(?<=ufunc )('?){row.promotes_like}\b", rf"\1{row.public_name}", str(error))) from None


def require_loop(row: Operation, loop: Sequence[DType]) -> None:
    """Raises Unsupported for a loop of NumPy's that no backend can have."""
    if not all(map(is_numeric, loop)):
        raise Unsupported(f"fastmath has no loops for {loop[0]}")
    row = row_for(row, kernel_name(loop[row.element_position]))
    if len({dtype for dtype, code in zip(loop, row.codes, strict=True) if code == "T"}) > 1:
        raise Unsupported(f"{row.public_name} has no loop for {', '.join(map(str, loop[: row.input_count]))}")


def may_refuse_exponent(row: Operation, loop: Sequence[DType], exponent: Any) -> bool:
    """Whether this is an integer power whose exponent, a dtype or a Python type, can be negative."""
    return row.name == "power" and loop[-1].kind == "i" and getattr(exponent, "kind", "i") == "i"


def with_parameters(row: Operation, loop: Sequence[DType]) -> tuple[DType, ...]:
    if not row.parameters:
        return tuple(loop)
    parameters = [computed_in(loop[row.element_position])] * len(row.parameters)
    return (*loop[: row.input_count], *parameters, *loop[row.input_count :])


def with_infinities(operands: Sequence[Any], dtype: DType) -> tuple[Any, ...]:
    """For a comparison of integers: a Python integer that the dtype cannot hold is as good as infinite."""
    info = np.iinfo(dtype)
    return tuple(
        (np.inf if x > 0 else -np.inf) if type(x) is int and not info.min <= x <= info.max else x for x in operands
    )


def results_of(row: Fold, term: DType) -> tuple[DType, ...]:
    """As the fold's kernel gives them."""
    return loop_of(row, term)[1:]


def fold_dtypes(row: Fold, source: DType, asked: Any) -> tuple[DType, DType]:
    """What the fold reads, and NumPy's dtype for its results."""
    # A method, since NumPy's functions call whatever a program has put into `numpy`, and the answer is kept.
    numpys = getattr(np.zeros(1, source), (row.promotes_like or row.name).removeprefix("nan"))
    result = numpys(**({} if asked is None else {"dtype": asked})).dtype
    term = computed_in(result if row.result_codes[0] == "T" else source)
    wider: dict[str, list[DType]] = {"b": [UINT8, INT64, FLOAT64], "i": [INT64, FLOAT64], "u": [UINT64, FLOAT64]}
    for dtype in (term, *wider.get(term.kind, ())):
        if kernel_name(dtype) in row.dtypes:
            return dtype, result
    raise Unsupported(f"fastmath has no {row.name} of {text_of(term)}")
