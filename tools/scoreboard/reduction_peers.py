"""Each library's form of a reduction. A function takes its name, the array and the axis, and gives a call."""

from __future__ import annotations

import importlib
from functools import partial
from typing import Any

import numpy as np

from asv_bench.benchmarks.reductions import LAYER_NORM, layer_norm, of_fastmath
from fastmath._bench.calls import Call

_TORCH_NAMES = {"min": "amin", "max": "amax"}


def _named(module: Any, name: str) -> Any:
    if not hasattr(module, name):
        raise LookupError(name)
    return getattr(module, name)


def _of_module(module: str, name: str, x: Any, axis: int | None) -> Call:
    function = _named(importlib.import_module(module), name)
    return partial(function, x) if axis is None else partial(function, x, axis=axis)


fastmath = of_fastmath
scipy = partial(_of_module, "scipy.special")
bottleneck = partial(_of_module, "bottleneck")


def numpy(name: str, x: Any, axis: int | None) -> Call:
    if name == "minmax":
        return lambda: (np.min(x, axis), np.max(x, axis))
    return partial(layer_norm, np, x) if name == LAYER_NORM else _of_module("numpy", name, x, axis)


def numbagg(name: str, x: Any, axis: int | None) -> Call:
    return partial(_of_module("numbagg", name, x, axis), **({"ddof": 0} if name in ("nanvar", "nanstd") else {}))


def torch(name: str, x: Any, axis: int | None) -> Call:
    import torch

    tensor = torch.from_numpy(x)
    if name == LAYER_NORM:
        return partial(torch.nn.functional.layer_norm, tensor, x.shape[-1:])
    function = _named(torch, _TORCH_NAMES.get(name, name))
    function = partial(function, correction=0) if name in ("var", "std") else function
    if axis is not None:
        return partial(function, tensor, dim=axis)
    if name.endswith("softmax"):
        return lambda: function(tensor.view(-1), 0).view(x.shape)
    return partial(function, tensor.view(-1), 0) if name in ("cumsum", "logsumexp") else partial(function, tensor)


def jax(name: str, x: Any, axis: int | None) -> Call:
    import jax

    jax.config.update("jax_enable_x64", True)
    jax.config.update("jax_cpu_enable_async_dispatch", False)
    if name == LAYER_NORM:
        function = partial(layer_norm, jax.numpy)
    else:
        function = partial(_named(jax.nn if hasattr(jax.nn, name) else jax.numpy, name), axis=axis)
    compiled, array = jax.jit(function), jax.numpy.asarray(x)
    return lambda: compiled(array).block_until_ready()
