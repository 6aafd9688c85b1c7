"""The class of fastmath's reductions and scans. A call becomes a graph, and what has none goes to NumPy."""

from __future__ import annotations

import functools
import inspect
import types
from typing import Any

from .._core import protocol
from .._core.dtypes import is_device_array, is_float, is_numeric, native
from .._core.errors import Unsupported
from .._core.interruptions import reraise_interruption
from .._core.layouts import is_broadcast
from .._core.own_numpy import np
from .._core.protocol import Call, as_tuple
from .._core.scalars import is_number, spelling_of
from .._core.tasks import Task, by_numpy
from .._executor.computation import Computation
from .._graph import promotion
from .._graph.graph import Graph
from .._ops.binding import MEAN_IS_LARGER, OTHER_ARRAYS, binding_of
from .._ops.registry import METHODS, OPS, Op
from . import function_for, provide
from .fallback import FOREIGN, scipys
from .reduction_calls import ComputationTask, ReductionBase, as_complex
from .reduction_docs import docstring


class Reduction(ReductionBase):
    """One of our reductions or scans. One of SciPy's leaves to SciPy what it cannot do."""

    def __init__(self, op: Op) -> None:
        self._binding, path = binding_of(op), op.name.removeprefix("special_")
        self._numpys = self._binding.numpys
        super().__init__(op, inspect.unwrap(self._numpys) if self._numpys and op.has_numpys_bits else None)
        self.__name__, self.__qualname__, self.__doc__ = path.rpartition(".")[2], path, docstring(path)
        self.__module__ = "fastmath.special" if op.library == "scipy" else "fastmath"

    @property
    def __signature__(self) -> inspect.Signature:
        return self._binding.signature

    def _call_of(self, arguments: tuple[Any, ...], named: dict[str, Any]) -> Call | None:
        """A call whose one input is the array. None if the arguments do not fit the signature."""
        bound = self._binding.bind(arguments, named)
        return bound and Call(self, bound[:1], (), bound[1])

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
        if self._op.library == "scipy":
            return by_numpy(why, lambda: scipys(self.__name__, why)(*arguments, **named))
        raise TypeError(f"{self.__name__} cannot take these arguments: {why}")

    def _require_cupy_takes(self, call: Call, why: str) -> None:
        """CuPy's own errors for these would blame something else."""
        for name, x in call.keywords.items():
            if name not in ("out", *OTHER_ARRAYS) and is_device_array(x):
                raise TypeError(f"{self.__qualname__} needs a number for `{name}=`, not a GPU array: pass `x.item()`")
        for name in ("initial", "where", "mean"):
            if name in call.keywords:
                raise TypeError(f"this {self.__qualname__} is CuPy's own, which takes no `{name}=`, because {why}")

    def _plain(self, x: Any, is_first: bool) -> Any:
        """The argument as a plain array, or None if it is an array that has a meaning of its own."""
        if type(x) is np.ndarray or is_device_array(x) or (is_number(x) and not is_first):
            return x
        is_convertible = type(x) in (list, tuple, range, np.memmap) or is_number(x)
        # SciPy's functions drop labels and subclasses, too.
        is_subclass = isinstance(x, np.ndarray) and not (protocol.overrides_ufuncs(x) or hasattr(x, "mask"))
        is_labelled = not self._numpys and (is_subclass or protocol.library_of(x) in ("pandas", "xarray"))
        return np.asarray(x) if is_convertible or is_labelled else None

    def _on_plain(self, call: Call) -> Task[Any] | None:
        given, positional = self._binding.arrays_in(call.inputs[0], call.keywords), self._binding.positional
        arrays = {name: self._plain(x, not i) for i, (name, x) in enumerate(given.items())}
        x, *others = arrays.values()
        if is_broadcast(x) and x.dtype.kind in self._op.copies:
            x = arrays[positional[0]] = np.copy(x)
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
            raise Unsupported(MEAN_IS_LARGER)
        if not (keywords or others) and out is None and self._is_numpys_faster(x):
            raise Unsupported("NumPy's is exact, and the faster on this many elements")
        if not (keywords or others) and out is None and (pairs := self._as_pairs(x)) is not None:
            task = self._task(pairs, 0)
            return Task(lambda: as_complex(task.run(), x), lambda: task.explain()._replace(dtype=x.dtype))
        is_out_wider = out is not None and is_float(out.dtype) and is_float(x.dtype) and out.itemsize > x.itemsize
        if is_out_wider and "dtype" in positional and keywords.get("dtype") is None:
            keywords["dtype"] = native(out.dtype)
        if (computation := self._computation(arrays, keywords)) is None:
            return None
        result: Any = computation.results[0]
        if (
            out is not None
            and native(out.dtype) != result.dtype
            and not (is_float(out.dtype) and is_float(result.dtype))
        ):
            raise Unsupported("`out` has another kind of dtype than the result")
        state = [*arrays.values(), *computation.graph.examples[len(arrays) :]]
        computation.prepare(state, out)
        if any(type(each) is not np.ndarray for each in others):
            return Task(*(functools.partial(action, state, out) for action in (computation.run, computation.explain)))
        return ComputationTask(computation, state, out)

    def _computation(self, arrays: dict[str, Any], keywords: dict[str, Any]) -> Computation | None:
        """None if a keyword cannot be part of a key."""
        kinds = [(name, promotion.kind_of(each), np.ndim(each)) for name, each in arrays.items()]
        key = *kinds, *[type(kind) for _, kind, _ in kinds], *keywords, *map(spelling_of, keywords.values())
        try:
            found = self._computations.get(key)
        except TypeError as error:
            reraise_interruption(error)
            return None
        if found is None:
            graph = Graph()
            nodes = {
                name: graph.input(kind, ndim, name, kind() if isinstance(kind, type) else None)
                for name, kind, ndim in kinds
            }
            results = self._binding.build(graph, nodes, keywords)
            is_tuple = type(results) is tuple
            found = Computation(graph, as_tuple(results), is_tuple, has_numpys_layouts=False, broadcasts_to_out=False)
            self._computations.put(key, found)
        return found

    def __get__(self, instance: Any, owner: Any = None) -> Any:
        return self if instance is None else types.MethodType(self, instance)

    def __reduce__(self) -> Any:
        ufunc, _, method = self.__qualname__.rpartition(".")
        return (getattr, (function_for(OPS[ufunc]), method)) if ufunc in OPS else self.__qualname__

    def __repr__(self) -> str:
        return f"<fastmath function {self.__qualname__!r}>"


#: By their paths in NumPy. `fastmath.linalg` is NumPy's own, so its norm is ours only inside `fuse`.
REDUCTIONS = {op.name: provide(op.name, Reduction(op)) for op in OPS.values() if op.home == "reductions"}
PUBLIC = {path: function for path, function in REDUCTIONS.items() if "." not in path}
#: Those that are methods of NumPy's arrays too.
AS_METHODS = {name: REDUCTIONS[name] for name, op in METHODS.items() if op.is_reduction}

for _path, _function in REDUCTIONS.items():
    if _function._op.library == "numpy" and not _path.startswith("linalg"):
        _function._stand_for(_path)
