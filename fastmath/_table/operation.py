"""What a row of the operation table holds."""

from __future__ import annotations

import math
from collections.abc import Callable
from typing import Any, Literal, NamedTuple

# Element types, as the kernels name them. A row with "f32" also serves "f16" and "bf16", in float32,
# unless it names them. "b8" is bool.
FLOATS = ("f32", "f64")
SIGNED = ("i8", "i16", "i32", "i64")
UNSIGNED = ("u8", "u16", "u32", "u64")
INTEGERS = SIGNED + UNSIGNED
REALS = INTEGERS + FLOATS
HALVES = ("f16", "bf16")
COMPLEXES = ("c64", "c128")

Interval = tuple[float, float]
EVERYWHERE: Interval = (-math.inf, math.inf)


def flat(*_: Any) -> None:
    """The gradient of a function that changes only by jumps."""


def camel_case(name: str) -> str:
    return "".join(word.capitalize() for word in name.split("_"))


class Operation(NamedTuple):
    """One element-wise function. Its callable, loops, tests, benchmarks and reference entry follow from this."""

    name: str
    #: Its header under `_kernels`, which defines a struct template with the name in CamelCase.
    kernel: str
    #: The start of its docstring.
    doc: str
    #: A type for each input and each result. T is the loop's element type, and R is that of its parts. The other
    #: letters are NumPy's: ? is bool, B is uint8 and i is int32. A wider integer saturates on its way to an i.
    signature: str = "T->T"
    dtypes: tuple[str, ...] = FLOATS
    #: Other public names.
    aliases: tuple[str, ...] = ()
    #: Names and defaults of scalars that the kernel takes after its inputs, in the type that it computes in.
    parameters: tuple[tuple[str, float], ...] = ()
    #: False if it is reached only through a function of `_functions`.
    public: bool = True
    #: For a function that NumPy lacks, the ufunc whose promotion it follows.
    promotes_like: str | None = None
    #: For one of `fastmath.special`, the order in which SciPy tries its float32 and float64 loops: "fd" or "df".
    scipy_loops: str = ""
    #: VML's name, less its prefix.
    mkl: str | None = None
    #: The header under `_kernels/short` that has its short formula, which is a struct named Short and then the name.
    short: str | None = None
    #: The header under `_kernels/correct` that has its correctly rounded float32 kernel, Correct and then the name.
    correct: str | None = None
    #: What the generic backend needs to keep the row's promises. "numpy" is NumPy's loop, in a wider float if `ulp` is
    #: above 0.5. "kernel" is our own, where the row promises more, such as that ``x ** 2`` is ``x * x``.
    generic: Literal["numpy", "kernel"] = "numpy"
    #: For each result, the row that has its bits. They are run in its place wherever they would not be our kernels.
    parts: tuple[str, ...] = ()
    #: The error bound. 0.5 is correctly rounded and 0 is exact.
    ulp: float = 1.0
    #: That of float32 and the halves, where it is lower.
    float32_ulp: float | None = None
    #: A result smaller than this has the bound of a result this large: an absolute bound near a zero.
    absolute_below: float = 0.0
    #: The first input's interval in which that holds.
    absolute_within: Interval = EVERYWHERE
    #: What the docs say of the error, where `ulp` would mislead.
    error_in_words: str = ""
    #: The time an element takes, where an addition takes 1. It decides when threads pay.
    cost: int = 3
    #: The first input's interval, outside which the result is NaN.
    domain: Interval = EVERYWHERE
    #: An interval for each input, from which benchmarks draw.
    typical: tuple[Interval, ...] = ((-10.0, 10.0),)
    #: Inputs around which the error peaks or the kernel changes its method. Accuracy tests aim at them.
    hard: tuple[float, ...] = ()
    #: `reference(m, *inputs, *parameters)`, with the functions of a wider arithmetic `m`. By default, m's namesake.
    #: It gives a tuple if there are several results.
    reference: Callable[..., Any] | None = None
    #: `gradient(m, dy, y, *inputs, *parameters)`, with fastmath's functions as `m`, gives `dy` times the derivative:
    #: a tuple if there are several, in which None, or an entry left out, is zero. Every function from floats to floats
    #: needs one, which may be `flat`. `m.constant(x)` is the number that `x` is, or None if it can vary.
    #: Several results have a tuple of these.
    gradient: Callable[..., Any] | tuple[Callable[..., Any], ...] | None = None
    #: Whether it can leave an input unchosen. That input's gradient is then zero, whatever it was computed from.
    chooses: bool = False
    #: The bound on the error of the gradient, for a `dy` of 1.
    gradient_ulp: float = 4.0
    #: An interval around a zero of the derivative, in which that bound is in the ULP of 1/2.
    gradient_absolute_within: Interval | None = None
    #: Values for each input in the reference's example, whose result comes from MPFR or NumPy.
    example: tuple[tuple[float, ...], ...] = ((-1.0, 0.0, 0.5, 2.0), (2.0, 4.0, 0.5, -1.0))

    @property
    def input_count(self) -> int:
        return self.signature.index("-")

    @property
    def defaults(self) -> tuple[float, ...]:
        return tuple(default for _, default in self.parameters)

    @property
    def codes(self) -> str:
        """The signature's letter for each input, and then for each result."""
        return self.signature.replace("->", "")

    @property
    def result_codes(self) -> str:
        return self.signature.partition("->")[2]

    @property
    def argument_codes(self) -> str:
        """Those of the kernel's arguments: the inputs, and then the parameters."""
        return self.signature[: self.input_count] + "T" * len(self.parameters)

    @property
    def result_count(self) -> int:
        return len(self.result_codes)

    @property
    def gradients(self) -> tuple[Callable[..., Any] | None, ...]:
        return self.gradient if isinstance(self.gradient, tuple) else (self.gradient,)

    @property
    def public_name(self) -> str:
        """The name in messages."""
        return "round" if self.name.startswith("round_") else self.name.removeprefix("special_").removeprefix("strict_")

    @property
    def element_position(self) -> int:
        """That of the first T among the inputs and results."""
        return self.codes.index("T")

    def bound(self, itemsize: int) -> float:
        """In ULP, for a float of this size."""
        return self.ulp if itemsize > 4 or self.float32_ulp is None else self.float32_ulp

    @property
    def struct(self) -> str:
        return camel_case(self.name)

    @property
    def half_kernel(self) -> str:
        """The float32 kernel that its halves pass through, in C++."""
        return f"ForHalves<{self.struct}, Short{self.struct}>" if self.short else f"{self.struct}<f32>"

    @property
    def headers(self) -> tuple[str, ...]:
        return (self.kernel, f"short/{self.short}") if self.short else (self.kernel,)

    @property
    def compares(self) -> bool:
        return self.signature == "TT->?" and not self.name.startswith("logical")

    @property
    def is_approximate(self) -> bool:
        return self.ulp > 0.5

    @property
    def has_half_loops(self) -> bool:
        """Whether it has loops that convert float16 and bfloat16 as they go."""
        is_plain = self.signature == "T->T" and not (self.parameters or self.scipy_loops)
        return is_plain and self.is_approximate and "f32" in self.dtypes

    @property
    def takes_halves(self) -> bool:
        """Whether a backend is given float16 and bfloat16 as they are. For other rows they are cast to float32."""
        return self.has_half_loops or self.correct is not None

    def __reduce__(self) -> tuple[Any, ...]:
        return _row_named, (self.name,)

    def __hash__(self) -> int:
        return hash(self.name)


def _row_named(name: str) -> Operation:
    from . import NAMED

    return NAMED[name]
