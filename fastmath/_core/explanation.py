"""What `explain` answers."""

from __future__ import annotations

from typing import NamedTuple

from .dtypes import DType


class Explanation(NamedTuple):
    """How a call would run."""

    #: "simd", "mkl", "generic", "cuda" or "numpy".
    backend: str
    #: The instruction set of our kernel, on the "simd" backend.
    isa: str | None
    threads: int
    #: The result's, before any cast to `out`. None where only NumPy knows.
    dtype: DType | None
    why: str
    #: The steps of a fused function.
    program: str = ""
    #: How many of its steps have been compiled, and how many it has. None if none has been.
    compiled_steps: tuple[int, int] | None = None

    def __str__(self) -> str:
        where = self.backend if self.isa is None else f"{self.backend} ({self.isa})"
        dtype = "" if self.dtype is None else f"{self.dtype} "
        return f"{dtype}on {where}, {self.threads} thread{'s' * (self.threads > 1)}: {self.why}\n{self.program}".strip()
