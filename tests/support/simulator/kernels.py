"""A loaded module and its kernels: how to run one, and what it needs of a GPU."""

import functools
import importlib
import re
import subprocess
import tempfile
from pathlib import Path
from typing import NamedTuple

import numpy as np

from . import engine, ptx
from .assembly import Program, literal
from .errors import DeviceFault, NotSimulated


class Schedule(NamedTuple):
    """The order in which threads run. A right kernel gives the same under all."""

    #: Of blocks, of warps, and of the lanes' accesses to memory: "forward", "backward" or "shuffled".
    order: str = "shuffled"
    seed: int = 0
    #: Without it, each thread runs alone until it must wait. That is slow, and the counts of sectors mean nothing.
    lockstep: bool = True
    #: How many blocks take turns.
    resident_blocks: int = 2
    #: How many instructions the warps may run with no block ending, before that counts as an endless loop.
    patience: int = 500_000_000


class Resources(NamedTuple):
    """For each thread, as ptxas allots them on an H100."""

    registers: int
    stack_bytes: int
    spilled_bytes: int


class Module:
    def __init__(self, text):
        self.text, self._addresses = text, {}
        self.functions, self.variables = ptx.parse(text)

    def address_of(self, variable):
        """That of a variable in global or constant memory."""
        if variable.name not in self._addresses:
            address = self._addresses[variable.name] = engine.library().allocate(variable.size)
            values = np.zeros(variable.size // variable.itemsize, np.uint64)
            values[: len(variable.values)] = np.array([self._value_of(each) for each in variable.values], np.uint64)
            stored = values.astype(f"u{variable.itemsize}")
            engine.library().copy_to_device(address, stored.ctypes.data, variable.size)
        return self._addresses[variable.name]

    def _value_of(self, text):
        if (bits := literal(text)) is not None:
            return bits
        if (name := text.removeprefix("generic(").removesuffix(")")) not in self.variables:
            raise NotSimulated(f"the initial value {text}")
        return self.address_of(self.variables[name])


class Kernel:
    def __init__(self, module, name):
        self.module, self.name = module, name
        self.most_dynamic_shared_bytes = None  # unless the program has asked for more than the default

    def __repr__(self):
        return f"<kernel {self.name}>"

    @property
    def ptx(self):
        return self.module.text

    @functools.cached_property
    def program(self):
        return Program(self.module, self.name)

    @functools.cached_property
    def static_shared_bytes(self):
        return sum(map(len, self.program.shared.spans))

    @functools.cached_property
    def most_threads(self):
        """In a block, by `__launch_bounds__`."""
        bound = re.search(r"\.maxntid\s+([\d, ]+)", self.module.functions[self.name].directives)
        return int(np.prod([int(each) for each in bound[1].split(",")])) if bound else 1024

    @functools.cached_property
    def resources(self):
        folders = importlib.import_module("nvidia").__path__
        ptxas = next((path for folder in folders for path in Path(folder).glob("*/bin/ptxas")), None)
        assert ptxas, "counting registers needs the package nvidia-cuda-nvcc"
        with tempfile.TemporaryDirectory() as folder:
            Path(folder, "kernel.ptx").write_text(self.ptx)
            command = [ptxas, "--verbose", "--gpu-name=sm_90", f"--entry={self.name}", "kernel.ptx"]
            report = subprocess.run(command, cwd=folder, capture_output=True, text=True, check=True).stderr

        def largest(what):
            return max(map(int, re.findall(rf"(\d+) {what}", report)))

        stack = largest("bytes (?:stack frame|cumulative stack size)")
        return Resources(largest("registers"), stack, largest("bytes spill stores"))

    def run(self, grid, block, dynamic_shared_bytes, parameters, schedule):
        """Returns the threads, bytes and sectors that each row of the program counted."""
        program = self.program
        shared_map = bytearray(program.dynamic_shared_start) + b"\1" * dynamic_shared_bytes
        for span in program.shared.spans:
            shared_map[span.start : span.stop] = b"\1" * len(span)
        counts = np.zeros((len(program.code), 3), np.uint64)
        launch = engine.Launch(
            code=program.code.ctypes.data,
            counts=counts.ctypes.data,
            constants=program.constants.ctypes.data,
            parameters=parameters,
            shared_map=bytes(shared_map),
            entry=program.entry,
            register_count=program.register_count,
            constant_count=program.constants.size,
            parameter_bytes=len(parameters),
            shared_bytes=len(shared_map),
            local_bytes=program.local.size,
            grid=grid,
            block=block,
            # CuPy's scan of rows and its `nonzero` need that. In our own code it would be a mistake.
            is_lenient=self.name.startswith("cupy_"),
            **schedule._replace(order=engine.ORDERS.index(schedule.order))._asdict(),
        )
        try:
            engine.library().launch(launch)
        except DeviceFault as fault:
            raise DeviceFault(f"{fault}, at `{program.statements[launch.faulty_instruction]}` of {self.name}") from None
        return counts
