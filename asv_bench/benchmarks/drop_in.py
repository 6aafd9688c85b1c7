"""A patched NumPy beside a plain one and the direct call, and the time that importing takes."""

from __future__ import annotations

from functools import partial

import numpy as np

import fastmath as fm
from fastmath._bench.timing import typical_inputs
from fastmath._table import OPERATIONS

WAYS = ("numpy", "patched", "fastmath")


class _ThreeWays:
    def module(self, way: str) -> object:
        if way == "patched":
            fm.patch_numpy()
        return fm if way == "fastmath" else np

    def teardown(self, *parameters: object) -> None:
        fm.unpatch_numpy()


class PatchedCall(_ThreeWays):
    params = (("log", "sin", "power", "remainder"), ("float16", "float32", "float64"), (1, 8, 1 << 20), WAYS)
    param_names = ("function", "dtype", "size", "way")

    def setup(self, function: str, dtype: str, size: int, way: str) -> None:
        np.seterr(all="ignore")
        self.call = partial(getattr(self.module(way), function), *typical_inputs(OPERATIONS[function], dtype, size))

    def time_call(self, *parameters: object) -> None:
        self.call()


class PatchedAwkwardCall(_ThreeWays):
    """NumPy calls a loop for each buffer, each run of a mask, and each reduction."""

    params = (WAYS,)
    param_names = ("way",)

    def setup(self, way: str) -> None:
        self.np = self.module(way)
        self.x = typical_inputs(OPERATIONS["log"], "float64", 1 << 18)[0]
        self.integers, self.mask, self.out = self.x.astype(np.int32) + 1, self.x > 50, np.empty_like(self.x)

    def time_strided(self, way: str) -> None:
        self.np.log(self.x[::2])

    def time_cast(self, way: str) -> None:
        self.np.log(self.integers)

    def time_random_mask(self, way: str) -> None:
        self.np.log(self.x, out=self.out, where=self.mask)

    def time_reduce(self, way: str) -> None:
        self.np.logaddexp.reduce(self.x)


class Import:
    params = (("numpy", "fastmath"),)
    param_names = ("module",)

    def timeraw_import(self, module: str) -> str:
        return f"import {module}"
