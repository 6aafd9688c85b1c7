"""The libraries that fastmath races. Each makes a workload into a call, or raises LookupError if it cannot."""

from __future__ import annotations

import ctypes
import importlib.util
from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np

import fastmath as fm
from fastmath._table import OPERATIONS

Call = Callable[[], Any]

_OPERATORS = {"add": "+", "subtract": "-", "multiply": "*", "divide": "/", "power": "**", "remainder": "%"}
_TORCH_NAMES = {"power": "pow"}
_JAX_NAMES = {"logsigmoid": "log_sigmoid"}
_VML_ARITHMETIC = {"add": "Add", "subtract": "Sub", "multiply": "Mul", "divide": "Div", "power": "Pow", "sqrt": "Sqrt"}


def _find(module: Any, name: str) -> Any:
    if not hasattr(module, name):
        raise LookupError(name)
    return getattr(module, name)


def _bind(function: Any, inputs: list[Any], out: Any, **keywords: Any) -> Call:
    return partial(function, *inputs, **keywords, **({} if out is None else {"out": out}))


def _plain(work: Any) -> None:
    if work.keywords or work.options:
        raise LookupError(work.name)


def fastmath(work: Any, inputs: list[Any], out: Any, dtype: np.dtype) -> Call:
    fm.set_options(**{"default_float": "float64", **dict(work.options)})
    return _bind(getattr(fm, work.function), inputs, out, **dict(work.keywords))


def numpy(work: Any, inputs: list[Any], out: Any, dtype: np.dtype) -> Call:
    function, keywords = _find(np, work.function), dict(work.keywords)
    if keywords.get("req") == "add":
        return lambda: np.add(out, function(*inputs), out=out)
    return _bind(function, inputs, out, **({"dtype": dtype} if work.options else {}))


def mkl(work: Any, inputs: list[Any], out: Any, dtype: np.dtype) -> Call:
    from fastmath._backends.mkl import library

    _plain(work)
    row = OPERATIONS.get(work.function)
    name = _VML_ARITHMETIC.get(work.function) or (row and row.mkl)
    if not name or dtype.char not in "fd" or any(getattr(x, "dtype", None) != dtype for x in inputs):
        raise LookupError(work.name)
    function = getattr(library.status().library, f"vm{'s' if dtype.char == 'f' else 'd'}{name}")
    function.argtypes = [ctypes.c_int64, *[ctypes.c_void_p] * (len(inputs) + 1), ctypes.c_int64]
    pointers, high_accuracy = [x.ctypes.data for x in inputs], 0x102
    out_pointer = None if out is None else out.ctypes.data

    def call() -> Any:
        result = np.empty_like(inputs[0]) if out is None else out
        function(result.size, *pointers, out_pointer or result.ctypes.data, high_accuracy)
        return result

    return call


def torch(work: Any, inputs: list[Any], out: Any, dtype: np.dtype) -> Call:
    import torch

    tensors = [torch.from_numpy(x) if isinstance(x, np.ndarray) else x for x in inputs]
    torch.set_default_dtype(torch.float64 if dtype == np.float64 else torch.float32)
    if work.function == "round":
        return _bind(torch.round, tensors[:1], None if out is None else torch.from_numpy(out), decimals=inputs[1])
    name = _TORCH_NAMES.get(work.function, work.function)
    if not hasattr(torch, name) or name == "relu":
        return partial(_find(torch.nn.functional, name), *tensors)
    return _bind(getattr(torch, name), tensors, None if out is None else torch.from_numpy(out))


def numexpr(work: Any, inputs: list[Any], out: Any, dtype: np.dtype) -> Call:
    import numexpr

    _plain(work)
    names = "abc"[: len(inputs)]
    symbol = _OPERATORS.get(work.function)
    text = symbol.join(names) if symbol else f"{work.function}({', '.join(names)})"
    return partial(numexpr.evaluate, text, dict(zip(names, inputs, strict=True)), out=out)


def numba(work: Any, inputs: list[Any], out: Any, dtype: np.dtype) -> Call:
    import numba

    function = _find(np, work.function)
    kernel = {1: lambda a: function(a), 2: lambda a, b: function(a, b), 3: lambda a, b, c: function(a, b, c)}
    types = [numba.from_dtype(x.dtype) if isinstance(x, np.ndarray) else numba.from_dtype(dtype) for x in inputs]
    if work.function == "round":
        types[1] = numba.int64
    target = "parallel" if work.all_cores else "cpu"
    compiled = numba.vectorize([numba.from_dtype(dtype)(*types)], target=target)(kernel[len(inputs)])
    return _bind(compiled, inputs, out)


def jax(work: Any, inputs: list[Any], out: Any, dtype: np.dtype) -> Call:
    import jax
    import jax.scipy.special

    jax.config.update("jax_enable_x64", dtype == np.float64)
    name = _JAX_NAMES.get(work.function, work.function)
    home = next((m for m in (jax.numpy, jax.nn, jax.scipy.special, jax.lax) if hasattr(m, name)), None)
    scalars = [i for i, x in enumerate(inputs) if not isinstance(x, np.ndarray)]
    function = jax.jit(_find(home, name), static_argnums=scalars)
    arrays = [jax.numpy.asarray(x) if isinstance(x, np.ndarray) else x for x in inputs]
    return lambda: function(*arrays).block_until_ready()


def installed() -> list[str]:
    from fastmath._backends.mkl import library

    others = [name for name in ("torch", "numexpr", "numba", "jax") if importlib.util.find_spec(name)]
    return ["numpy", *["mkl"] * bool(library.status().library), *others]
