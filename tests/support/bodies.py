"""Random bodies for `fuse`, each with a plain twin that makes the same calls one by one."""

import operator
import random
import re
import warnings
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

import fastmath as fm
from fastmath._core.layouts import LEAST_REUSED
from fastmath._executor.batches import LEAST_SIZE
from fastmath._ops.powers import ufunc_of_power
from fastmath._passes.smaller import LEAST_WORK_SAVED
from fastmath._table import OPERATIONS
from support import HALVES


def _limits():
    """The value of each named constant in the executor's C++ and Cython, so that a new one is tested with no edit."""
    declaration = re.compile(r"^ *(?:static )?(?:constexpr [\w:]+ |(?:cdef \w+ )?(?=[A-Z_]+ =))(\w+ = [^;#\n]*)", re.M)
    package = Path(__file__).parents[2] / "fastmath"
    sources = [path for folder in ("_runtime", "_executor") for path in (package / folder).glob("*.[chp][py][px]")]
    declared = " ".join(x for path in sources for x in declaration.findall(path.read_text(encoding="utf-8")))
    found = {int(number) << int(shift or 0) for number, shift in re.findall(r"= (\d+)(?: << (\d+))?", declared)}
    assert len(found) > 10, "the executor's constants are no longer spelt as this expects"
    return found | {LEAST_SIZE, LEAST_WORK_SAVED, LEAST_REUSED}


#: Either side of each count at which the launch, the executor or NumPy's iterator changes its storage or its method.
COUNTS = [1, 2, 3, 5, 6, 7, 8, 9, 15, 16, 17, 23, 24, 25, 30, 31, 32, 33, 63, 64, 65, 130]
DIMENSIONS = [0, 1, 2, 3, 4, 5, 7, 8, 9, 31, 32, 33, 63, 64]
#: Each limit as a number of elements, whether it counts those or the bytes of float32 or float64. Then the vectors.
THRESHOLDS = sorted({limit // size for limit in _limits() for size in (1, 4, 8) if limit >= size} | {4, 8, 16, 32, 64})

_BINARY = {"+": "add", "-": "subtract", "*": "multiply", "/": "divide", "//": "floor_divide", "%": "remainder"}
_BINARY |= {"**": "power"}
_COMPARISONS = {"<": "less", "<=": "less_equal", ">": "greater", ">=": "greater_equal", "==": "equal"}
_BITWISE = {"&": "bitwise_and", "|": "bitwise_or", "^": "bitwise_xor", "<<": "left_shift", ">>": "right_shift"}
_SYMBOLS = _BINARY | _COMPARISONS | _BITWISE
_ROWS = [row for row in OPERATIONS.values() if row.public]
_REDUCTIONS = [*["sum", "mean", "min", "max"] * 2, "argmin", "argmax", "minimum", "maximum"]
_DTYPES = ["f4", "f8", "f4", "f8", "f8", "i4", "u1", "i8", "?", ">f4", *HALVES]
_SCALARS = [2, 3, 0, -1, 300, -1.5, 0.25, 0.0, 1e300, True, np.float32(0.3), np.float64(1.7), np.int8(3)]


def _operate(symbol, a, b):
    if symbol == "**" and isinstance(a, np.ndarray) and (name := ufunc_of_power(a.dtype, b)):
        return getattr(fm, name)(a)
    if isinstance(a, np.ndarray) or isinstance(b, np.ndarray):
        return getattr(fm, _SYMBOLS[symbol])(a, b)
    return eval(f"a {symbol} b")


def _update(symbol, a, b):
    return getattr(fm, _SYMBOLS[symbol])(a, b, out=a) if isinstance(a, np.ndarray) else _operate(symbol, a, b)


class Case(NamedTuple):
    source: str
    body: Any
    #: The body, with a call that `fuse` does not trust.
    opaque: Any
    twin: Any
    arguments: list


class _Writer:
    """Writes a line at a time, and runs the twin's as it goes, so that most lines are valid."""

    def __init__(self, choose, arguments):
        self.choose, self.lines, self.twin_lines = choose, [], []
        self.parameters = [f"a{i}" for i in range(len(arguments))]
        self.values = dict(zip(self.parameters, arguments, strict=True))
        self.names = {"np": np, "fm": fm, "operate": _operate, "update": _update}
        self.updatable = []

    def add(self, expression, twin=None):
        name = f"v{len(self.values)}"
        if self.run(f"{name} = {expression}", f"{name} = {twin or expression}"):
            self.updatable.append(name)
            return name
        return None

    def run(self, line, twin):
        try:
            exec(twin, self.names, self.values)
        except (TypeError, ValueError, ArithmeticError, IndexError):
            if self.choose.random() < 0.01:  # both must then raise
                self.lines.append(line), self.twin_lines.append(twin)
            return False
        self.lines.append(line), self.twin_lines.append(twin)
        return True

    def operate(self, symbol, a, b):
        return self.add(f"({a}) {symbol} ({b})", f"operate({symbol!r}, {a}, {b})")

    def is_array(self, name):
        return isinstance(self.values.get(name), np.ndarray)

    def value(self):
        names = list(self.values)
        return self.choose.choice(names[-3:] if self.choose.random() < 0.6 else names)

    def array(self):
        return next((name for name in (self.value() for _ in range(9)) if self.is_array(name)), "a0")

    def operand(self):
        return self.value() if self.choose.random() < 0.8 else repr(self.choose.choice(_SCALARS[:-3]))

    def call(self, name, *operands, keywords="", taken=""):
        has_namesake = hasattr(np, name) and any(map(self.is_array, operands))
        call = f".{name}({', '.join(operands)}{keywords}){taken}"
        return self.add(("np" if has_namesake and self.choose.random() < 0.5 else "fm") + call, "fm" + call)

    def an_operator(self):
        symbol = self.choose.choice([*_SYMBOLS, *"+-*/" * 3])
        a, b = self.choose.sample([self.value(), self.operand()], 2)
        if symbol not in ("**", "<<") or self.is_array(a) or self.is_array(b):  # Python's integers have no limit
            self.operate(symbol, a, b)

    def a_function(self):
        row = self.choose.choice(_ROWS)
        keywords = self.choose.choice([""] * 9 + [", dtype='f4'", ", dtype=np.float64", ", casting='safe'"])
        operands = [self.value(), *(self.operand() for _ in range(row.input_count - 1))]
        self.call(
            row.name, *operands, keywords=keywords, taken=self.choose.choice(["[0]", "[1]"]) * (row.result_count > 1)
        )

    def a_choice(self):
        if self.choose.random() < 0.1:
            self.call("nan_to_num", self.array(), keywords=self.choose.choice(["", ", nan=2.5, neginf=-3"]))
        elif self.choose.random() < 0.5:
            self.call("where", self.array(), self.operand(), self.operand())
        else:
            self.call("clip", self.value(), self.operand(), self.choose.choice([self.operand(), "None"]))

    def a_method(self):
        x, dtype = self.array(), self.choose.choice(["'f4'", "'f8'", "bool", "'>f8'"])
        forms = [f"{x}.astype({dtype})", f"{x}.copy()", f"np.zeros_like({x})", f"-{x}", f"abs({x})", f"~{x}"]
        self.add(self.choose.choice(forms))

    def a_rounding(self):
        self.call("round", self.array(), self.choose.choice(["0", "1", "-1"]))

    def a_reduction(self):
        """Of whole numbers, whose sum is the same in any order."""
        x = self.array()
        whole = self.add(f"fm.add(fm.less({x}, 1).astype({self.choose.choice(['f4', 'f8', 'i4'])!r}), 2)")
        dimensions = np.ndim(self.values[x])
        axes = tuple(self.choose.sample(range(dimensions), self.choose.randint(0, min(dimensions, 3))))
        axis, name = self.choose.choice([None, None, 0, -1, axes]), self.choose.choice(_REDUCTIONS)
        keeps = self.choose.random() < 0.5 or np.size(self.values[x]) > 500  # or it may broadcast to a huge square
        is_scan = name.endswith("imum")
        self.add(
            f"np.{name}.accumulate({whole}, {axis})" if is_scan else f"{whole}.{name}(axis={axis}, keepdims={keeps})"
        )

    def a_view(self):
        """Most keep the shape, so that later steps can use them."""
        x = self.array()
        forms = ["[::-1]", "[..., ::-1]", "[:1]", "[-1]", "[...]", ".T.T", "[None][0]", f".reshape({x}.shape).copy()"]
        name = self.add(f"{x}{self.choose.choice(forms)}")
        if name and x not in self.updatable:
            self.updatable.remove(name)

    def an_assignment(self):
        if arrays := [name for name in self.updatable if self.is_array(name)]:
            target = self.choose.choice(arrays)
            scalar = self.choose.choice(["0", "1", "2.5"])
            forms = [f"[fm.less({target}, 1)] = {scalar}", f"[:1] = {scalar}", f"[..., 1:] = {target}[..., :-1]"]
            self.run(*[target + self.choose.choice(forms)] * 2)

    def an_update(self):
        if self.updatable:
            symbol, target, other = self.choose.choice("+-*/"), self.choose.choice(self.updatable), self.operand()
            if self.choose.random() < 0.5:
                self.add(target)  # an alias
            self.run(f"{target} {symbol}= {other}", f"{target} = update({symbol!r}, {target}, {other})")

    def a_block(self):
        start = len(self.lines)
        self.an_operator(), self.a_function()
        for lines in (self.lines, self.twin_lines):
            lines[start:] = ["with np.errstate(all='ignore'):", " pass", *(f" {line}" for line in lines[start:])]

    def step(self):
        kinds = [self.a_choice, self.a_method, self.a_rounding, self.a_reduction, self.an_update, self.a_block]
        kinds += [self.a_view, self.an_assignment]
        self.choose.choice(kinds + [self.an_operator] * 4 + [self.a_function] * 3)()

    def function(self, lines):
        source = "\n    ".join([f"def body({', '.join(self.parameters)}):", *lines])
        exec(source, names := dict(self.names, opaque=operator.methodcaller("upper")))
        return source, names["body"]


def _shape(choose, dimensions, size):
    shape = [1] * dimensions
    if dimensions:
        for axis in choose.sample(range(dimensions), min(dimensions - 1, 3)):
            shape[axis] = choose.choice([2, 3]) if size < 1000 else 1
        shape[choose.choice([axis for axis in range(dimensions) if shape[axis] == 1])] = size
    return tuple(shape)


def _array(choose, values, shape, dtype, is_plain):
    if not is_plain and choose.random() < 0.4:
        shape = tuple(choose.choice([n, n, 1]) for n in shape[choose.randint(0, len(shape)) :])
    x = np.asarray(values.normal(0, 3, shape)).astype(dtype)
    if is_plain or not shape:
        return x
    return choose.choice([x, x, np.asfortranarray(x), x[::-1], np.repeat(x, 2, -1)[..., ::2]])


def case(seed, *, operands=3, constants=0, results=1, steps=6, dimensions=2, size=5, is_plain=False):
    """Each operand and constant reaches the first result. Plain arrays are float64 of one shape, in C order."""
    choose, values = random.Random(seed), np.random.default_rng(seed)
    shape = _shape(choose, dimensions, size)
    with warnings.catch_warnings(action="ignore"), np.errstate(all="ignore"):
        arguments = [
            choose.choice(_SCALARS)
            if i and choose.random() < 0.25
            else _array(choose, values, shape, "f8" if is_plain else choose.choice(_DTYPES), is_plain)
            for i in range(operands)
        ]
        writer = _Writer(choose, arguments)
        total = "a0"
        for term in (*writer.parameters[1:], *(k + 0.5 for k in range(constants))):
            total = writer.operate(choose.choice("+-+-*"), total, term) or total
        for _ in range(steps):
            writer.step()
        returned = [writer.operate("+", total, writer.value()) or total, *(writer.value() for _ in range(results - 1))]
    ending = f"return {', '.join(returned)}"
    source, body = writer.function([*writer.lines, ending])
    opaque, twin = (
        writer.function([*lines, ending])[1] for lines in (["opaque('')", *writer.lines], writer.twin_lines)
    )
    return Case(source, body, opaque, twin, arguments)


def outcome(call):
    """The results or the type of the error, and each warning."""
    with warnings.catch_warnings(record=True) as seen, np.errstate(all="warn"):
        warnings.simplefilter("always")
        try:
            result = call()
        except (TypeError, ValueError, ArithmeticError, IndexError) as error:
            return error, None
    return result, sorted(str(warning.message) for warning in seen)


def assert_same_layout(actual, expected, message=""):
    """As `expected` would be if it were copied, since a fused function returns no views. Axes of length 1 are free."""
    if np.size(expected) > 1:
        copy = np.copy(expected, order="K")
        ours, numpys = ([s for s, n in zip(x.strides, x.shape, strict=True) if n > 1] for x in (actual, copy))
        assert ours == numpys, message
