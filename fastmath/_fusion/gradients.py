"""`vjp`. The backward pass carries on from the forward trace, and is fused like any other."""

from __future__ import annotations

import contextlib
import functools
import itertools
import sys
from collections.abc import Callable, Iterator, Sequence
from types import SimpleNamespace
from typing import Any, NamedTuple

from .._core.dtypes import DType, computed_in, is_device_array, is_float, is_half, native
from .._core.errors import Unsupported, errstate, report_all
from .._core.layouts import Shape
from .._core.own_numpy import np
from .._core.protocol import as_tuple, map_results
from .._core.tasks import Function, Routed, Task
from .._executor.layouts import laid_out
from .._executor.outs import outputs_from
from .._functions.array import Array
from .._functions.reductions import Reduction
from .._functions.ufunc import UFUNCS, Ufunc
from .._graph.backward import Backward
from .._graph.nodes import Cast, Constant, Folded, InPython, Node, Scan
from .._table import FOLDS, OPERATIONS, Operation
from . import tracing
from .fused import Fused
from .recording import SHAPE, Trace
from .traced import Traced
from .tracers import tracer
from .unfused import View


def _constant(x: Any) -> float | None:
    """The number that an operand is, if the body has it written in."""
    source = x._node.operands[0] if isinstance(x._node, Cast) else x._node
    return float(source.value) if isinstance(source, Constant) and source.is_scalar else None


_FUNCTIONS = SimpleNamespace(**UFUNCS, finfo=np.finfo, constant=_constant)


def _summed_to_next(axis: int, x: Any, marks: Any) -> Any:
    """The first element of each line is marked."""
    if is_device_array(x):  # CuPy's `reduceat` subtracts running sums, so a large term would swallow later ones
        with x.device:
            return sys.modules["cupy"].asarray(_summed_to_next(axis, x.get(), marks.get()))
    x, marks = np.moveaxis(x, axis, -1), np.moveaxis(marks, axis, -1)
    sums, starts = np.zeros_like(x, order="C"), np.flatnonzero(marks)
    if starts.size:
        sums.ravel()[starts] = np.add.reduceat(x.ravel(), starts)
    return np.moveaxis(sums, -1, axis)


def _sum_to_next(trace: Trace, x: Node, marks: Node, axis: int) -> Node:
    function = functools.update_wrapper(functools.partial(_summed_to_next, axis), _summed_to_next, ("__name__",))
    return trace.add(InPython(x.dtype, [x, marks], function))


class _Seed(NamedTuple):
    dtype: DType
    ndim: int


class _Backward(Backward):
    """Evaluates the table's derivatives, which are formulas, on tracers."""

    graph: Trace

    def __init__(self, forward: Traced, shapes: list[Shape], wanted: Sequence[bool]) -> None:
        super().__init__(Trace(forward.trace), shapes, wanted)
        for node, convert, _ in forward.trace.pins:
            if node in self.varying and convert not in (bool, int, str, repr, SHAPE):
                raise TypeError(
                    "vjp cannot follow a float input into a foreign call, such as one of the math module: "
                    "use fastmath's function, or close over the number if it needs no gradient"
                )

    def _as(self, node: Node, dtype: DType) -> Any:
        return tracer(self.graph, self.graph.cast(node, dtype))

    def add(self, a: Node, b: Node) -> Node:
        return self.graph.call(OPERATIONS["add"], (a, b))[0]

    def through_row(self, node: Node, row: Operation | None) -> None:
        if row is None or row.gradient is None:
            raise TypeError(f"vjp has no derivative of {row.public_name if row else node.name}")
        dtype = computed_in(native(node.dtype))
        pairs = zip(node.operands, row.argument_codes, strict=True)
        operands = [self._as(x, dtype if code == "T" else x.dtype) for x, code in pairs]
        # A half's own result has too few digits for a gradient that is made of it.
        y = as_tuple(UFUNCS[row.name](*operands))[node.position] if is_half(node.dtype) else self._as(node, dtype)
        derivative: Any = row.gradients[node.position]
        for shape, term in self.terms_of(node).items():
            dy = tracer(self.graph, term.gradient).astype(dtype)
            found = derivative(_FUNCTIONS, dy, y, *operands)
            for operand, gradient in zip(node.operands, as_tuple(found), strict=False):
                if gradient is not None:
                    if term.is_gated and gradient._node is not dy._node:
                        gradient = UFUNCS["where"](dy == 0, 0, gradient)  # and not zero times NaN
                    self.send(operand, shape, gradient._node, term.is_gated or row.chooses)

    def through_fold(self, node: Folded) -> None:
        (operand,), folding, trace, scans = node.operands, node.folding, self.graph, isinstance(node, Scan)
        shape, (total, is_gated) = self.shapes[operand.index], self.whole(node)
        axes = folding.axes(shape)
        dy, y = (tracer(trace, x if scans else trace.reshape(x, folding.kept_shape(shape))) for x in (total, node))
        functions = SimpleNamespace(
            **vars(_FUNCTIONS),
            count=folding.term_count(shape),
            ddof=folding.ddof,
            about_zero=folding.about_zero,
            fold=lambda name, x: tracer(trace, trace.reduce(FOLDS[name], x._node, axes, True, is_quiet=True)[0]),
            sum_to_end=lambda x: tracer(trace, trace.scan(FOLDS["sum"], x._node, *axes, is_reversed=True)),
            sum_to_next=lambda x, marks: tracer(trace, _sum_to_next(trace, x._node, marks._node, *axes)),
        )
        derivative: Any = folding.row.scan_gradient if scans else folding.row.gradient
        found = derivative(functions, dy, y, tracer(trace, operand))
        if is_gated and not scans and found._node is not dy._node:
            found = UFUNCS["where"](dy == 0, 0, found)
        self.send(operand, shape, found._node, is_gated or folding.row.chooses)


def _backward_of(forward: Traced, shapes: list[Shape], wanted: tuple[bool, ...], seeds: Sequence[Any]) -> Traced:
    """The forward trace keeps it, so that the two are freed together."""
    models = [None if seed is None else _Seed(seed.dtype, seed.ndim) for seed in seeds]
    key = *shapes, wanted, *models
    if (found := forward.backward.get(key)) is None:
        backward = _Backward(forward, shapes, wanted)
        nodes = [None if seed is None else backward.graph.argument("dy", seed) for seed in models]
        gradients = backward.gradients(list(filter(None, forward.results)), nodes)
        found = forward.backward.put(key, Traced(backward.graph, gradients, is_tuple=True))
    return found


class Pullback(Function):
    """``pullback(dy, out=None, req="write")`` gives a tuple, with a gradient or None for each input."""

    def __init__(self, forward: Traced, state: list[Any], is_operand: Sequence[bool], wanted: Sequence[bool]) -> None:
        self._wanted = tuple(itertools.compress(wanted, is_operand))
        self._forward, self._state, self._is_operand = forward, state, is_operand
        self._shapes = forward.shapes_for(state)

    def _seed(self, dy: Any, result: Node) -> Any:
        if dy is None:
            return None
        if type(dy) in (bool, int, float):
            dy = (computed_in(result.dtype) if is_float(result.dtype) else np.dtype(float)).type(dy)
        dy = _operand(dy, "dy")
        if not tracing.is_operand(dy) or type(dy) is complex or not (is_float(dy.dtype) or dy.dtype.kind in "biu"):
            raise TypeError(f"dy must be real numbers, not {getattr(dy, 'dtype', type(dy).__name__)}")
        shape = self._shapes[result.index]
        if dy.ndim > len(shape) or any(n not in (1, m) for n, m in zip(dy.shape[::-1], shape[::-1], strict=False)):
            raise ValueError(f"dy has shape {dy.shape}, which does not broadcast to the result's, {shape}")
        if isinstance(dy, np.generic) and (model := next(filter(is_device_array, self._state), None)) is not None:
            with model.device:  # the backward pass may reshape it, which would make an array on the host
                return sys.modules["cupy"].full((), dy, dy.dtype)
        return dy

    def _task(self, /, dy: Any, out: Any = None, *, req: str = "write") -> Task[tuple[Any, ...]]:
        results = list(filter(None, self._forward.results))
        if self._forward.is_tuple and not (isinstance(dy, (tuple, list)) and len(dy) == len(results)):
            raise ValueError(f"dy must be a tuple with one entry for each of the {len(results)} results")
        seeds = [self._seed(*pair) for pair in zip(dy if self._forward.is_tuple else [dy], results, strict=True)]
        outs = outputs_from(out, len(self._is_operand), req)
        with _refusing("fuse this gradient"):
            traced = _backward_of(self._forward, self._shapes, self._wanted, seeds)
        seeds = [seed for seed in seeds if seed is not None]
        state = [*self._state, *seeds, *traced.trace.examples[len(self._state) + len(seeds) :]]
        kept = tuple(each for each, is_operand in zip(outs, self._is_operand, strict=True) if is_operand)
        arguments = state, kept, req if any(x is not None for x in kept) else "write"

        def run() -> tuple[Any, ...]:
            with errstate(all="ignore"):
                gradients = iter(traced.run(*arguments))
            return tuple(next(gradients) if is_operand else None for is_operand in self._is_operand)

        return Task(run, lambda: traced.explain(*arguments)).within(lambda: _refusing("fuse this gradient"))


@contextlib.contextmanager
def _refusing(what: str) -> Iterator[None]:
    try:
        yield
    except Unsupported as error:
        raise TypeError(f"vjp cannot {what}: {error}") from None


def _operand(x: Any, name: str) -> Any:
    x = np.asarray(x) if type(x) in (list, Array, View) else x
    if tracing.is_foreign_array(x):
        raise TypeError(f"vjp takes NumPy's or CuPy's arrays, but {name} is a {type(x).__name__}")
    return x


@functools.cache
def _fused_once(function: Callable[..., Any]) -> Fused:
    return Fused(function)


def _require_same_as_the_body(function: Fused, inputs: Sequence[Any], y: Any) -> None:
    """A gradient needs a trace, so a body that may see through the tracers is run again to find out if it did."""
    survey = function._survey(inputs)
    if survey.hazard and not survey.obstacle:
        with errstate(all="ignore"):
            results = [as_tuple(x) for x in (y, function(*inputs))]
            are_close = (np.shape(a) == np.shape(b) and np.allclose(a, b, 1e-5, 0, True) for a, b in zip(*results))  # noqa: B905
            if len(results[0]) != len(results[1]) or not all(are_close):
                raise Unsupported(survey.hazard)


def _snapshot(x: Any) -> Any:
    """A copy, in which what is broadcast stays so."""
    distinct = x[(*(slice(None if stride else 1) for stride in x.strides), ...)]
    copy = distinct.copy("K")
    return copy if copy.shape == x.shape else np.broadcast_to(copy, x.shape)


def forward_and_pullback(
    function: Callable[..., Any], inputs: Sequence[Any], wanted: Sequence[bool], are_watched: Sequence[bool] = ()
) -> Task[tuple[Any, Pullback]]:
    """The pullback keeps a copy of each array that it reads, but for inputs that the caller watches for changes."""
    fused = (
        function
        if isinstance(function, Fused)
        else (_fused_once if type(function) in (Ufunc, Routed, Reduction) else Fused)(function)
    )
    inputs = [_operand(x, "an input") for x in inputs]
    with _refusing("trace this call"):
        traced, state = fused._with_powers("differentiable")._prepare(inputs, must_trace=True)
        if any(node.dtype.kind == "c" for node in traced.trace.nodes):
            raise Unsupported("it computes with complex numbers")

    def run() -> tuple[Any, Pullback]:
        report_all(traced.trace.constant_errors)
        watched = set(map(id, itertools.compress(inputs, are_watched)))
        kept = state.copy()
        for index in (x.index for x in traced.outline.leaves):
            kept[index] = state[index] if id(state[index]) in watched else _snapshot(state[index])
        with _refusing("trace this call"):
            y = traced.run(kept)
            _require_same_as_the_body(fused, inputs, y)
        # A result that has had a pass of its own is read again, and the caller may change `y`.
        arrays = {id(kept[node.index]) for node in traced.outline.ends}
        y = map_results(lambda x: x.copy("K") if id(x) in arrays else x, y)
        y = laid_out(y, traced.layouts.for_call(state) or ())
        return y, Pullback(traced, kept, [tracing.is_operand(x) for x in inputs], wanted)

    return Task(run, lambda: traced.explain(state))
