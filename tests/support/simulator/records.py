"""The entries of the simulator's log."""

import collections
import dataclasses
import functools
import math
from typing import NamedTuple

import numpy as np

from . import engine
from .instructions import Opcode, bits_of
from .kernels import Kernel
from .ptx import elements

_SECTOR_BYTES = 32


class Allocation(NamedTuple):
    address: int
    size: int
    device: int


class Copy(NamedTuple):
    kind: str  # "to device", "to host", "on device" or "fill"
    size: int
    stream: int


class Wait(NamedTuple):
    """The host waited for the GPU."""

    on: str  # "device", "stream", "event" or "copy"


class Traffic(NamedTuple):
    """A launch's loads, stores or atomics in global memory."""

    bytes: int
    #: The bytes that moved in accesses of each width, in bytes for one thread.
    by_width: dict[int, int]
    #: The aligned runs of 32 bytes that each instruction of each warp touched.
    sectors: int

    @property
    def coalescing(self):
        """1 if neighbouring threads touch neighbouring elements. Less if they stride, and more if they share."""
        return self.bytes / (_SECTOR_BYTES * self.sectors)


@dataclasses.dataclass
class Launch:
    """The counts are of PTX, summed over threads. They exist only if the kernel was executed."""

    kernel: Kernel
    grid: tuple[int, int, int]
    block: tuple[int, int, int]
    dynamic_shared_bytes: int
    stream: int
    device: int
    counts: np.ndarray | None = dataclasses.field(default=None, repr=False)

    @property
    def name(self):
        return self.kernel.name

    @property
    def threads(self):
        return math.prod(self.grid) * math.prod(self.block)

    @functools.cached_property
    def opcodes(self):
        """How often each was executed, by its full name, such as "ld.global.v4.f32"."""
        program, executed = self.kernel.program, collections.Counter()
        threads = self._counts()[:, 0].tolist()
        for row in program.firsts:
            executed[program.statements[row].opcode] += threads[row]
        return +executed

    @property
    def instructions(self):
        return self.opcodes.total()

    @property
    def integer_divisions(self):
        """With remainders. A GPU has no instruction for either, and spends dozens on each."""
        return sum(n for name, n in self.opcodes.items() if name.startswith(("div.s", "div.u", "rem.")))

    @property
    def float_divisions(self):
        return sum(n for name, n in self.opcodes.items() if name.startswith("div.") and name.endswith(("f32", "f64")))

    @property
    def loads(self):
        return self._traffic("ld", "ldu")

    @property
    def stores(self):
        return self._traffic("st")

    @property
    def atomics(self):
        return self._traffic("atom", "red")

    def _counts(self):
        assert self.counts is not None, f"{self.name} was not executed"
        return self.counts

    def _traffic(self, *names):
        counts, by_width, sectors = self._counts(), collections.Counter(), 0
        for row in np.flatnonzero(counts[:, 1]):
            statement = self.kernel.program.statements[row]
            if (opcode := Opcode(statement.opcode)).name in names:
                length = max(len(elements(each)) for each in statement.operands)
                by_width[length * bits_of(opcode.type) // 8] += int(counts[row, 1])
                sectors += int(counts[row, 2])
        return Traffic(by_width.total(), dict(by_width), sectors)


def bytes_loaded(array):
    """By all kernels so far, from the allocation that holds a CuPy array."""
    return engine.library().bytes_loaded(array.data.ptr)


def bytes_stored(array):
    return engine.library().bytes_stored(array.data.ptr)
