"""Whole programs, as they are and accelerated."""

from __future__ import annotations

import importlib.util
from pathlib import Path
from types import ModuleType

import numpy as np

import fastmath as fm
from fastmath._accelerate.caching import code_of_text

PROGRAMS = {path.stem: path for path in sorted(Path(__file__).parents[1].glob("programs/*.py"))}
SMALL_CODE = Path(__file__).with_name("small_code.py")
LOOP_CODE = Path(__file__).with_name("loop_code.py")


def module_at(path: Path, is_accelerated: bool) -> ModuleType:
    module, source = ModuleType(path.stem), path.read_bytes()
    exec(code_of_text(source, str(path)) if is_accelerated else compile(source, path, "exec"), vars(module))
    return module


class Programs:
    params = (list(PROGRAMS),)
    param_names = ("program",)

    def setup(self, program: str) -> None:
        if "scipy" in PROGRAMS[program].read_text() and not importlib.util.find_spec("scipy"):
            raise NotImplementedError("this needs SciPy")
        self.patch, self.module = fm.patch_numpy(), module_at(PROGRAMS[program], True)
        self.inputs = self.module.inputs()

    def teardown(self, program: str) -> None:
        fm.unpatch_numpy()

    def time_run(self, program: str) -> None:
        self.module.run(*self.inputs)


class SmallCode:
    params = (["formula", "stencil", "sum_of_floats", "short_calls", "single_elements"],)
    param_names = ("function",)

    def setup(self, function: str) -> None:
        self.function, self.x = getattr(module_at(SMALL_CODE, True), function), np.linspace(1, 2, 8)

    def time_run(self, function: str) -> None:
        self.function(self.x)


class Loops:
    """In machine code, which `setup` waits for."""

    params = (["edit_distance 300", "pair_energy 300", "elimination 100", "distances 100", "heat 40", "waves 128"],)
    param_names = ("loop",)

    def setup(self, loop: str) -> None:
        name, side = loop.split()
        self.function = getattr(module_at(LOOP_CODE, True), name)
        self.a = np.random.default_rng(0).uniform(1, 2, (int(side), int(side)))
        self.time_run(loop)

    def time_run(self, loop: str) -> None:
        with fm.options(jit="always"):
            self.function(self.a)
