"""A call of an element-wise or fused function, in the form that each library's module takes."""

from __future__ import annotations

from collections.abc import Callable, Iterable
from typing import Any, NamedTuple

import numpy as np

from .._backends import Unsupported
from .._dtypes import FLOAT32, FLOAT64
from .._wrapper.error_log import ErrorLog, report_all
from .._wrapper.options import scope

COMPARISONS = ("equal", "not_equal", "less", "less_equal", "greater", "greater_equal")
OPERATORS = ("add", "subtract", "multiply", "divide", "floor_divide", "remainder", "power", *COMPARISONS)


def overrides_ufuncs(operand: object) -> bool:
    ordinary = np.ndarray.__array_ufunc__
    return getattr(type(operand), "__array_ufunc__", ordinary) is not ordinary


def as_tuple(result: Any) -> tuple[Any, ...]:
    return result if type(result) is tuple else (result,)


def map_results(convert: Callable[[Any], Any], result: Any) -> Any:
    return tuple(map(convert, result)) if type(result) is tuple else convert(result)


def not_explaining() -> scope:
    """For a trial call, which is not the one that `explain` was asked about."""
    return scope({"explaining": False})


class Call(NamedTuple):
    function: Callable[..., Any]
    inputs: tuple[Any, ...]
    #: Empty, or an array or None for each result.
    outs: tuple[Any, ...]
    #: The others. ``out=None`` and ``out=...`` stay here.
    keywords: dict[str, Any]
    #: Whether the library has refused to run a fused function's body, so that its own rules have no say.
    insists: bool = False

    @classmethod
    def of(
        cls, function: Callable[..., Any], inputs: tuple[Any, ...], keywords: dict[str, Any], insists: bool = False
    ) -> Call:
        outs = as_tuple(keywords.get("out"))
        if all(x is None or x is Ellipsis for x in outs):
            return cls(function, inputs, (), keywords, insists)
        return cls(function, inputs, outs, {name: value for name, value in keywords.items() if name != "out"}, insists)

    @property
    def is_fused(self) -> bool:
        return hasattr(type(self.function), "_freeze")

    @property
    def name(self) -> str:
        """Empty for a fused function, whose name says nothing about what it does."""
        return "" if self.is_fused else self.function.__name__

    @property
    def numpy_ufunc(self) -> np.ufunc | None:
        namesake = vars(np).get(self.name)
        return namesake if type(namesake) is np.ufunc else None

    @property
    def where(self) -> Any:
        return self.keywords.get("where", True)

    @property
    def request(self) -> Any:
        return self.keywords.get("req", "write")

    def with_inputs(self, inputs: Iterable[Any]) -> Call:
        return Call(self.function, tuple(inputs), self.outs, self.keywords, self.insists)

    def with_where(self, where: Any) -> Call:
        return self._replace(keywords=self.keywords | {"where": where}) if "where" in self.keywords else self

    def converted(self, convert: Callable[[Any], Any]) -> Call:
        """With `convert` applied to each input, each `out` and `where`."""
        inputs, outs = tuple(map(convert, self.inputs)), tuple(map(convert, self.outs))
        call = Call(self.function, inputs, outs, self.keywords, self.insists)
        return call.with_where(convert(self.where))

    def run(self) -> Any:
        if not self.outs:
            return self.function(*self.inputs, **self.keywords)
        return self.function(*self.inputs, out=self.outs if len(self.outs) > 1 else self.outs[0], **self.keywords)

    def returning_outs(self, result: Any, wrap: Callable[[Any], Any]) -> Any:
        """Each result wrapped, or the `out` that the caller gave for it."""
        if not self.outs:
            return map_results(wrap, result)
        results = tuple(wrap(x) if out is None else out for x, out in zip(as_tuple(result), self.outs, strict=True))
        return results if type(result) is tuple else results[0]

    def run_without_out(self) -> Any:
        keywords = {name: value for name, value in self.keywords.items() if name != "req"}
        return self.function(*self.inputs, out=None, **keywords)

    def run_through_temporary(self) -> Any:
        """For one `out` that only its own library knows how to write to."""
        (out,) = self.outs
        if self.request == "null":
            return out
        result = self.run_without_out()
        storing = {name: value for name, value in self.keywords.items() if name in ("where", "casting")}
        if self.request == "add":
            np.add(out, result, out=out, **storing)
        else:
            # NumPy's `positive` refuses bools.
            copy = np.absolute if getattr(result, "dtype", None) == np.bool_ else np.positive
            copy(result, out=out, **storing)
        return out

    def frozen(self, model_of: Callable[[Any], Any], has_own_rules: Callable[[Any], bool]) -> Any:
        """A fused function's trace, or None if its body must run on the library's arrays themselves.

        `model_of` gives an input as a plain one of its dtype and dimensions. `has_own_rules` is asked about the trace.
        """
        try:
            frozen = self.function._freeze(tuple(map(model_of, self.inputs)), self.insists)  # type: ignore[attr-defined]
        except Unsupported:
            return None
        return frozen if self.insists or not (frozen.updates_in_place or has_own_rules(frozen)) else None

    def pointwise_results(self, model_of: Callable[[Any], Any], has_own_rules: Callable[[Any], bool]) -> int:
        """How many results there are, or 0 if the arrays cannot be cut into pieces that are computed apart."""
        if not self.is_fused:
            return 1
        frozen = self.frozen(model_of, has_own_rules)
        return frozen.result_count if frozen and frozen.is_pointwise else 0

    def run_with_quiet_operators(self) -> Any:
        """For a library whose operators never warn. A fused function's steps are told apart by their names."""
        if not self.is_fused:
            return self.run()
        log = ErrorLog()
        with log.recording():
            result = self.run()
        report_all(error for error in log if error[0] not in OPERATORS)
        return result


#: Each gives NaN wherever an input is NaN, as every function from one float to another does.
_ARITHMETIC = ("add", "subtract", "multiply", "divide")


def spreads_gaps(frozen: Any) -> bool:
    """Whether a missing value in any input is one in every step that reads it, so that it can be set aside first."""
    return not (frozen.casts() or frozen.reads_dtype) and all(
        step.dtypes[-1] in (FLOAT32, FLOAT64)
        and all(dtype.kind == "f" for dtype in step.arrays)
        and (step.row.name in _ARITHMETIC or step.row.input_count == 1)
        for step in frozen.steps()
    )
