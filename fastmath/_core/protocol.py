"""How an operand that is not a plain array or scalar takes a call. Adapters register here, and nothing else names them.

A library's arrays are recognised by the names of their classes, so that nothing is imported before the caller has one.
"""

from __future__ import annotations

import functools
from collections.abc import Callable, Iterable, Sequence
from typing import Any, NamedTuple

from .cache import Cache, cached
from .dtypes import is_device_array
from .own_numpy import np
from .tasks import Function, Task, later


def overrides_ufuncs(operand: object) -> bool:
    ordinary = np.ndarray.__array_ufunc__
    return getattr(type(operand), "__array_ufunc__", ordinary) is not ordinary


def as_tuple(result: Any) -> tuple[Any, ...]:
    return result if type(result) is tuple else (result,)


def map_results(convert: Callable[[Any], Any], result: Any) -> Any:
    return tuple(map(convert, result)) if type(result) is tuple else convert(result)


class Call(NamedTuple):
    function: Function
    inputs: tuple[Any, ...]
    #: Empty, or an array or None for each result.
    outs: tuple[Any, ...]
    #: The others. ``out=None`` and ``out=...`` stay here.
    keywords: dict[str, Any]
    #: Whether the library has refused to run a fused function's body, so that its own rules have no say.
    must_trace: bool = False

    @classmethod
    def of(
        cls, function: Function, inputs: tuple[Any, ...], keywords: dict[str, Any], must_trace: bool = False
    ) -> Call:
        outs = as_tuple(keywords["out"]) if "out" in keywords else ()
        if not outs or all(x is None or x is Ellipsis for x in outs):
            return cls(function, inputs, (), keywords, must_trace)
        return cls(
            function, inputs, outs, {name: value for name, value in keywords.items() if name != "out"}, must_trace
        )

    @property
    def is_fused(self) -> bool:
        return self.function._is_fused

    @property
    def name(self) -> str:
        """Empty for a fused function, whose name says nothing about what it does."""
        return "" if self.is_fused else self.function.__name__

    @property
    def numpy_ufunc(self) -> np.ufunc | None:
        namesake = self.function._namesake
        return namesake if type(namesake) is np.ufunc else None

    @property
    def where(self) -> Any:
        return self.keywords.get("where", True)

    @property
    def request(self) -> Any:
        return self.keywords.get("req", "write")

    @property
    def named(self) -> dict[str, Any]:
        """The keywords with `out` among them."""
        if not self.outs:
            return self.keywords
        return self.keywords | {"out": self.outs if len(self.outs) > 1 else self.outs[0]}

    def with_inputs(self, inputs: Iterable[Any]) -> Call:
        return Call(self.function, tuple(inputs), self.outs, self.keywords, self.must_trace)

    def with_where(self, where: Any) -> Call:
        return self._replace(keywords=self.keywords | {"where": where}) if "where" in self.keywords else self

    def without_out(self) -> Call:
        keywords = {name: value for name, value in self.keywords.items() if name != "req"}
        nothing = None if len(self.outs) < 2 else (None,) * len(self.outs)
        return Call(self.function, self.inputs, (), keywords | {"out": nothing}, self.must_trace)

    def converted(self, convert: Callable[[Any], Any]) -> Call:
        """With `convert` applied to each input, each `out` and `where`."""
        inputs, outs = tuple(map(convert, self.inputs)), tuple(map(convert, self.outs))
        call = Call(self.function, inputs, outs, self.keywords, self.must_trace)
        return call.with_where(convert(self.where))

    def task(self) -> Task[Any]:
        return later(self.function, *self.inputs, **self.named)

    def run(self) -> Any:
        return self.function(*self.inputs, **self.named)

    def returning_outs(self, wrap: Callable[[Any], Any], result: Any) -> Any:
        """Each result wrapped, or the `out` that the caller gave for it."""
        if not self.outs:
            return map_results(wrap, result)
        results = tuple(wrap(x) if out is None else out for x, out in zip(as_tuple(result), self.outs, strict=True))
        return results if type(result) is tuple else results[0]


def _decline(call: Call) -> None:
    return None


class Adapter(NamedTuple):
    """Each function gives a task, or None to leave the call to NumPy and the array's own library."""

    #: For an element-wise or fused function.
    serve: Callable[[Call], Task[Any] | None]
    #: For a function of whole arrays, such as a histogram. None lets that function treat the arrays as it does any.
    summarise: Callable[[Call], Task[Any] | None] = _decline
    #: For arrays that are computed later: the passes of a histogram over them.
    passes: Callable[[], Any] | None = None
    #: For a reduction or a scan. Its one input is the array, and every other argument is a keyword.
    reduce: Callable[[Call], Task[Any] | None] = _decline
    #: For a class that only records calls: takes one of our functions, and its arguments and keywords.
    record: Callable[[Function, Sequence[Any], dict[str, Any]], Task[Any]] | None = None


_ours: dict[type, Adapter] = {}
#: For each name, in the order of their turns: the classes, as packages and names, and how to get the adapter.
_libraries: dict[str, tuple[set[tuple[str, str]], Callable[[], Adapter]]] = {}


def register(kind: type, adapter: Adapter) -> None:
    """For a class of our own, whose turn comes before any library's."""
    _ours[kind] = adapter


def register_library(name: str, package: str, classes: Iterable[str], load: Callable[[], Adapter]) -> None:
    _libraries[name] = {(package, each) for each in classes}, functools.cache(load)


@cached(Cache(128))
def _takers(kind: type) -> tuple[Adapter | None, str | None]:
    ancestors = {(str(base.__module__).partition(".")[0], base.__name__) for base in kind.__mro__}
    libraries = (name for name, (classes, _) in _libraries.items() if kind is not np.ndarray and classes & ancestors)
    return next((_ours[base] for base in kind.__mro__ if base in _ours), None), next(libraries, None)


def is_ours(x: object) -> bool:
    """Whether its class is one of our own, such as a tracer of `fuse`."""
    kind: type = type(x)
    return _takers(kind)[0] is not None


def library_of(x: object) -> str | None:
    kind: type = type(x)
    return _takers(kind)[1]


def adapter_of(x: object) -> Adapter | None:
    """Its library's."""
    library = library_of(x)
    return None if library is None else _libraries[library][1]()


def _in_turn(operands: Sequence[Any]) -> list[Adapter]:
    present = set(map(library_of, operands))
    return [load() for name, (_, load) in _libraries.items() if name in present]


def serve(call: Call) -> Task[Any] | None:
    """For an element-wise or fused function. None if it is for NumPy or the array's own library to do."""
    operands = (*call.inputs, *call.outs, call.where) if call.outs or call.keywords else call.inputs
    kinds: list[type] = [type(x) for x in operands]
    takers = list(map(_takers, kinds))
    for ours, _ in takers:
        if ours and (task := ours.serve(call)):
            return task
    if len(takers) == 1:
        return None if (library := takers[0][1]) is None else _libraries[library][1]().serve(call)
    if any(overrides_ufuncs(x) and not (library_of(x) or is_device_array(x)) for x in operands):
        return None
    adapters = _in_turn(operands)
    return adapters[0].serve(call) if adapters else None


def reduce(call: Call) -> Task[Any] | None:
    """A class of our own takes it from any argument, and a library only from the array."""
    for x in (*call.inputs, *call.keywords.values()):
        kind: type = type(x)
        if (ours := _takers(kind)[0]) and (task := ours.reduce(call)):
            return task
    adapter = adapter_of(call.inputs[0])
    return adapter and adapter.reduce(call)


def recorded(function: Function, /, *arguments: Any, **named: Any) -> Task[Any] | None:
    """The task of recording the call, if an argument is a tracer."""
    for x in arguments:
        kind: type = type(x)
        if kind is not np.ndarray and (ours := _takers(kind)[0]) and ours.record:
            return ours.record(function, arguments, named)
    return None


def summarise(call: Call) -> Task[Any] | None:
    return next(filter(None, (adapter.summarise(call) for adapter in _in_turn(call.inputs))), None)
