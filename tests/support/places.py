"""Where a behaviour test's arrays live: in NumPy, or in CuPy on a GPU or the simulator."""

import contextlib
import functools
import importlib
import os
import shutil
import warnings
from typing import Any, NamedTuple

import numpy as np
import pytest

import fastmath as fm

from . import simulator
from .nvrtc import faults_in

#: What an accelerated region shares with CuPy.
_OF_CUPYS_OPERATORS = {"neg.ftz.f32", *(f"{name}.rn.ftz.f32" for name in ("add", "sub", "mul", "div"))}


class Place(NamedTuple):
    xp: Any

    @property
    def is_host(self):
        return self.xp is np

    def put(self, x):
        """A copy of an array, in the same order of axes. Anything else stays as it is."""
        if type(x) is tuple:
            return tuple(map(self.put, x))
        if not isinstance(x, np.ndarray):
            return x
        if self.is_host:
            return x.copy(order="K")
        axes = np.argsort([-abs(stride) for stride in x.strides], kind="stable")
        return self.xp.asarray(x.transpose(axes).copy()).transpose(np.argsort(axes).tolist())

    def get(self, x):
        if self.is_host:
            return x
        if type(x) is tuple:
            return tuple(map(self.get, x))
        assert isinstance(x, self.xp.ndarray)
        return x.get()

    def call(self, function, *arguments, **keywords):
        """On arrays that are here already. Asserts that a loop of ours ran, and on the GPU its kernel."""
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")
            backend = fm.explain(function, *arguments, **keywords).backend
        assert backend in (("simd", "mkl", "generic") if self.is_host else ("cuda",))
        return function(*arguments, **keywords)

    def run(self, function, *arguments, **keywords):
        """The same, from NumPy's arrays and back."""
        moved = {name: self.put(value) for name, value in keywords.items()}
        return self.get(self.call(function, *map(self.put, arguments), **moved))


class Gpu(NamedTuple):
    """A real one has neither."""

    simulator: Any = None
    obstacle: str | None = None


@functools.cache
def find_gpu():
    """Installs the simulator if there is no real GPU."""
    try:
        from cupy_backends.cuda.api import runtime
    except ImportError:
        return Gpu(obstacle="CuPy is not installed")
    with contextlib.suppress(runtime.CUDARuntimeError):
        if runtime.getDeviceCount():
            return Gpu()
    if not shutil.which("g++"):
        return Gpu(obstacle="there is no GPU, and the simulator needs g++")
    return Gpu(simulator.install())


@contextlib.contextmanager
def on_gpu(may_flush=False):
    """The place of one test. On the simulator, it fails for a fault that was caught, or for PTX that rounds wrongly."""
    simulated, obstacle = find_gpu()
    if obstacle:
        (pytest.fail if os.environ.get("CI") else pytest.skip)(obstacle)
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        cupy = simulator.import_cupy() if simulated else importlib.import_module("cupy")
    if not simulated:
        yield Place(cupy)
        return
    for history in (simulated.log, simulated.faults, simulated.kernels):
        history.clear()
    yield Place(cupy)
    assert not simulated.faults, simulated.faults
    for kernel in simulated.kernels:
        faults = set(_faults_of(kernel)) if kernel.name.startswith("fastmath_") else set()
        assert faults <= (_OF_CUPYS_OPERATORS if may_flush else set()), (kernel, faults)


@functools.cache
def _faults_of(kernel):
    return faults_in(kernel.ptx)
