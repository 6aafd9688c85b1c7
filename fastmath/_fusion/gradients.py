"""Reverse-mode gradients. The backward pass carries on from the forward trace, and is fused like any other."""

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
from .._executor.schedule import keep
from .._executor.stores import outputs_from
from .._functions.array import Array
from .._functions.reductions import Reduction
from .._functions.ufunc import UFUNCS, Ufunc
from .._graph.nodes import InPython, Node
from .._graph.views import Viewing
from .._table import FOLDS
from . import tracing
from .fused import Fused
from .layouts import Layouts, laid_out
from .recording import SHAPE, Trace
from .stand_ins import node_of, tracer
from .traced import Traced
from .unfused import View


def _constant(x: Any) -> float | None:
    """The number that an operand is, if the body has it written in."""
    source = x._node.operands[0] if x._node.form == "copy" else x._node
    return float(x._trace.examples[source.index]) if source.form == "constant" and source.is_scalar else None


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
    return trace.add("late", x.dtype, [x, marks], InPython(functools.partial(_summed_to_next, axis), None, ()))


class _Seed(NamedTuple):
    dtype: DType
    ndim: int


class _Term(NamedTuple):
    array: Any
    #: Whether it has come through a choice, where a zero stands for a branch that was not chosen.
    is_gated: bool


class _Backward:
    """Builds the trace of the gradients, for inputs of given shapes.

    A value's gradient is kept as terms, one for each shape that the value was broadcast to. Each term is summed down
    only when it reaches an array that exists, so everything on the way stays in one pass.
    """

    def __init__(self, forward: Traced, shapes: list[Shape], wanted: Sequence[bool]) -> None:
        """`wanted` says which of the arguments need a gradient."""
        self.trace, self._forward, self._shapes = Trace(forward.trace), forward, shapes
        self._terms: dict[Node, dict[Shape, _Term]] = {}
        self._varies: set[Node] = set()
        #: The first node of each shape.
        self._models: dict[Shape, Node] = {}
        for node in forward.trace.nodes:
            self._models.setdefault(shapes[node.index], node)
            if node.form == "reduce" and node.detail.is_constant:
                continue
            if is_float(node.dtype) and (
                (node.form == "input" and wanted[node.index]) or self._varies.intersection(node.sources)
            ):
                self._varies.add(node)
        for node, convert, _ in forward.trace.pins:
            if node in self._varies and convert not in (bool, int, str, repr, SHAPE):
                raise TypeError(
                    "vjp cannot follow a float input into a foreign call, such as one of the math module: "
                    "use fastmath's function, or close over the number if it needs no gradient"
                )

    def _as(self, node: Node, dtype: DType) -> Any:
        return tracer(self.trace, self.trace.cast(node, dtype))

    def _send(self, node: Node, shape: Shape, term: _Term) -> None:
        if node in self._varies:
            terms = self._terms.setdefault(node, {})
            earlier = terms.get(shape)
            terms[shape] = _Term(earlier.array + term.array, earlier.is_gated or term.is_gated) if earlier else term

    def _in_shape(self, x: Node, shape: Shape) -> Node:
        return self.trace.expand(x, self._models[shape]) if shape else x

    def _total(self, node: Node) -> Any:
        """The gradient in the node's own shape. None if nothing reached it."""
        shape, parts = self._shapes[node.index], []
        for wide, term in self._terms.get(node, {}).items():
            part = self._in_shape(term.array._node, wide)
            if wide != shape:
                padded = (1,) * (len(wide) - len(shape)) + shape
                axes = tuple(axis for axis, length in enumerate(wide) if padded[axis] != length)
                part = self.trace.reshape(self.trace.reduce(FOLDS["sum"], part, axes, True)[0], shape)
            parts.append(tracer(self.trace, part))
        return functools.reduce(UFUNCS["add"], parts) if parts else None

    def _through_call(self, node: Node) -> None:
        row, position = node.detail.row, node.detail.position or 0
        if row is None or row.gradient is None:
            raise TypeError(f"vjp has no derivative of {row.public_name if row else node.detail.function.__name__}")
        dtype = computed_in(native(node.dtype))
        pairs = zip(node.operands, row.argument_codes, strict=True)
        operands = [self._as(x, dtype if code == "T" else x.dtype) for x, code in pairs]
        # A half's own result has too few digits for a gradient that is made of it.
        y = as_tuple(UFUNCS[row.name](*operands))[position] if is_half(node.dtype) else self._as(node, dtype)
        for shape, term in self._terms[node].items():
            dy = term.array.astype(dtype)
            found = row.gradients[position](_FUNCTIONS, dy, y, *operands)
            for operand, gradient in zip(node.operands, found if type(found) is tuple else (found,), strict=False):
                if gradient is not None:
                    if term.is_gated and gradient._node is not dy._node:
                        gradient = UFUNCS["where"](dy == 0, 0, gradient)  # and not zero times NaN
                    self._send(operand, shape, _Term(gradient, term.is_gated or row.chooses))

    def _through_fold(self, node: Node) -> None:
        (operand,), folding, trace = node.operands, node.detail, self.trace
        shape, (total, is_gated) = self._shapes[operand.index], self._whole(node)
        axes, ends = folding.axes(shape), (total, node)
        dy, y = (tracer(trace, x if node.form == "scan" else trace.reshape(x, folding.kept_shape(shape))) for x in ends)
        functions = SimpleNamespace(
            **vars(_FUNCTIONS),
            count=folding.term_count(shape),
            ddof=folding.ddof,
            about_zero=folding.about_zero,
            fold=lambda name, x: tracer(trace, trace.reduce(FOLDS[name], x._node, axes, True, is_quiet=True)[0]),
            sum_to_end=lambda x: tracer(trace, trace.scan(FOLDS["sum"], x._node, *axes, is_reversed=True)),
            sum_to_next=lambda x, marks: tracer(trace, _sum_to_next(trace, x._node, marks._node, *axes)),
        )
        gradient = folding.row.scan_gradient if node.form == "scan" else folding.row.gradient
        found = gradient(functions, dy, y, tracer(trace, operand))
        if is_gated and node.form == "reduce" and found._node is not dy._node:
            found = UFUNCS["where"](dy == 0, 0, found)
        self._send(operand, shape, _Term(found, is_gated or folding.row.chooses))

    def _whole(self, node: Node) -> tuple[Node, bool]:
        """Its gradient in its own shape, and whether that is gated."""
        return self._total(node)._node, any(term.is_gated for term in self._terms[node].values())

    def _through_view(self, node: Node) -> None:
        (operand,), (total, is_gated), trace = node.operands, self._whole(node), self.trace
        shape = self._shapes[operand.index]
        if node.detail.method == "index":
            zeros = trace.expand(trace.constant(total.dtype.type(0)), operand)
            # The elements that are left out count as not chosen.
            found, is_gated = trace.paste(zeros, node.detail, total), True
        elif node.detail.method == "transpose":
            found = trace.view(total, Viewing("transpose", tuple(np.argsort(node.detail.arguments).tolist())))
        else:
            found = trace.reshape(total, shape)
        self._send(operand, shape, _Term(tracer(trace, found), is_gated))

    def _through_paste(self, node: Node) -> None:
        (base, value), (total, is_gated), trace = node.operands, self._whole(node), self.trace
        shape, part = self._shapes[node.index], trace.view(total, node.detail)
        rest = trace.paste(total, node.detail, trace.constant(total.dtype.type(0)))
        self._models.setdefault(node.detail.shape(shape), part)
        self._send(base, shape, _Term(tracer(trace, rest), True))
        self._send(value, node.detail.shape(shape), _Term(tracer(trace, part), is_gated))

    def gradients(self, seeds: Sequence[Any]) -> list[Node | None]:
        """One for each argument of the forward trace."""
        seed_nodes = [None if seed is None else self.trace.argument("dy", seed) for seed in seeds]
        for result, seed in zip(filter(None, self._forward.results), seed_nodes, strict=True):
            if result in self._varies and seed is not None:
                term = _Term(self._as(seed, computed_in(native(result.dtype))), False)
                self._send(result, self._shapes[result.index], term)
        for node in reversed(self._forward.trace.nodes):
            if node not in self._terms or node.form == "input":
                continue
            if node.form in ("map", "scalar", "late"):
                self._through_call(node)
            elif node.form in ("reduce", "scan"):
                self._through_fold(node)
            elif node.form == "view":
                self._through_view(node)
            elif node.form == "paste":
                self._through_paste(node)
            else:
                for shape, term in self._terms[node].items():
                    self._send(node.operands[0], shape, term)
        arguments = [node for node in self._forward.trace.nodes if node.form == "input"]
        return [self._gradient_of(node) if node in self._varies else None for node in arguments]

    def _gradient_of(self, argument: Node) -> Node:
        total, dtype = self._total(argument), native(argument.dtype)
        if total is None:
            return self.trace.expand(node_of(self.trace, dtype.type(0)), argument)
        return self.trace.cast(total._node, dtype)


def _backward_of(forward: Traced, shapes: list[Shape], wanted: tuple[bool, ...], seeds: Sequence[Any]) -> Traced:
    """The forward trace keeps it, so that the two are freed together."""
    models = [None if seed is None else _Seed(seed.dtype, seed.ndim) for seed in seeds]
    key = *shapes, wanted, *models
    if key in forward.backward:
        return forward.backward[key]
    backward = _Backward(forward, shapes, wanted)
    gradients = backward.gradients(models)
    return keep(forward.backward, key, Traced(backward.trace, gradients, is_tuple=True))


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
    """A gradient needs a trace, so a body that may see through the stand-ins is run again to find out if it did."""
    survey = function._survey(inputs)
    if survey.doubt and not survey.obstacle:
        with errstate(all="ignore"):
            results = [as_tuple(x) for x in (y, function(*inputs))]
            are_close = (np.shape(a) == np.shape(b) and np.allclose(a, b, 1e-5, 0, True) for a, b in zip(*results))  # noqa: B905
            if len(results[0]) != len(results[1]) or not all(are_close):
                raise Unsupported(survey.doubt)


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
        traced, state = fused._with_powers("differentiable")._prepare(inputs, insists=True)
        if any(node.dtype.kind == "c" for node in traced.trace.nodes):
            raise Unsupported("it computes with complex numbers")

    def run() -> tuple[Any, Pullback]:
        report_all(traced.trace.constant_errors)
        watched = set(map(id, itertools.compress(inputs, are_watched)))
        kept = state.copy()
        for index in traced.leaves:
            kept[index] = state[index] if id(state[index]) in watched else _snapshot(state[index])
        with _refusing("trace this call"):
            y = traced.run(kept)
            _require_same_as_the_body(fused, inputs, y)
        # A result that has had a pass of its own is read again, and the caller may change `y`.
        arrays = {id(kept[node.index]) for node in traced.ends}
        y = map_results(lambda x: x.copy("K") if id(x) in arrays else x, y)
        y = laid_out(y, Layouts(traced).for_call(state) or ())
        return y, Pullback(traced, kept, [tracing.is_operand(x) for x in inputs], wanted)

    return Task(run, lambda: traced.explain(state))
