"""The exact operations on one element or a vector of them, in LLVM's IR. No instruction set can change their results.

Each float operation is a constrained one. LLVM would otherwise mask, fold or drop some, and with them their flags.
"""

from __future__ import annotations

import functools
import struct
from collections.abc import Sequence
from typing import NamedTuple

from ..._core.dtypes import BOOL, FLOAT32, FLOAT64, DType
from .ir import Module, Operand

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
    "f": {*_OF_NUMBERS, "divide", "reciprocal", "sqrt", "fabs", "fmin", "fmax", "copysign", "sign", "isnan", "power"},
    "i": {*_OF_NUMBERS, "bitwise_and", "bitwise_or", "bitwise_xor", "invert"},
    "b": {*_BITWISE, "logical_not", "invert"},
}
_STRICTLY = "metadata", '!"fpexcept.strict"'
VECTOR_BYTES = {"avx512": 64, "avx2": 32}


def is_plain(dtype: DType) -> bool:
    return dtype.isnative and (dtype.kind in "biu" or dtype in (FLOAT32, FLOAT64))


@functools.cache
def has(name: str, inputs: tuple[DType, ...], result: DType) -> bool:
    """`power` is compiled only as a square. A cast from a float to an integer is undefined in LLVM's IR."""
    if not all(map(is_plain, (*inputs, result))):
        return False
    if name == "cast":
        return not (inputs[0].kind == "f" and result.kind in "iu") and inputs[0] != result
    return name in _NAMES[inputs[-1].kind.replace("u", "i")]


def element_type(dtype: DType, in_memory: bool = False) -> str:
    if dtype.kind == "f":
        return "float" if dtype.itemsize == 4 else "double"
    return "i1" if dtype.kind == "b" and not in_memory else f"i{8 * dtype.itemsize}"


class Lanes(NamedTuple):
    """A value in registers."""

    name: Operand
    dtype: DType


class Elements:
    """Writes operations on `width` elements at once."""

    def __init__(self, module: Module, isa: str, width: int) -> None:
        self._module, self._isa, self.width = module, isa, width

    def type_of(self, dtype: DType, in_memory: bool = False) -> str:
        element = element_type(dtype, in_memory)
        return element if self.width == 1 else f"<{self.width} x {element}>"

    def _typed(self, x: Lanes) -> str:
        return f"{self.type_of(x.dtype)} {x.name}"

    def constant(self, number: float, dtype: DType) -> Lanes:
        """The number must be one that the dtype holds."""
        spelt = f"0x{struct.pack('>d', number).hex()}" if dtype.kind == "f" else int(number)
        return Lanes(spelt if self.width == 1 else f"splat ({element_type(dtype)} {spelt})", dtype)

    def repeated(self, x: Lanes) -> Lanes:
        """One element, in every lane."""
        if self.width == 1:
            return x
        vector, emit = self.type_of(x.dtype), self._module.value
        first = emit(f"insertelement {vector} poison, {element_type(x.dtype)} {x.name}, i64 0")
        lanes = f"<{self.width} x i32> zeroinitializer"
        return Lanes(emit(f"shufflevector {vector} {first}, {vector} poison, {lanes}"), x.dtype)

    def load(self, address: Operand, dtype: DType) -> Lanes:
        name = self._module.load(stored := self.type_of(dtype, True), address)
        return Lanes(self._module.value(f"icmp ne {stored} {name}, zeroinitializer") if dtype == BOOL else name, dtype)

    def store(self, x: Lanes, address: Operand) -> None:
        stored = self.type_of(x.dtype, True)
        name = self._module.value(f"zext {self._typed(x)} to {stored}") if x.dtype == BOOL else x.name
        self._module.store(stored, name, address)

    def _call(
        self, name: str, dtype: DType, overloads: Sequence[DType], xs: Sequence[Lanes], *more: tuple[str, str]
    ) -> Lanes:
        vector = f"v{self.width}" if self.width > 1 else ""
        suffix = "".join(f".{vector}{'f' if x.kind == 'f' else 'i'}{8 * x.itemsize}" for x in overloads)
        arguments = [*((self.type_of(x.dtype), x.name) for x in xs), *more]
        return Lanes(self._module.call(self.type_of(dtype), f"llvm.{name}{suffix}", arguments), dtype)

    def _rounded(self, name: str, dtype: DType, *xs: Lanes) -> Lanes:
        overloads = list(dict.fromkeys([dtype, xs[0].dtype]))
        rounding = [("metadata", '!"round.tonearest"')] * (name != "fpext")
        return self._call(f"experimental.constrained.{name}", dtype, overloads, xs, *rounding, _STRICTLY)

    def _plain(self, name: str, a: Lanes, b: Lanes, dtype: DType | None = None) -> Lanes:
        return Lanes(self._module.value(f"{name} {self._typed(a)}, {b.name}"), a.dtype if dtype is None else dtype)

    def compare(self, relation: str, a: Lanes, b: Lanes) -> Lanes:
        if a.dtype.kind != "f":
            sign = "" if relation in ("eq", "ne") else "s" if a.dtype.kind == "i" else "u"
            return self._plain(f"icmp {sign}{relation}", a, b, BOOL)
        predicate = {"ne": "une", "unordered": "uno"}.get(relation, f"o{relation}")
        # Only these have comparisons that leave a NaN unflagged. A false flag costs time, and changes nothing.
        if self._isa not in VECTOR_BYTES and self.width > 1:
            return self._plain(f"fcmp {predicate}", a, b, BOOL)
        named = "metadata", f'!"{predicate}"'
        return self._call("experimental.constrained.fcmp", BOOL, [a.dtype], [a, b], named, _STRICTLY)

    def select(self, condition: Lanes, a: Lanes, b: Lanes) -> Lanes:
        return Lanes(self._module.value(f"select {', '.join(map(self._typed, (condition, a, b)))}"), a.dtype)

    def _extreme(self, relation: str, a: Lanes, b: Lanes, first_if_nan: Lanes | None) -> Lanes:
        """As in piecewise/extremes.hpp."""
        is_first = self.compare(relation, a, b)
        if first_if_nan and a.dtype.kind == "f":
            is_first = self._plain("or", is_first, self.compare("unordered", first_if_nan, first_if_nan))
        return self.select(is_first, a, b)

    def cast(self, x: Lanes, dtype: DType) -> Lanes:
        source = x.dtype
        if dtype == BOOL:
            return self.compare("ne", x, self.constant(0, source))
        if source == BOOL:
            return self.select(x, self.constant(1, dtype), self.constant(0, dtype))
        if dtype.kind == "f":
            floats = "fpext" if dtype == FLOAT64 else "fptrunc"
            return self._rounded({"f": floats, "i": "sitofp", "u": "uitofp"}[source.kind], dtype, x)
        if source.itemsize == dtype.itemsize:
            return Lanes(x.name, dtype)
        name = "trunc" if source.itemsize > dtype.itemsize else "sext" if source.kind == "i" else "zext"
        return Lanes(self._module.value(f"{name} {self._typed(x)} to {self.type_of(dtype)}"), dtype)

    def apply(self, name: str, *xs: Lanes) -> Lanes:
        x, dtype = xs[0], xs[-1].dtype
        is_float, zero = dtype.kind == "f", self.constant(0, dtype)
        match name:
            case "add" | "subtract" | "multiply" | "divide":
                return (
                    self._rounded(f"f{_ARITHMETIC[name]}", dtype, *xs)
                    if is_float
                    else self._plain(_ARITHMETIC[name], xs[0], xs[1])
                )
            case "square":
                return self.apply("multiply", x, x)
            case "power":
                # Its kernel reports underflow for some subnormal squares that are exact, so these must raise a flag.
                square = self.apply("multiply", x, x)
                self.apply("multiply", square, self.constant(1 - 2.0**-24 if dtype == FLOAT32 else 1 - 2.0**-53, dtype))
                return square
            case "reciprocal":
                return self.apply("divide", self.constant(1, dtype), x)
            case "sqrt":
                return self._rounded("sqrt", dtype, x)
            case "negative":
                return (
                    Lanes(self._module.value(f"fneg {self._typed(x)}"), dtype)
                    if is_float
                    else self._plain("sub", zero, x)
                )
            case "absolute" | "fabs" if is_float:
                return self._call("fabs", dtype, [dtype], xs)
            case "absolute":
                return self.select(self.compare("lt", x, zero), self._plain("sub", zero, x), x)
            case "copysign":
                return self._call("copysign", dtype, [dtype], xs)
            case "sign":
                size = self.select(
                    self.compare("eq", x, zero), zero, self.apply("copysign", self.constant(1, dtype), x)
                )
                return self.select(self.compare("unordered", x, x), x, size)
            case "minimum" | "maximum" | "fmin" | "fmax":
                return self._extreme("lt" if "min" in name else "gt", xs[0], xs[1], xs[name[0] == "f"])
            case "clip":
                return self.apply("minimum", xs[2], self.apply("maximum", xs[1], x))
            case "relu":
                return self._extreme("gt", zero, x, None)
            case "isnan":
                return self.compare("unordered", x, x)
            case "where":
                return self.select(*xs)
            case "invert" | "logical_not":
                return self._plain("xor", x, self.constant(-1, dtype))
            case "positive":
                return x
        return self.compare(_RELATIONS[name], *xs) if name in _RELATIONS else self._plain(_BITWISE[name], xs[0], xs[1])
