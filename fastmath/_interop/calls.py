"""A call of an element-wise or fused function, in the form that each library's module takes."""

from __future__ import annotations

from collections.abc import Callable, Iterable
from typing import Any, NamedTuple

import numpy as np

from .._backends import Unsupported
from .._dtypes import DType
from .._wrapper.options import scope

#: Axes of length 1, on which an array that a fused function closes over shows its shape.
_SPARE_AXES = (1,) * 8
_MOST_PROBED_ARRAYS = 24


class ForeignOperand(Unsupported):
    """A fused function computes with another library's array that is not among its arguments."""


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

    @classmethod
    def of(cls, function: Callable[..., Any], inputs: tuple[Any, ...], keywords: dict[str, Any]) -> Call:
        outs = as_tuple(keywords.get("out"))
        if all(x is None or x is Ellipsis for x in outs):
            return cls(function, inputs, (), keywords)
        return cls(function, inputs, outs, {name: value for name, value in keywords.items() if name != "out"})

    @property
    def is_fused(self) -> bool:
        return hasattr(type(self.function), "_reduces")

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
        return Call(self.function, tuple(inputs), self.outs, self.keywords)

    def with_where(self, where: Any) -> Call:
        return self._replace(keywords=self.keywords | {"where": where}) if "where" in self.keywords else self

    def converted(self, convert: Callable[[Any], Any]) -> Call:
        """With `convert` applied to each input, each `out` and `where`."""
        call = Call(self.function, tuple(map(convert, self.inputs)), tuple(map(convert, self.outs)), self.keywords)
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

    def pointwise_results(self, dtype_of: Callable[[Any], DType | None]) -> int:
        """How many results there are, or 0 if the arrays cannot be cut into pieces that are computed apart.

        They cannot if a fused function reduces, closes over an array, or has a result that ignores an argument.
        `dtype_of` gives None for what is not the library's own.
        """
        if not self.is_fused:
            return 1
        dtypes = [x.dtype if isinstance(x, np.ndarray) else dtype_of(x) for x in self.inputs]
        arrays = [position for position, dtype in enumerate(dtypes) if dtype is not None]
        if len(arrays) > _MOST_PROBED_ARRAYS:
            return 0
        # Each array is empty along an axis of its own, so a result's shape tells which arrays it was made from.
        probes = list(self.inputs)
        for position in arrays:
            probes[position] = np.empty((*(int(other != position) for other in arrays), *_SPARE_AXES), dtypes[position])
        with not_explaining(), np.errstate(all="ignore"):
            if self.function._reduces(*probes):  # type: ignore[attr-defined]
                return 0
            results = as_tuple(self.function(*probes))
        return len(results) if all(np.shape(x) == (0,) * len(arrays) + _SPARE_AXES for x in results) else 0
