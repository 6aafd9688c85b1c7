"""How a benchmark calls the public function of a row, and its namesake in another library."""

from __future__ import annotations

import inspect
from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

from .._table import Operation

Call = Callable[[], Any]

FLOATS = ("float32", "float64")
_INTEGERS = ("int32", "int64")


def timed_dtypes(row: Operation, floats: Sequence[str] = FLOATS) -> tuple[str, ...]:
    """Those of its floats, or integers if it has none, and then bool if it has a kernel for that."""
    numbers = floats if "f32" in row.dtypes else ["float64"] if "f64" in row.dtypes else _INTEGERS
    return (*numbers, *["bool"] * ("b8" in row.dtypes))


def operand_dtypes(row: Operation, dtype: Any) -> list[Any]:
    """For each input of the loop whose element type is `dtype`."""
    return [dtype if code == "T" else code for code in row.codes[: row.input_count]]


def array_count(row: Operation) -> int:
    """How many of the row's inputs a caller gives. `nan_to_num` fills in the replacements itself."""
    return 1 if row.name == "nan_to_num" else row.input_count


def takes_out(function: Callable[..., Any]) -> bool:
    if hasattr(function, "nout"):  # a ufunc, which may have no signature to inspect
        return True
    try:
        parameters = inspect.signature(function).parameters.values()
    except ValueError:
        return False
    return any(each.name == "out" or each.kind is each.VAR_KEYWORD for each in parameters)


def as_tuple(results: Any) -> tuple[Any, ...]:
    return results if isinstance(results, tuple) else (results,)


def as_out(arrays: Sequence[Any]) -> Any:
    """The `out` that holds an array for each result."""
    return tuple(arrays) if len(arrays) > 1 else arrays[0]


def bind(function: Callable[..., Any], inputs: Sequence[Any], out: Any, **keywords: Any) -> partial[Any]:
    return partial(function, *inputs, **keywords, **({} if out is None else {"out": out}))


def bind_parts(row: Operation, bind_one: Callable[[str, Any], Call], out: Any) -> Call:
    """A call for each result, made by `bind_one(name, out)`, for a library that cannot compute them together."""
    if not row.parts:
        raise LookupError(row.name)
    first, second = map(bind_one, row.parts, out or (None, None))
    return lambda: (first(), second())
