"""A run of exact steps as a function in LLVM's IR, which `Run` in the executor's executor.hpp describes.

Each float operation is a constrained one. LLVM would otherwise mask, fold or drop some, and with them their flags.
"""

from __future__ import annotations

import functools
import itertools
import struct
from collections.abc import Mapping, Sequence
from typing import NamedTuple

from ..._core.dtypes import BOOL, FLOAT32, FLOAT64, DType

_ARITHMETIC = {"add": "add", "subtract": "sub", "multiply": "mul", "divide": "div"}
_RELATIONS = {
    "equal": "eq",
    "not_equal": "ne",
    "less": "lt",
    "less_equal": "le",
    "greater": "gt",
    "greater_equal": "ge",
}
_BITWISE = {f"{kind}_{name}": name for kind in ("bitwise", "logical") for name in ("and", "or", "xor")}
_OF_NUMBERS = {*_RELATIONS, "add", "subtract", "multiply", "square", "positive", "negative", "absolute", "where"}
_OF_NUMBERS |= {"minimum", "maximum", "clip", "relu"}
_NAMES = {
    "f": {*_OF_NUMBERS, "divide", "reciprocal", "sqrt", "fabs", "fmin", "fmax", "copysign", "isnan", "power"},
    "i": {*_OF_NUMBERS, "bitwise_and", "bitwise_or", "bitwise_xor", "invert"},
    "b": {*_BITWISE, "logical_not", "invert"},
}
_STRICTLY = 'metadata !"fpexcept.strict"'
_VECTOR_BYTES = {"avx512": 64, "avx2": 32}
#: Of each value in the table of scalars.
SCALAR_BYTES = 8


class Exact(NamedTuple):
    """A step whose result no instruction set can change."""

    #: A row's, or "cast".
    name: str
    inputs: tuple[int, ...]
    result: int


class Run(NamedTuple):
    """Values are a program's numbers."""

    steps: Sequence[Exact]
    arrays: Sequence[int]
    scalars: Sequence[int]
    results: Sequence[int]


def _is_plain(dtype: DType) -> bool:
    return dtype.isnative and (dtype.kind in "biu" or dtype in (FLOAT32, FLOAT64))


@functools.cache
def has(name: str, inputs: tuple[DType, ...], result: DType) -> bool:
    """`power` is compiled only as a square. A cast from a float to an integer is undefined in LLVM's IR."""
    if not all(map(_is_plain, (*inputs, result))):
        return False
    if name == "cast":
        return not (inputs[0].kind == "f" and result.kind in "iu") and inputs[0] != result
    return name in _NAMES[inputs[-1].kind.replace("u", "i")]


def width_of(run: Run, dtypes: Sequence[DType], isa: str) -> int:
    """How many elements it takes at once: more vectors of them, the more its steps wait for each other."""
    depths = dict.fromkeys((*run.arrays, *run.scalars), 0)
    for step in run.steps:
        depths[step.result] = 1 + max(depths[value] for value in step.inputs)
    depth, widest = max(depths.values()), max(4, *(dtypes[value].itemsize for value in depths))
    return (
        _VECTOR_BYTES.get(isa, 16) // widest * (2 if len(run.steps) <= 16 else 4 if depth > len(run.steps) / 3 else 1)
    )


class _Value(NamedTuple):
    name: str
    dtype: DType


class Writer:
    """Of one module."""

    def __init__(self, dtypes: Sequence[DType], isa: str) -> None:
        self._dtypes, self._isa = dtypes, isa
        self._declarations: dict[str, None] = {}
        self._lines: list[str] = []
        self._numbers = itertools.count()
        self._width = 0

    def text(self) -> str:
        return "\n".join([*self._declarations, *self._lines, ""])

    def add_function(self, name: str, run: Run, width: int) -> None:
        self._width, lines = width, self._lines
        lines += [f"define i32 @{name}(ptr %arrays, ptr %scalars, i64 %count) nounwind strictfp {{", "entry:"]
        pointers = {
            value: self._emit(f"load ptr, ptr {self._emit(f'getelementptr ptr, ptr %arrays, i64 {i}')}")
            for i, value in enumerate((*run.arrays, *run.results))
        }
        scalars = {
            value: self._emit(f"getelementptr i8, ptr %scalars, i64 {i * SCALAR_BYTES}")
            for i, value in enumerate(run.scalars)
        }
        applies = "true"
        for exponent in dict.fromkeys(step.inputs[1] for step in run.steps if step.name == "power"):
            element = self._element(self._dtypes[exponent])
            is_two = self._emit(f"fcmp oeq {element} {self._emit(f'load {element}, ptr {scalars[exponent]}')}, 2.0")
            applies = self._emit(f"and i1 {applies}, {is_two}")
        lines += [f"%last = sub i64 %count, {width}", f"br i1 {applies}, label %loop, label %end", "loop:"]
        lines += ["%i = phi i64 [0, %entry], [%next, %loop]"]
        self._body(run, pointers, scalars)
        lines += [f"%step = add i64 %i, {width}", "%fits = icmp slt i64 %step, %last"]
        lines += ["%next = select i1 %fits, i64 %step, i64 %last", "%done = icmp eq i64 %i, %last"]
        lines += [
            "br i1 %done, label %end, label %loop",
            "end:",
            f"%ran = zext i1 {applies} to i32",
            "ret i32 %ran",
            "}",
        ]

    def _body(self, run: Run, pointers: Mapping[int, str], scalars: Mapping[int, str]) -> None:
        def place(value: int) -> str:
            stored = self._element(self._dtypes[value], in_memory=True)
            return self._emit(f"getelementptr {stored}, ptr {pointers[value]}, i64 %i")

        known: dict[int, _Value] = {}
        for step in run.steps:
            for value in step.inputs:
                # A scalar is read again at each use, so that it takes no register.
                if value in scalars:
                    known[value] = self._load_scalar(scalars[value], self._dtypes[value])
                elif value not in known:
                    known[value] = self._load(place(value), self._dtypes[value])
            operands, dtype = [known[value] for value in step.inputs], self._dtypes[step.result]
            y = known[step.result] = (
                self._cast(operands[0], dtype) if step.name == "cast" else self._apply(step.name, *operands)
            )
            if step.result in pointers:
                stored = self._vector(dtype, in_memory=True)
                name = self._emit(f"zext {self._typed(y)} to {stored}") if dtype == BOOL else y.name
                self._lines.append(f"store {stored} {name}, ptr {place(step.result)}, align 1")

    def _emit(self, instruction: str) -> str:
        self._lines.append(f"{(name := f'%v{next(self._numbers)}')} = {instruction}")
        return name

    def _element(self, dtype: DType, in_memory: bool = False) -> str:
        if dtype.kind == "f":
            return "float" if dtype == FLOAT32 else "double"
        return "i1" if dtype == BOOL and not in_memory else f"i{8 * dtype.itemsize}"

    def _vector(self, dtype: DType, in_memory: bool = False) -> str:
        return f"<{self._width} x {self._element(dtype, in_memory)}>"

    def _typed(self, x: _Value) -> str:
        return f"{self._vector(x.dtype)} {x.name}"

    def _constant(self, number: float, dtype: DType) -> _Value:
        spelt = f"0x{struct.pack('>d', number).hex()}" if dtype.kind == "f" else str(number)
        return _Value(f"splat ({self._element(dtype)} {spelt})", dtype)

    def _from_memory(self, name: str, dtype: DType) -> _Value:
        is_bool = dtype == BOOL
        return _Value(self._emit(f"icmp ne <{self._width} x i8> {name}, zeroinitializer") if is_bool else name, dtype)

    def _load(self, pointer: str, dtype: DType) -> _Value:
        return self._from_memory(self._emit(f"load {self._vector(dtype, True)}, ptr {pointer}, align 1"), dtype)

    def _load_scalar(self, pointer: str, dtype: DType) -> _Value:
        element, vector = self._element(dtype, True), self._vector(dtype, True)
        first = self._emit(
            f"insertelement {vector} poison, {element} {self._emit(f'load {element}, ptr {pointer}')}, i64 0"
        )
        lanes = f"<{self._width} x i32> zeroinitializer"
        return self._from_memory(self._emit(f"shufflevector {vector} {first}, {vector} poison, {lanes}"), dtype)

    def _call(self, name: str, dtype: DType, overloads: Sequence[DType], xs: Sequence[_Value], *more: str) -> _Value:
        suffix = "".join(f".v{self._width}{'f' if x.kind == 'f' else 'i'}{8 * x.itemsize}" for x in overloads)
        head = f"{self._vector(dtype)} @llvm.{name}{suffix}"
        types = [*(self._vector(x.dtype) for x in xs), *["metadata"] * len(more)]
        self._declarations[f"declare {head}({', '.join(types)})"] = None
        return _Value(self._emit(f"call {head}({', '.join([*map(self._typed, xs), *more])}) strictfp"), dtype)

    def _rounded(self, name: str, dtype: DType, *xs: _Value) -> _Value:
        overloads = list(dict.fromkeys([dtype, xs[0].dtype]))
        rounding = ['metadata !"round.tonearest"'] * (name != "fpext")
        return self._call(f"experimental.constrained.{name}", dtype, overloads, xs, *rounding, _STRICTLY)

    def _plain(self, name: str, a: _Value, b: _Value, dtype: DType | None = None) -> _Value:
        return _Value(self._emit(f"{name} {self._typed(a)}, {b.name}"), a.dtype if dtype is None else dtype)

    def _compare(self, relation: str, a: _Value, b: _Value) -> _Value:
        if a.dtype.kind != "f":
            sign = "" if relation in ("eq", "ne") else "s" if a.dtype.kind == "i" else "u"
            return self._plain(f"icmp {sign}{relation}", a, b, BOOL)
        predicate = {"ne": "une", "unordered": "uno"}.get(relation, f"o{relation}")
        # Only these have comparisons that leave a NaN unflagged. A false flag costs time, and changes nothing.
        if self._isa not in _VECTOR_BYTES:
            return self._plain(f"fcmp {predicate}", a, b, BOOL)
        return self._call(
            "experimental.constrained.fcmp", BOOL, [a.dtype], [a, b], f'metadata !"{predicate}"', _STRICTLY
        )

    def _select(self, condition: _Value, a: _Value, b: _Value) -> _Value:
        return _Value(self._emit(f"select {', '.join(map(self._typed, (condition, a, b)))}"), a.dtype)

    def _extreme(self, relation: str, a: _Value, b: _Value, first_if_nan: _Value | None) -> _Value:
        """As in piecewise/extremes.hpp."""
        is_first = self._compare(relation, a, b)
        if first_if_nan and a.dtype.kind == "f":
            is_first = self._plain("or", is_first, self._compare("unordered", first_if_nan, first_if_nan))
        return self._select(is_first, a, b)

    def _cast(self, x: _Value, dtype: DType) -> _Value:
        source = x.dtype
        if dtype == BOOL:
            return self._compare("ne", x, self._constant(0, source))
        if source == BOOL:
            return self._select(x, self._constant(1, dtype), self._constant(0, dtype))
        if dtype.kind == "f":
            floats = "fpext" if dtype == FLOAT64 else "fptrunc"
            return self._rounded({"f": floats, "i": "sitofp", "u": "uitofp"}[source.kind], dtype, x)
        if source.itemsize == dtype.itemsize:
            return _Value(x.name, dtype)
        name = "trunc" if source.itemsize > dtype.itemsize else "sext" if source.kind == "i" else "zext"
        return _Value(self._emit(f"{name} {self._typed(x)} to {self._vector(dtype)}"), dtype)

    def _apply(self, name: str, *xs: _Value) -> _Value:
        x, dtype = xs[0], xs[-1].dtype
        is_float, zero = dtype.kind == "f", self._constant(0, dtype)
        match name:
            case "add" | "subtract" | "multiply" | "divide":
                return (
                    self._rounded(f"f{_ARITHMETIC[name]}", dtype, *xs)
                    if is_float
                    else self._plain(_ARITHMETIC[name], xs[0], xs[1])
                )
            case "square":
                return self._apply("multiply", x, x)
            case "power":
                # Its kernel reports underflow for some subnormal squares that are exact, so these must raise a flag.
                square = self._apply("multiply", x, x)
                self._apply(
                    "multiply", square, self._constant(1 - 2.0**-24 if dtype == FLOAT32 else 1 - 2.0**-53, dtype)
                )
                return square
            case "reciprocal":
                return self._apply("divide", self._constant(1, dtype), x)
            case "sqrt":
                return self._rounded("sqrt", dtype, x)
            case "negative":
                return _Value(self._emit(f"fneg {self._typed(x)}"), dtype) if is_float else self._plain("sub", zero, x)
            case "absolute" | "fabs" if is_float:
                return self._call("fabs", dtype, [dtype], xs)
            case "absolute":
                return self._select(self._compare("lt", x, zero), self._plain("sub", zero, x), x)
            case "copysign":
                return self._call("copysign", dtype, [dtype], xs)
            case "minimum" | "maximum" | "fmin" | "fmax":
                return self._extreme("lt" if "min" in name else "gt", xs[0], xs[1], xs[name[0] == "f"])
            case "clip":
                return self._apply("minimum", xs[2], self._apply("maximum", xs[1], x))
            case "relu":
                return self._extreme("gt", zero, x, None)
            case "isnan":
                return self._compare("unordered", x, x)
            case "where":
                return self._select(*xs)
            case "invert" | "logical_not":
                return self._plain("xor", x, self._constant(-1, dtype))
            case "positive":
                return x
        return self._compare(_RELATIONS[name], *xs) if name in _RELATIONS else self._plain(_BITWISE[name], xs[0], xs[1])
