"""Reverse-mode gradients. The backward pass carries on from the forward trace, and is fused like any other."""

from __future__ import annotations

import functools
from collections.abc import Callable, Sequence
from types import SimpleNamespace
from typing import Any, TypeAlias

import numpy as np

from .._backends import Unsupported
from .._dtypes import DType, computed_in, is_half, native
from .._functions.array import Array
from .._functions.rows import UFUNCS
from .._table import Operation
from . import tracing
from .fused import Fused
from .program import Program, outputs_from, shape_of
from .trace import Trace, Value
from .tracers import tracer, value_of

Shape: TypeAlias = tuple[int, ...]

_FUNCTIONS = SimpleNamespace(**UFUNCS)


def _is_float(dtype: DType) -> bool:
    return dtype.kind == "f" or is_half(dtype)


class _Backward:
    """Builds the trace of the gradients, for inputs of given shapes.

    A value's gradient is kept as terms, one for each shape that the value was broadcast to. Each term is summed down
    only when it reaches an array that exists, so everything on the way stays in one pass.
    """

    def __init__(self, forward: Program, shapes: dict[Value, Shape]) -> None:
        self.trace, self._forward, self._shapes = Trace(forward.trace), forward, shapes
        self._terms: dict[Value, dict[Shape, tuple[Any, Value]]] = {}
        self._varies: set[Value] = set()
        for value in forward.trace.values:
            if _is_float(value.dtype) and (value.form == "argument" or self._varies.intersection(value.operands)):
                self._varies.add(value)
        for value, convert, _ in forward.trace.pins:
            if value in self._varies and convert not in (bool, int):
                raise TypeError(
                    "vjp cannot follow a float input into a foreign call, such as one of the math module: "
                    "use fastmath's function, or close over the number if it needs no gradient"
                )

    def _shape(self, value: Value) -> Shape:
        return np.broadcast_shapes(*(self._shapes[array] for array in value.arrays))

    def _as(self, value: Value, dtype: DType) -> Any:
        return tracer(self.trace, self.trace.cast(value, dtype))

    def _send(self, value: Value, term: Any, model: Value) -> None:
        """`model` has the shape that the term stands for."""
        if value in self._varies:
            terms, shape = self._terms.setdefault(value, {}), self._shape(model)
            terms[shape] = (terms[shape][0] + term if shape in terms else term, model)

    def _total(self, value: Value) -> Any:
        """The gradient in the value's own shape. None if nothing reached it."""
        shape, parts = self._shape(value), []
        for wide, (term, model) in self._terms.get(value, {}).items():
            part = self.trace.expand(term._value, model)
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
        for term, model in self._terms[value].values():
            found = row.gradient(_FUNCTIONS, term.astype(dtype), self._as(value, dtype), *operands)
            for operand, gradient in zip(value.operands, found if type(found) is tuple else (found,), strict=False):
                if gradient is not None:
                    self._send(operand, gradient, model)

    def _through_reduction(self, value: Value) -> None:
        (operand,), reduction = value.operands, value.detail
        shape = self._shape(operand)
        term, y = (
            tracer(self.trace, self.trace.reshape(x, reduction.kept_shape(shape)))
            for x in (self._total(value)._value, value)
        )
        if reduction.name == "mean":
            term = term / max(reduction.term_count(shape), 1)
        elif reduction.name != "sum":
            # As in PyTorch, ties share the gradient evenly.
            chosen = tracer(self.trace, operand) == y
            term = _FUNCTIONS.where(
                chosen, term / chosen.sum(reduction.axes(shape), keepdims=True).astype(term.dtype), 0
            )
        self._send(operand, term, operand)

    def gradients(self, seeds: Sequence[Any]) -> list[Value | None]:
        """One for each argument of the forward trace."""
        seed_values = [self.trace.argument("dy", seed) for seed in seeds]
        for result, seed in zip(filter(None, self._forward.results), seed_values, strict=True):
            if result in self._varies:
                self._send(result, self._as(seed, computed_in(native(result.dtype))), result)
        for value in reversed(self._forward.trace.values):
            if value not in self._terms or value.form == "argument":
                continue
            if value.form in ("call", "scalar"):
                self._through_call(value, value.detail[value.form == "scalar"])
            elif value.form == "reduce":
                self._through_reduction(value)
            else:
                for term, model in self._terms[value].values():
                    self._send(value.operands[0], term, model)
        arguments = [value for value in self._forward.trace.values if value.form == "argument"]
        return [self._gradient_of(value) if value in self._varies else None for value in arguments]

    def _gradient_of(self, argument: Value) -> Value:
        total, dtype = self._total(argument), native(argument.dtype)
        if total is None:
            return self.trace.expand(value_of(self.trace, dtype.type(0)), argument)
        return self.trace.cast(total._value, dtype)


@functools.lru_cache(maxsize=64)
def _backward_program(forward: Program, shapes: tuple[tuple[Value, Shape], ...], seeds: tuple[DType, ...]) -> Program:
    backward = _Backward(forward, dict(shapes))
    gradients = backward.gradients([SimpleNamespace(dtype=dtype) for dtype in seeds])
    return Program(backward.trace, gradients, is_tuple=True, warns_of_unused=False)


class Pullback:
    """``pullback(dy, out=None, req="write")`` gives a tuple, with a gradient or None for each input."""

    def __init__(self, forward: Program, state: list[Any], is_operand: Sequence[bool]) -> None:
        self._forward, self._state, self._is_operand = forward, state, is_operand
        arrays = [value for value in forward.trace.values if value in value.arrays]
        self._shapes = tuple((value, state[value.index].shape) for value in arrays)

    def _seed(self, dy: Any, result: Value) -> Any:
        if type(dy) in (bool, int, float):
            dy = (computed_in(result.dtype) if _is_float(result.dtype) else np.dtype(float)).type(dy)
        dy = _operand(dy, "dy")
        if not tracing.is_operand(dy) or type(dy) is complex or not (_is_float(dy.dtype) or dy.dtype.kind in "biu"):
            raise TypeError(f"dy must be real numbers, not {getattr(dy, 'dtype', type(dy).__name__)}")
        shape = shape_of(result, self._state)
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
            program = _backward_program(self._forward, self._shapes, tuple(seed.dtype for seed in seeds))
            state = [*self._state, *seeds, *program.trace.examples[len(self._state) + len(seeds) :]]
            kept = tuple(each for each, is_operand in zip(outs, self._is_operand, strict=True) if is_operand)
            gradients = iter(program.run(state, kept, req if any(x is not None for x in kept) else "write"))
        except Unsupported as error:
            raise TypeError(f"vjp cannot fuse this gradient: {error}") from None
        return tuple(next(gradients) if is_operand else None for is_operand in self._is_operand)


def _operand(x: Any, name: str) -> Any:
    x = np.asarray(x) if type(x) in (list, Array) else x
    if tracing.is_foreign_array(x):
        raise TypeError(f"vjp takes NumPy's or CuPy's arrays, but {name} is a {type(x).__name__}")
    return x


@functools.cache
def _fused_once(function: Callable[..., Any]) -> Fused:
    return Fused(function)


def forward_and_pullback(function: Callable[..., Any], inputs: Sequence[Any]) -> tuple[Any, Pullback]:
    if not isinstance(function, Fused):
        is_ours = getattr(function, "__module__", None) == "fastmath"
        function = _fused_once(function) if is_ours else Fused(function)
    inputs = [_operand(x, "an input") for x in inputs]
    try:
        program, state = function._prepare(inputs)
        if any(value.dtype.kind == "c" for value in program.trace.values):
            raise Unsupported("it computes with complex numbers")
        y = program.run(state, None, "write")
    except Unsupported as error:
        raise TypeError(f"vjp cannot trace this call: {error}") from None
    for value in program.passes:
        state[value.index] = state[value.index].copy()  # it may be `y`, which is the caller's to change
    return y, Pullback(program, state, [tracing.is_operand(x) for x in inputs])
