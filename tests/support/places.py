"""Where a behaviour test's arrays live: in NumPy, on a GPU, or in the stand-in for CuPy."""

import functools
import warnings
from typing import Any, NamedTuple

import numpy as np

import fastmath as fm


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


@functools.cache
def gpu_obstacle():
    try:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")
            import cupy

            return None if cupy.is_available() else "CuPy finds no GPU"
    except ImportError:
        return "CuPy is not installed"
    except RuntimeError as error:
        return f"CuPy cannot reach a GPU: {error}"
