"""The options. Their arguments, documentation and environment variables follow from this, and so do plans' keys."""

from __future__ import annotations

import numbers
import os
from collections.abc import Mapping
from typing import Any, Literal, NamedTuple

#: Best first. "scalar" runs on any CPU, one element at a time, and is the form that a GPU runs.
INSTRUCTION_SETS = ("avx512", "avx2", "neon", "scalar")


class Choice(NamedTuple):
    allowed: tuple[str | None, ...]

    @property
    def annotation(self) -> str:
        return "str | None" if None in self.allowed else "str"

    def __str__(self) -> str:
        return "{" + ", ".join(map(repr, self.allowed)).replace("'", '"') + "}"

    def checked(self, name: str, value: Any) -> Any:
        if type(value) is str and value in self.allowed:
            return value
        if not isinstance(value, str):
            import numpy as np  # not before, since the command reads the environment without it

            if isinstance(value, np.dtype) or (isinstance(value, type) and issubclass(value, np.floating)):
                value = np.dtype(value).name
        if not (value is None or isinstance(value, str)) or value not in self.allowed:
            raise ValueError(f"{name} must be one of {', '.join(map(repr, self.allowed))}, not {value!r}")
        return None if value is None else str(value)

    def parsed(self, name: str, text: str) -> Any:
        return Choice(tuple(filter(None, self.allowed))).checked(name, text)


class Count(NamedTuple):
    least: int
    most: int
    may_be_none: bool = False

    @property
    def annotation(self) -> str:
        return "int | None" if self.may_be_none else "int"

    def __str__(self) -> str:
        return self.annotation.replace("|", "or")

    def checked(self, name: str, value: Any) -> Any:
        if value is None and self.may_be_none:
            return None
        if isinstance(value, bool) or not isinstance(value, numbers.Integral):
            raise TypeError(f"{name} must be an integer, not {value!r}")
        if not self.least <= int(value) <= self.most:
            raise ValueError(f"{name} must be from {self.least} to {self.most}, not {value}")
        return int(value)

    def parsed(self, name: str, text: str) -> Any:
        if not text.isdecimal():
            raise ValueError(f"{name} must be a whole number, not {text!r}")
        return self.checked(name, int(text))


class Option(NamedTuple):
    name: str
    values: Choice | Count
    default: Any
    doc: str
    variable: str | None = None
    #: What it decides: the dtypes of a graph, the loops of a plan, how a plan is run, or something of the whole
    #: process, which no ``with`` block can change.
    decides: Literal["dtypes", "loops", "launch", "process"] = "loops"

    @property
    def changes_plans(self) -> bool:
        return self.decides in ("dtypes", "loops")

    def read(self, environment: Mapping[str, str]) -> Any:
        """The value that its variable gives, or else its default."""
        text = environment.get(self.variable or "", "").strip()
        return self.values.parsed(str(self.variable), text) if text else self.default


_DECLARED = (
    Option(
        "backend",
        Choice(("auto", "simd", "mkl", "generic")),
        "auto",
        'A named backend serves every call that it can, and the rest fall through. At first, "auto".',
        "FASTMATH_BACKEND",
    ),
    Option(
        "isa",
        Choice((*INSTRUCTION_SETS, None)),
        None,
        "The instruction set of our own kernels. At first None, the best that the CPU has.",
        "FASTMATH_ISA",
    ),
    Option(
        "threads",
        Count(1, 1024, may_be_none=True),
        None,
        "The most threads that a call uses. At first None, which in a block is the process's limit, and for the\n"
        "process is what the environment and the CPUs allow.",
        "FASTMATH_NUM_THREADS",
        decides="launch",
    ),
    Option(
        "default_float",
        Choice(("float64", "float32")),
        "float64",
        'With "float32", integer and bool arrays that would give any float give float32. At first, "float64".',
        decides="dtypes",
    ),
    Option(
        "jit",
        Choice(("auto", "always", "never")),
        "auto",
        "When hot loops and the exact steps of fused functions are compiled, if llvmlite is installed. At first\n"
        '"auto": once they have run for long enough to repay that.',
        "FASTMATH_JIT",
    ),
    Option(
        "float32_accuracy",
        Choice(("1ulp", "correct")),
        "1ulp",
        'With "correct", the common functions of one argument round float32, float16 and bfloat16 results correctly,\n'
        'on any backend. At first, "1ulp".',
        "FASTMATH_FLOAT32_ACCURACY",
    ),
    Option(
        "buffer_pool_mib",
        Count(0, 1 << 30),
        512,
        "How much memory of freed results is kept for new ones. At first 512. 0 frees it and turns the pool off.",
        "FASTMATH_BUFFER_POOL_MIB",
        decides="process",
    ),
)

OPTIONS = {option.name: option for option in _DECLARED}
#: Those that a block may change, and that `Settings` holds.
SCOPED = {option.name: option for option in _DECLARED if option.decides != "process"}


def is_disabled() -> bool:
    """Whether FASTMATH_DISABLE tells the command, `accelerate` and the patch to do nothing."""
    text = os.environ.get("FASTMATH_DISABLE", "").strip()
    return Choice(("0", "1")).checked("FASTMATH_DISABLE", text or "0") == "1"  # type: ignore[no-any-return]
