"""Reverse-mode gradients. The backward pass carries on from the forward trace, and is fused like any other."""

from __future__ import annotations

import functools
import itertools
from collections.abc import Callable, Sequence
from types import SimpleNamespace
from typing import Any, NamedTuple

import numpy as np

from .._backends import Unsupported
from .._dtypes import DType, computed_in, is_half, native
from .._executor.fastmath_core import with_room
from .._functions.array import Array
from .._functions.rows import UFUNCS
from .._layouts import Shape
from .._table import Operation
from .._wrapper.error_log import report_all
from . import tracing
from .fused import Fused
from .outputs import outputs_from
from .passes import computed_from
from .program import Program, keep
from .trace import Trace, Value
from .tracers import tracer, value_of
from .unfused import View


def _is_float(dtype: DType) -> bool:
    return dtype.kind == "f" or is_half(dtype)


def _constant(x: Any) -> float | None:
    """The number that an operand is, if the body has it written in."""
    source = x._value.operands[0] if x._value.form == "cast" else x._value
    return float(x._trace.examples[source.index]) if source.form == "constant" and source.is_scalar else None


_FUNCTIONS = SimpleNamespace(**UFUNCS, finfo=np.finfo, constant=_constant)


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

    def __init__(self, forward: Program, shapes: list[Shape], wanted: Sequence[bool]) -> None:
        """`wanted` says which of the arguments need a gradient."""
        self.trace, self._forward, self._shapes = Trace(forward.trace), forward, shapes
        self._terms: dict[Value, dict[Shape, _Term]] = {}
        self._varies: set[Value] = set()
        #: The first value of each shape.
        self._models: dict[Shape, Value] = {}
        for value in forward.trace.values:
            self._models.setdefault(shapes[value.index], value)
            if _is_float(value.dtype) and (
                (value.form == "argument" and wanted[value.index]) or self._varies.intersection(computed_from(value))
            ):
                self._varies.add(value)
        for value, convert, _ in forward.trace.pins:
            if value in self._varies and convert not in (bool, int, str, repr):
                raise TypeError(
                    "vjp cannot follow a float input into a foreign call, such as one of the math module: "
                    "use fastmath's function, or close over the number if it needs no gradient"
                )

    def _as(self, value: Value, dtype: DType) -> Any:
        return tracer(self.trace, self.trace.cast(value, dtype))

    def _send(self, value: Value, shape: Shape, term: _Term) -> None:
        if value in self._varies:
            terms = self._terms.setdefault(value, {})
            earlier = terms.get(shape)
            terms[shape] = _Term(earlier.array + term.array, earlier.is_gated or term.is_gated) if earlier else term

    def _in_shape(self, x: Value, shape: Shape) -> Value:
        return self.trace.expand(x, self._models[shape]) if shape else x

    def _total(self, value: Value) -> Any:
        """The gradient in the value's own shape. None if nothing reached it."""
        shape, parts = self._shapes[value.index], []
        for wide, term in self._terms.get(value, {}).items():
            part = self._in_shape(term.array._value, wide)
            if wide != shape:
                padded = (1,) * (len(wide) - len(shape)) + shape
                axes = tuple(axis for axis, length in enumerate(wide) if padded[axis] != length)
                part = self.trace.reshape(self.trace.reduce("sum", part, axes, True), shape)
            parts.append(tracer(self.trace, part))
        return functools.reduce(UFUNCS["add"], parts) if parts else None

    def _through_call(self, value: Value, row: Operation | None) -> None:
        if row is None or row.gradient is None:
            raise TypeError(f"vjp has no derivative of {row.public_name if row else value.detail[0].__name__}")
        dtype = computed_in(native(value.dtype))
        codes = row.codes[:-1] + "T" * len(row.parameters)
        operands = [
            self._as(x, x.dtype if code == "?" else dtype) for x, code in zip(value.operands, codes, strict=True)
        ]
        # A half's own result has too few digits for a gradient that is made of it.
        y = UFUNCS[row.name](*operands) if is_half(value.dtype) else self._as(value, dtype)
        for shape, term in self._terms[value].items():
            dy = term.array.astype(dtype)
            found = row.gradient(_FUNCTIONS, dy, y, *operands)
            for operand, gradient in zip(value.operands, found if type(found) is tuple else (found,), strict=False):
                if gradient is not None:
                    if term.is_gated and gradient._value is not dy._value:
                        gradient = UFUNCS["where"](dy == 0, 0, gradient)  # and not zero times NaN
                    self._send(operand, shape, _Term(gradient, term.is_gated or row.chooses))

    def _through_reduction(self, value: Value) -> None:
        (operand,), reduction = value.operands, value.detail
        shape, is_gated = self._shapes[operand.index], any(term.is_gated for term in self._terms[value].values())
        term, y = (
            tracer(self.trace, self.trace.reshape(x, reduction.kept_shape(shape)))
            for x in (self._total(value)._value, value)
        )
        if reduction.name == "mean":
            term = term / max(reduction.term_count(shape), 1)
        elif reduction.name != "sum":
            # As in PyTorch, ties share the gradient evenly, and a NaN is the extreme.
            x = tracer(self.trace, operand)
            chosen, is_gated = (x == y) | (x != x), True
            term = UFUNCS["where"](
                chosen, term / chosen.sum(reduction.axes(shape), keepdims=True).astype(term.dtype), 0
            )
        self._send(operand, shape, _Term(term, is_gated))

    def gradients(self, seeds: Sequence[Any]) -> list[Value | None]:
        """One for each argument of the forward trace."""
        seed_values = [None if seed is None else self.trace.argument("dy", seed) for seed in seeds]
        for result, seed in zip(filter(None, self._forward.results), seed_values, strict=True):
            if result in self._varies and seed is not None:
                term = _Term(self._as(seed, computed_in(native(result.dtype))), False)
                self._send(result, self._shapes[result.index], term)
        for value in reversed(self._forward.trace.values):
            if value not in self._terms or value.form == "argument":
                continue
            if value.form in ("call", "scalar", "late"):
                self._through_call(value, value.detail[value.form != "call"])
            elif value.form == "reduce":
                self._through_reduction(value)
            else:
                for shape, term in self._terms[value].items():
                    self._send(value.operands[0], shape, term)
        arguments = [value for value in self._forward.trace.values if value.form == "argument"]
        return [self._gradient_of(value) if value in self._varies else None for value in arguments]

    def _gradient_of(self, argument: Value) -> Value:
        total, dtype = self._total(argument), native(argument.dtype)
        if total is None:
            return self.trace.expand(value_of(self.trace, dtype.type(0)), argument)
        return self.trace.cast(total._value, dtype)


def _backward_program(forward: Program, shapes: list[Shape], wanted: tuple[bool, ...], seeds: Sequence[Any]) -> Program:
    """The forward program keeps it, so that the two are freed together."""
    models = [None if seed is None else _Seed(seed.dtype, seed.ndim) for seed in seeds]
    key = *shapes, wanted, *models
    if key in forward.backward:
        return forward.backward[key]
    backward = _Backward(forward, shapes, wanted)
    gradients = backward.gradients(models)
    return keep(forward.backward, key, Program(backward.trace, gradients, is_tuple=True))


class Pullback:
    """``pullback(dy, out=None, req="write")`` gives a tuple, with a gradient or None for each input."""

    def __init__(self, forward: Program, state: list[Any], is_operand: Sequence[bool], wanted: Sequence[bool]) -> None:
        self._wanted = tuple(itertools.compress(wanted, is_operand))
        self._forward, self._state, self._is_operand = forward, state, is_operand
        self._shapes = forward.shapes_for(state)

    def _seed(self, dy: Any, result: Value) -> Any:
        if dy is None:
            return None
        if type(dy) in (bool, int, float):
            dy = (computed_in(result.dtype) if _is_float(result.dtype) else np.dtype(float)).type(dy)
        dy = _operand(dy, "dy")
        if not tracing.is_operand(dy) or type(dy) is complex or not (_is_float(dy.dtype) or dy.dtype.kind in "biu"):
            raise TypeError(f"dy must be real numbers, not {getattr(dy, 'dtype', type(dy).__name__)}")
        shape = self._shapes[result.index]
        if dy.ndim > len(shape) or any(n not in (1, m) for n, m in zip(dy.shape[::-1], shape[::-1], strict=False)):
            raise ValueError(f"dy has shape {dy.shape}, which does not broadcast to the result's, {shape}")
        return dy

    def __call__(self, dy: Any, out: Any = None, *, req: str = "write") -> tuple[Any, ...]:
        results = list(filter(None, self._forward.results))
        if self._forward.is_tuple and not (isinstance(dy, (tuple, list)) and len(dy) == len(results)):
            raise ValueError(f"dy must be a tuple with one entry for each of the {len(results)} results")
        seeds = [self._seed(*pair) for pair in zip(dy if self._forward.is_tuple else [dy], results, strict=True)]
        outs = outputs_from(out, len(self._is_operand), req)
        try:
            program = _backward_program(self._forward, self._shapes, self._wanted, seeds)
            seeds = [seed for seed in seeds if seed is not None]
            state = [*self._state, *seeds, *program.trace.examples[len(self._state) + len(seeds) :]]
            kept = tuple(each for each, is_operand in zip(outs, self._is_operand, strict=True) if is_operand)
            with np.errstate(all="ignore"):
                gradients = iter(program.run(state, kept, req if any(x is not None for x in kept) else "write"))
        except Unsupported as error:
            raise TypeError(f"vjp cannot fuse this gradient: {error}") from None
        return tuple(next(gradients) if is_operand else None for is_operand in self._is_operand)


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
        with np.errstate(all="ignore"):
            results = [x if type(x) is tuple else (x,) for x in (y, function(*inputs))]
            are_close = (np.shape(a) == np.shape(b) and np.allclose(a, b, 1e-5, 0, True) for a, b in zip(*results))  # noqa: B905
            if len(results[0]) != len(results[1]) or not all(are_close):
                raise Unsupported(survey.doubt)


def forward_and_pullback(
    function: Callable[..., Any], inputs: Sequence[Any], wanted: Sequence[bool]
) -> tuple[Any, Pullback]:
    if not isinstance(function, Fused):
        is_ours = getattr(function, "__module__", None) == "fastmath"
        function = _fused_once(function) if is_ours else Fused(function)
    inputs = [_operand(x, "an input") for x in inputs]
    try:
        program, state = function._prepare(inputs, insists=True)
        if any(value.dtype.kind == "c" for value in program.trace.values):
            raise Unsupported("it computes with complex numbers")
        report_all(program.trace.constant_errors)
        y = program.run(state, None, "write")
        _require_same_as_the_body(function, inputs, y)
    except Unsupported as error:
        raise TypeError(f"vjp cannot trace this call: {error}") from None
    for value in program.ends:
        if value in program.results and value.form != "late":
            state[value.index] = with_room(state[value.index].copy)  # it is `y`, which is the caller's to change
    return y, Pullback(program, state, [tracing.is_operand(x) for x in inputs], wanted)
