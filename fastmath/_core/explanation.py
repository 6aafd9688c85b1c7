"""What `explain` answers."""

from __future__ import annotations

from typing import NamedTuple

from .dtypes import DType


class Pass(NamedTuple):
    """One trip through the arrays' memory."""

    #: "map", "reduce" or "scan".
    kind: str
    #: How many elements it visits.
    size: int
    #: The names of the functions that it applies to each, in order. A fold's comes last.
    steps: tuple[str, ...]
    backend: str
    threads: int


class Stages(NamedTuple):
    """A call as text, at each stage on its way to the loops. A stage that the call skips is empty."""

    graph: str = ""
    passes: str = ""
    loops: str = ""
    executable: str = ""

    def __str__(self) -> str:
        return "\n\n".join(f"== {name} ==\n{text}" for name, text in self._asdict().items() if text)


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
    passes: tuple[Pass, ...] = ()
    stages: Stages = Stages()

    def __str__(self) -> str:
        where = self.backend if self.isa is None else f"{self.backend} ({self.isa})"
        dtype = "" if self.dtype is None else f"{self.dtype} "
        threads = "1 thread" if self.threads == 1 else f"{self.threads} threads"
        return f"{dtype}on {where}, {threads}: {self.why}\n{self.program}".strip()
