"""The signature and docstring of a row's function."""

from __future__ import annotations

import inspect

from .._table import Operation, can_round_correctly
from .._table.operation import EVERYWHERE

_KEYWORDS = {"where": True, "casting": "same_kind", "order": "K", "dtype": None, "subok": True, "req": "write"}
_KEYWORDS_TEXT = ", ".join(f"{name}={default!r}" for name, default in _KEYWORDS.items())

CORRECT_ON_REQUEST = 'Correctly rounded in float32 and narrower floats under ``float32_accuracy="correct"``.'

_DOCSTRING = """\
{name}({inputs}, /, {before_keywords}, {keywords})

{doc}

Error: {error_bound}.{on_request}

Parameters
----------
{inputs} : array_like
{parameters}\
out : {out}, optional
    Where the result goes. It may overlap an input.
where, casting, order, dtype, subok
    As for NumPy's ufuncs.
req : {{"write", "add", "null"}}
    With "add" the result is added to `out`, and with "null" `out` is returned untouched.

Returns
-------
{result}
"""


def input_names(operation: Operation) -> list[str]:
    return ["x"] if operation.input_count == 1 else [f"x{i + 1}" for i in range(operation.input_count)]


def error_bound(operation: Operation) -> str:
    bound = {0.0: "none", 0.5: "correctly rounded"}.get(operation.ulp, f"at most {operation.ulp:g} ULP")
    if operation.float32_ulp:
        bound = f"at most {operation.float32_ulp:g} ULP in float32 and {operation.ulp:g} in float64"
    if floor := operation.absolute_below:
        where = "" if operation.absolute_within == EVERYWHERE else f" where ``x < {operation.absolute_within[1]:g}``"
        return f"{bound}, taking the ULP of {floor:g} for any result nearer to zero{where}"
    return operation.error_in_words or bound


def docstring(operation: Operation) -> str:
    defaults = "".join(f"{name}={default!r}, " for name, default in operation.parameters)
    return _DOCSTRING.format(
        before_keywords=f"{defaults}*, out=None" if defaults else "out=None, *",
        parameters="".join(f"{name} : float, optional\n" for name, _ in operation.parameters),
        out="ndarray" if operation.result_count == 1 else "tuple of ndarray",
        result="ndarray or scalar" if operation.result_count == 1 else "tuple of ndarrays or scalars",
        name=operation.public_name,
        inputs=", ".join(input_names(operation)),
        keywords=_KEYWORDS_TEXT,
        doc=operation.doc,
        error_bound=error_bound(operation),
        on_request=f"\n{CORRECT_ON_REQUEST}" * can_round_correctly(operation),
    )


def signature(operation: Operation) -> inspect.Signature:
    parameter = inspect.Parameter
    out_kind = parameter.KEYWORD_ONLY if operation.parameters else parameter.POSITIONAL_OR_KEYWORD
    return inspect.Signature(
        [parameter(name, parameter.POSITIONAL_ONLY) for name in input_names(operation)]
        + [parameter(name, parameter.POSITIONAL_OR_KEYWORD, default=value) for name, value in operation.parameters]
        + [parameter("out", out_kind, default=None)]
        + [parameter(name, parameter.KEYWORD_ONLY, default=default) for name, default in _KEYWORDS.items()]
    )
