"""How the arguments of a reduction bind, and from those its nodes."""

from __future__ import annotations

import functools
import inspect
import operator
from collections.abc import Callable, Sequence
from typing import Any

from .._core.dtypes import ABSENT, BOOL, is_numeric, native, text_of
from .._core.errors import Unsupported, errstate
from .._core.interruptions import reraise_interruption
from .._core.once import once
from .._core.own_numpy import np
from .._graph.graph import Graph
from .._graph.nodes import Node
from . import reductions, softmax
from .registry import Op

#: The parameters, beside the first, that take arrays.
OTHER_ARRAYS = ("where", "mean", "b")
MEAN_IS_LARGER = "`mean` does not broadcast to the array's shape"
_DTYPE_CLASS, _OBJECT = type(np.dtype), np.dtype(object)
_MODULES = {"reductions": reductions, "softmax": softmax}


def _require_plain_numbers(nodes: dict[str, Node], keywords: dict[str, Any]) -> None:
    """Raises Unsupported for the arguments that NumPy converts by rules of its own."""
    x, *_ = nodes.values()
    dtype, initial = keywords.get("dtype"), keywords.get("initial")
    if not (dtype is None or isinstance(dtype, _DTYPE_CLASS) or is_numeric(np.dtype(dtype))):
        raise Unsupported(f"fastmath has no loops for {np.dtype(dtype)}")
    if "where" in nodes and nodes["where"].dtype != BOOL:
        raise Unsupported("`where` is not an array of bools")
    if isinstance(initial, (tuple, list)) or (isinstance(initial, np.complexfloating) and x.dtype.kind != "c"):
        raise Unsupported(f"`initial` is {initial}")
    if "mean" in nodes and nodes["mean"].ndim > x.ndim:
        raise Unsupported(MEAN_IS_LARGER)


def _tried_by_numpy(numpys: Callable[..., Any], nodes: dict[str, Node], keywords: dict[str, Any]) -> dict[str, Any]:
    """Makes the call on one element, for NumPy's errors. Returns the keywords that it reads otherwise than we would."""
    x, *_ = nodes.values()
    counts = {name: keywords[name] for name in ("ddof", "correction") if name in keywords}
    trial = {name: value for name, value in keywords.items() if name not in counts}
    try:
        with errstate(all="ignore", over="raise"):
            result = numpys(
                np.ones((1,) * x.ndim, x.dtype), **trial, **({"where": np.True_} if "where" in nodes else {})
            )
    except FloatingPointError as error:
        reraise_interruption(error)
        raise Unsupported("`initial` overflows") from None
    read: dict[str, Any] = {name: value.item() for name, value in counts.items() if isinstance(value, np.number)}
    if (dtype := keywords.get("dtype")) is not None:
        # A class such as `Float32DType` means float32 to some functions, and object to others.
        read["dtype"] = native(
            getattr(result, "dtype", _OBJECT) if isinstance(dtype, _DTYPE_CLASS) else np.dtype(dtype)
        )
        if not is_numeric(read["dtype"]):
            raise Unsupported(f"fastmath has no loops for {read['dtype']}")
    return read


def _numpys_minmax(a: Any, **keywords: Any) -> tuple[Any, Any]:
    return np.min(a, **keywords), np.max(a, **keywords)


class Binding:
    """The signature of one reduction, and the builder of its nodes."""

    def __init__(self, op: Op) -> None:
        module, name, *first = op.build
        self._build = functools.partial(getattr(_MODULES[module], name), *first)
        #: What serves the calls that we cannot. None for SciPy's functions, and for ours that are like them.
        self.numpys: Callable[..., Any] | None = _numpys_minmax if op.name == "minmax" else None
        if op.library == "numpy":
            self.numpys = operator.attrgetter(op.name)(np)

    @once
    def signature(self) -> inspect.Signature:
        _, *parameters = inspect.signature(self._build).parameters.values()
        return inspect.Signature([each.replace(annotation=each.empty) for each in parameters])

    @once
    def positional(self) -> tuple[str, ...]:
        return tuple(name for name, x in self.signature.parameters.items() if x.kind is x.POSITIONAL_OR_KEYWORD)

    def bind(self, arguments: Sequence[Any], named: dict[str, Any]) -> tuple[Any, dict[str, Any]] | None:
        """The array, and all else by name. None if the arguments do not fit the signature."""
        given = dict(zip(self.positional, arguments, strict=False)) | named
        if len(given) < len(arguments) + len(named) or self.positional[0] not in given:
            return None
        if not self.signature.parameters.keys() >= named.keys():
            return None
        x = given.pop(self.positional[0])
        return x, {name: value for name, value in given.items() if value is not ABSENT}

    def arrays_in(self, x: Any, keywords: dict[str, Any]) -> dict[str, Any]:
        """The arrays among the arguments, by the names of their parameters."""
        others = {name: keywords.get(name) for name in OTHER_ARRAYS}
        return {self.positional[0]: x} | {
            name: each for name, each in others.items() if each is not None and not (name == "where" and each is True)
        }

    def build(self, graph: Graph, nodes: dict[str, Node], keywords: dict[str, Any]) -> Any:
        """A node or a tuple of them. `nodes` are those of `arrays_in`. Raises NumPy's errors, or Unsupported."""
        x, *_ = nodes.values()
        keywords = {name: value for name, value in keywords.items() if name not in nodes and name != "out"}
        if not all(is_numeric(node.dtype) for node in nodes.values()):
            raise Unsupported(f"fastmath has no loops for {text_of(x.dtype)}")
        if self.numpys:
            _require_plain_numbers(nodes, keywords)
            keywords |= _tried_by_numpy(self.numpys, nodes, keywords)
        if (axis := keywords.get("axis")) is not None:
            keywords["axis"] = tuple(map(operator.index, axis)) if isinstance(axis, tuple) else operator.index(axis)
        return self._build(graph, **nodes, **keywords)


binding_of = functools.cache(Binding)
