"""The class of fastmath's reductions and scans. A call becomes a graph, and what has none goes to NumPy."""

from __future__ import annotations

import functools
import inspect
import operator
import sys
import types
from collections.abc import Callable
from typing import Any

from .._core import protocol
from .._core.dtypes import ABSENT, BOOL, is_device_array, is_float, is_numeric, native, text_of
from .._core.errors import Unsupported, errstate
from .._core.interruptions import reraise_interruption
from .._core.layouts import is_broadcast, may_overlap
from .._core.once import once
from .._core.own_numpy import np
from .._core.protocol import Call, as_tuple
from .._core.settings import Settings, current
from .._core.tasks import Task, by_numpy
from .._executor import batches
from .._executor.schedule import Schedule
from .._graph import promotion, reductions, softmax
from .._graph.nodes import Graph, Node, is_number
from .fallback import FOREIGN, scipys
from .reduction_docs import docstring
from .remembering import Remembered, Remembering, TaskWithShortcut
from .ufunc import UFUNCS

#: The parameters, beside the first, that take arrays.
_OTHER_ARRAYS = ("where", "mean", "b")
#: Those that are methods of NumPy's arrays too.
METHODS = ("sum", "mean", "var", "std", "min", "max", "argmin", "argmax", "any", "all", "cumsum")
#: These give an index, a bool or a count. Nothing in them rounds, so NumPy's may serve wherever it is the faster.
NEVER_ROUNDING = ("any", "all", "argmin", "argmax", "count_nonzero")
#: On all the axes of this many bools, NumPy's is the faster: it stops at the first that decides, or counts 8 at once.
_MANY_BOOLS = 256
#: NumPy counts this many in the time that a launch takes.
_FEW_TO_COUNT = 256
#: On these kinds of dtype NumPy's and SciPy's begin with a copy, whose layout their results then have.
_COPYING = dict.fromkeys(("nansum", "nanmean", "nanvar", "nanstd", "nancumsum"), "f")
_COPYING |= {"count_nonzero": "iufc", "logsumexp": "biu"}
_DTYPE_CLASS, _OBJECT = type(np.dtype), np.dtype(object)
_MEAN_IS_LARGER = "`mean` does not broadcast to the array's shape"


def _hashable(x: Any) -> Any:
    """Equal only for arguments that mean the same, as 1 and True or the two zeros do not."""
    if type(x) is tuple:
        return tuple(map(_hashable, x))
    return type(x), repr(x) if isinstance(x, (float, np.floating)) else x


class _Keywords(dict[str, Any]):
    """As a key of a cache."""

    def __init__(self, keywords: dict[str, Any]) -> None:
        super().__init__(keywords)
        self._key = tuple([(name, _hashable(x)) for name, x in keywords.items()])

    def __hash__(self) -> int:  # type: ignore[override]
        return hash(self._key)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, _Keywords) and self._key == other._key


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
        raise Unsupported(_MEAN_IS_LARGER)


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


class Reduction(Remembering):
    """`path` is that of NumPy's function, such as "sum" or "add.reduce", or else a name of SciPy's."""

    def __init__(
        self, path: str, builder: reductions.Builder, numpys: Callable[..., Any] | None, is_scipys: bool = False
    ) -> None:
        """If it `is_scipys`, it leaves to SciPy what it cannot do."""
        super().__init__()
        self.__name__, self.__qualname__, self._is_scipys = path.rpartition(".")[2], path, is_scipys
        self.__module__ = "fastmath.special" if is_scipys else "fastmath"
        self.__doc__, self._builder, self._numpys = docstring(path), builder, numpys
        if path in NEVER_ROUNDING:
            self._leave_to_numpy(inspect.unwrap(numpys), _FEW_TO_COUNT * (path == "count_nonzero"), _MANY_BOOLS)  # type: ignore[arg-type]

    @once
    def __signature__(self) -> inspect.Signature:
        _, *parameters = inspect.signature(self._builder).parameters.values()
        return inspect.Signature([each.replace(annotation=each.empty) for each in parameters])

    @once
    def _positional(self) -> tuple[str, ...]:
        return tuple(name for name, x in self.__signature__.parameters.items() if x.kind is x.POSITIONAL_OR_KEYWORD)

    def _call_of(self, arguments: tuple[Any, ...], named: dict[str, Any]) -> Call | None:
        """Its one input is the array, and all else is a keyword. None if the arguments do not fit the signature."""
        given = dict(zip(self._positional, arguments, strict=False)) | named
        if len(given) < len(arguments) + len(named) or self._positional[0] not in given:
            return None
        if not self.__signature__.parameters.keys() >= named.keys():
            return None
        x = given.pop(self._positional[0])
        return Call(self, (x,), (), {name: value for name, value in given.items() if value is not ABSENT})

    def _task(self, /, *arguments: Any, **named: Any) -> Task[Any]:
        call, why = self._call_of(arguments, named), FOREIGN
        try:
            if call and (task := protocol.reduce(call) or self._on_plain(call)):
                return task
        except Unsupported as error:
            why = str(error)
        if call and is_device_array(call.inputs[0]):
            self._require_cupy_takes(call, why)
        if self._numpys:
            return by_numpy(why, self._numpys, *arguments, **named)
        self.__signature__.bind(*arguments, **named)
        if self._is_scipys:
            return by_numpy(why, lambda: scipys(self.__name__, why)(*arguments, **named))
        raise TypeError(f"{self.__name__} cannot take these arguments: {why}")

    def _require_cupy_takes(self, call: Call, why: str) -> None:
        """CuPy's own errors for these would blame something else."""
        for name, x in call.keywords.items():
            if name not in ("out", *_OTHER_ARRAYS) and is_device_array(x):
                raise TypeError(f"{self.__qualname__} needs a number for `{name}=`, not a GPU array: pass `x.item()`")
        for name in ("initial", "where", "mean"):
            if name in call.keywords:
                raise TypeError(f"this {self.__qualname__} is CuPy's own, which takes no `{name}=`, because {why}")

    def _arrays_in(self, call: Call) -> dict[str, Any]:
        """By the names of their parameters."""
        others = {name: call.keywords.get(name) for name in _OTHER_ARRAYS}
        return {self._positional[0]: call.inputs[0]} | {
            name: x for name, x in others.items() if x is not None and not (name == "where" and x is True)
        }

    def _build(self, graph: Graph, nodes: dict[str, Node], keywords: dict[str, Any]) -> Any:
        """A node or a tuple of them. `nodes` are those of `_arrays_in`. Raises NumPy's errors, or Unsupported."""
        x, *_ = nodes.values()
        keywords = {name: value for name, value in keywords.items() if name not in nodes and name != "out"}
        if not all(is_numeric(node.dtype) for node in nodes.values()):
            raise Unsupported(f"fastmath has no loops for {text_of(x.dtype)}")
        if self._numpys:
            _require_plain_numbers(nodes, keywords)
            keywords |= _tried_by_numpy(self._numpys, nodes, keywords)
        if (axis := keywords.get("axis")) is not None:
            keywords["axis"] = tuple(map(operator.index, axis)) if isinstance(axis, tuple) else operator.index(axis)
        return self._builder(graph, **nodes, **keywords)

    def _plain(self, x: Any, is_first: bool) -> Any:
        """None for an array that has a meaning of its own."""
        if type(x) is np.ndarray or is_device_array(x) or (is_number(x) and not is_first):
            return x
        is_convertible = type(x) in (list, tuple, range, np.memmap) or is_number(x)
        # SciPy's functions drop labels and subclasses, too.
        is_subclass = isinstance(x, np.ndarray) and not (protocol.overrides_ufuncs(x) or hasattr(x, "mask"))
        is_labelled = not self._numpys and (is_subclass or protocol.library_of(x) in ("pandas", "xarray"))
        return np.asarray(x) if is_convertible or is_labelled else None

    def _on_plain(self, call: Call) -> Task[Any] | None:
        arrays = {name: self._plain(x, not i) for i, (name, x) in enumerate(self._arrays_in(call).items())}
        x, *others = arrays.values()
        if is_broadcast(x) and x.dtype.kind in _COPYING.get(self.__name__, ""):
            x = arrays[self._positional[0]] = np.copy(x)
        keywords = {name: value for name, value in call.keywords.items() if name not in arrays}
        out = keywords.pop("out", None)
        if x is None or any(each is None for each in others):
            return None
        if any(map(is_device_array, operands := (x, *others, out))):
            from .._executor.gpu_plans import device_of

            device_of(self.__qualname__, operands)
        if not (out is None or (type(out) is type(x) and is_numeric(out.dtype))):
            return None
        if type(x) is np.ndarray and self._numpys and x.size == 0:
            raise Unsupported("the array is empty")
        if "mean" in arrays and np.broadcast_shapes(x.shape, np.shape(arrays["mean"])) != x.shape:
            raise Unsupported(_MEAN_IS_LARGER)
        if not (keywords or others) and out is None and self._is_left_to_numpy(x):
            raise Unsupported("NumPy's is exact, and the faster on this many elements")
        is_out_wider = out is not None and is_float(out.dtype) and is_float(x.dtype) and out.itemsize > x.itemsize
        if is_out_wider and "dtype" in self._positional and keywords.get("dtype") is None:
            keywords["dtype"] = native(out.dtype)
        kinds = tuple([(name, promotion.kind_of(each), np.ndim(each)) for name, each in arrays.items()])
        try:
            hash(key := _Keywords(keywords))
        except TypeError as error:
            reraise_interruption(error)
            return None
        schedule = _schedule(self, kinds, key)
        state = [*arrays.values(), *schedule.graph.examples[len(arrays) :]]
        schedule.require_loops(state)
        run = functools.partial(schedule.run, state) if out is None else _into(schedule, state, out)
        explain = functools.partial(schedule.explain, state, out)
        if not all(type(each) is np.ndarray for each in others):
            return Task(run, explain)
        return TaskWithShortcut(run, explain, functools.partial(_shortcut, schedule, state, len(arrays)))

    def __get__(self, instance: Any, owner: Any = None) -> Any:
        return self if instance is None else types.MethodType(self, instance)

    def __reduce__(self) -> Any:
        ufunc, _, method = self.__qualname__.rpartition(".")
        return (getattr, (UFUNCS[ufunc], method)) if ufunc in UFUNCS else self.__qualname__

    def __repr__(self) -> str:
        return f"<fastmath function {self.__qualname__!r}>"


@functools.lru_cache(maxsize=512)
def _schedule(function: Reduction, kinds: tuple[tuple[str, promotion.Kind, int], ...], keywords: _Keywords) -> Schedule:
    graph = Graph()
    nodes = {
        name: graph.input(kind, ndim, name, kind() if isinstance(kind, type) else None) for name, kind, ndim in kinds
    }
    results = function._build(graph, nodes, keywords)
    return Schedule(graph, as_tuple(results), type(results) is tuple)


def _shortcut(schedule: Schedule, state: list[Any], arrays: int, settings: Settings) -> Remembered | None:
    on_device = is_device_array(state[0])
    # A GPU may run several folds as one kernel, which depends on the lengths.
    if (on_device and len(schedule.ends) > 1) or (found := schedule.shortcut(state, settings)) is None:
        return None
    largest = sys.maxsize if found.launch_count == 1 or on_device else batches.LEAST_SIZE - 1
    return Remembered(found, [None] * arrays + state[arrays:], largest)


def _into(schedule: Schedule, state: list[Any], out: Any) -> Callable[[], Any]:
    (result,) = filter(None, schedule.results)
    is_alike = native(out.dtype) == result.dtype or (is_float(out.dtype) and is_float(result.dtype))
    if not is_alike or out.shape != schedule.shapes_for(state)[result.index]:
        raise Unsupported("`out` has another shape than the result, or another kind of dtype")
    is_direct = type(out) is np.ndarray and out.dtype == result.dtype and out.flags.behaved
    launch = schedule.only_launch(current()) if is_direct and not any(may_overlap(x, out) for x in state) else None
    if not launch or schedule.graph.updates:
        return functools.partial(schedule.run, state, out)

    def run() -> Any:
        launch.plan.launch([state[index] for index in launch.sources], [out], current())
        return out

    return run


def _namesake(path: str, builder: reductions.Builder) -> Reduction:
    numpys = operator.attrgetter(path)(np)
    function = Reduction(path, builder, numpys)
    owner, _, method = path.rpartition(".")
    if owner in UFUNCS:
        setattr(UFUNCS[owner], method, function)
    if owner != "linalg":
        function._stand_for(path)
    return function


#: By their paths in NumPy. `fastmath.linalg` is NumPy's own, so its norm is ours only inside `fuse`.
REDUCTIONS = {path: _namesake(path, builder) for path, builder in reductions.BUILDERS.items()}
#: Ours, for each of NumPy's.
OF_NUMPYS = {function._numpys: function for function in REDUCTIONS.values()}
PUBLIC = {path: function for path, function in REDUCTIONS.items() if "." not in path}
PUBLIC |= {name: Reduction(name, builder, None) for name, builder in softmax.BUILDERS.items()}
