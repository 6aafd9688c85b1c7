"""The libraries that fastmath is timed beside. Each makes a workload into a call, or raises LookupError if it cannot.

A call holds its inputs in the library's own array type, and writes into `out` wherever the library has a way to.
For several results, `out` is a tuple and `dtype` is that of the first.
"""

from __future__ import annotations

import ctypes
import importlib.util
from collections.abc import Callable
from functools import cache, partial
from operator import methodcaller
from typing import Any

import numpy as np

import fastmath as fm
from asv_bench.benchmarks.bodies import BODIES
from asv_bench.benchmarks.expressions import EXPRESSIONS
from asv_bench.benchmarks.workloads import PARTS, Workload, function_named
from fastmath._bench.calls import Call, as_out, as_tuple, bind, bind_parts, takes_out
from fastmath._table import OPERATIONS

from . import body_peers, reduction_peers

_OPERATORS = {
    **{"add": "+", "subtract": "-", "multiply": "*", "divide": "/", "floor_divide": "//", "remainder": "%"},
    **{"power": "**", "equal": "==", "not_equal": "!=", "less": "<", "less_equal": "<="},
    **{"greater": ">", "greater_equal": ">="},
    **{"bitwise_and": "&", "bitwise_or": "|", "bitwise_xor": "^", "left_shift": "<<", "right_shift": ">>"},
}
_NUMEXPR_FORMS = {
    **{"absolute": "abs(a)", "negative": "-a", "positive": "+a", "square": "a * a", "reciprocal": "1 / a"},
    **{"rint": "round(a)", "clip": "minimum(maximum(a, b), c)", "fabs": "abs(a)", "invert": "~a"},
}
_TORCH_NAMES = {
    **{"power": "pow", "equal": "eq", "rint": "round", "logsigmoid": "log_sigmoid", "positive": "clone"},
    **{"fabs": "abs", "radians": "deg2rad", "degrees": "rad2deg", "invert": "bitwise_not"},
    **{"special_erf": "erf", "log_expit": "log_sigmoid", "conjugate": "conj_physical"},
    **{"left_shift": "bitwise_left_shift", "right_shift": "bitwise_right_shift"},
}
_JAX_NAMES = {"logsigmoid": "log_sigmoid", "softsign": "soft_sign"}
_SCIPY_NAMES = {"sigmoid": "expit", "logsigmoid": "log_expit", "erf": "erf", "softplus": "softplus"}
#: What VML has besides the functions that the table binds.
_VML_NAMES = {
    **{"add": "Add", "subtract": "Sub", "multiply": "Mul", "divide": "Div", "power": "Pow", "sqrt": "Sqrt"},
    **{"square": "Sqr", "reciprocal": "Inv", "absolute": "Abs", "copysign": "CopySign", "minimum": "Fmin"},
    **{"maximum": "Fmax", "rint": "Rint", "floor": "Floor", "ceil": "Ceil", "trunc": "Trunc"},
    **{"sincos": "SinCos", "modf": "Modf", "fmod": "Fmod", "fmin": "Fmin", "fmax": "Fmax", "fabs": "Abs"},
    **{"nextafter": "NextAfter", "float_power": "Pow"},
}
#: Activations that are another function with constant arguments.
_CLAMPS = {"relu": ("maximum", 0), "relu6": ("clip", 0, 6)}


def _find(name: str, *modules: Any) -> Any:
    for module in modules:
        if hasattr(module, name):
            return getattr(module, name)
    raise LookupError(name)


def _result_count(work: Workload) -> int:
    return OPERATIONS[work.function].result_count if work.function in OPERATIONS else 1


def _compiled(work: Workload, build: Callable[[], Any], inputs: list[Any]) -> Call:
    return (lambda: build()(*inputs)) if work.is_first_call else partial(build(), *inputs)


def _in_parts(library: Callable[..., Call], work: Workload, inputs: list[Any], out: Any, dtype: np.dtype) -> Call:
    row = OPERATIONS[work.function]
    return bind_parts(row, lambda part, out: library(work._replace(function=part), inputs, out, dtype), out)


def fastmath(work: Workload, inputs: list[Any], out: Any, dtype: np.dtype) -> Call:
    if expression := EXPRESSIONS.get(work.function):
        return _compiled(work, lambda: fm.fuse(expression.function(fm, float)), inputs)
    return bind(function_named(work.function), inputs, out, **dict(work.keywords))


def parts(work: Workload, inputs: list[Any], out: Any, dtype: np.dtype) -> Call:
    if PARTS not in work.peers:
        raise LookupError(work.name)
    return _in_parts(fastmath, work, inputs, out, dtype)


def numpy(work: Workload, inputs: list[Any], out: Any, dtype: np.dtype) -> Call:
    if expression := EXPRESSIONS.get(work.function):
        return partial(expression.function(np, float), *inputs)
    name, *constants = _CLAMPS.get(work.function, [work.function])
    function = _find(name, np)
    if ("req", "add") in work.keywords:
        return lambda: np.add(out, function(*inputs), out=out)
    keywords = {"dtype": dtype} if work.options else {}
    return bind(function, [*inputs, *constants], out if takes_out(function) else None, **keywords)


def scipy(work: Workload, inputs: list[Any], out: Any, dtype: np.dtype) -> Call:
    import scipy.special

    row = OPERATIONS[work.function]
    return bind(_find(row.public_name if row.scipy_loops else _SCIPY_NAMES[row.name], scipy.special), inputs, out)


def mkl(work: Workload, inputs: list[Any], out: Any, dtype: np.dtype) -> Call:
    from fastmath._backends.mkl import library

    name = _VML_NAMES.get(work.function) or OPERATIONS[work.function].mkl
    arrays, scalars = inputs, []
    if name == "Pow" and np.isscalar(inputs[1]):
        name, arrays, scalars = "Powx", inputs[:1], inputs[1:]
    if not name or dtype.char not in "fd":
        raise LookupError(work.name)
    if any(np.shape(x) != arrays[0].shape or x.dtype != dtype for x in arrays):
        raise LookupError("VML neither broadcasts nor casts")
    function = getattr(library.status().library, f"vm{'s' if dtype.char == 'f' else 'd'}{name}")
    types = [ctypes.c_void_p] * len(arrays) + [np.ctypeslib.as_ctypes_type(dtype)] * len(scalars)
    result_count = _result_count(work)
    function.argtypes = [ctypes.c_int64, *types, *[ctypes.c_void_p] * result_count, ctypes.c_int64]
    operands, high_accuracy = [x.ctypes.data for x in arrays] + scalars, 0x102
    # VML's Modf has the whole part first.
    order = -1 if name == "Modf" else 1
    if out is not None:
        pointers = [x.ctypes.data for x in as_tuple(out)[::order]]

        def overwrite() -> Any:
            function(inputs[0].size, *operands, *pointers, high_accuracy)
            return out

        return overwrite

    def one() -> Any:
        result = np.empty_like(inputs[0])
        function(result.size, *operands, result.ctypes.data, high_accuracy)
        return result

    def two() -> Any:
        first, second = np.empty_like(inputs[0]), np.empty_like(inputs[0])
        function(first.size, *operands, first.ctypes.data, second.ctypes.data, high_accuracy)
        return (first, second)[::order]

    return one if result_count == 1 else two


def torch(work: Workload, inputs: list[Any], out: Any, dtype: np.dtype) -> Call:
    import torch

    tensors = [torch.from_numpy(x) if isinstance(x, np.ndarray) else x for x in inputs]
    out = None if out is None else as_out([torch.from_numpy(x) for x in as_tuple(out)])
    torch.set_default_dtype(torch.float64 if dtype == np.float64 else torch.float32)
    if work.function == "round":
        return bind(torch.round, tensors[:1], out, decimals=inputs[1])
    if work.function in _CLAMPS:
        return bind(torch.clamp, [*tensors, *_CLAMPS[work.function][1:]], out)
    if work.function == "conjugate" and out is None and dtype.kind != "c":
        return bind(torch.clone, tensors, None)  # `conj_physical` would return its argument
    # torch.nn.functional wraps torch._C._nn, and hides its `out`.
    function = _find(
        _TORCH_NAMES.get(work.function, work.function), torch, torch.special, torch._C._nn, torch.nn.functional
    )
    lacks_out = work.function in ("positive", "softsign", "isnan", "isinf", "isfinite")
    return bind(function, tensors, None if lacks_out else out, **dict(work.keywords))


def _numexpr_program(work: Workload, inputs: list[Any], dtype: np.dtype) -> tuple[Any, dict[str, Any]]:
    from numexpr import expressions

    scalar = dtype.type
    values = {name: x if isinstance(x, np.ndarray) else scalar(x) for name, x in zip("abcd", inputs, strict=False)}
    if work.function in _OPERATORS:
        return f"a {_OPERATORS[work.function]} b", values
    if work.function in _NUMEXPR_FORMS:
        return _NUMEXPR_FORMS[work.function], values
    if work.function in expressions.functions and work.function != "round":
        return f"{work.function}({', '.join(values)})", values
    elementwise = EXPRESSIONS[work.function].elementwise
    return body_peers.spelt_out(lambda m: elementwise(m, float), inputs)


def numexpr(work: Workload, inputs: list[Any], out: Any, dtype: np.dtype) -> Call:
    import numexpr

    call = partial(numexpr.evaluate, *_numexpr_program(work, inputs, dtype), out=out)
    is_summed = work.function in EXPRESSIONS and EXPRESSIONS[work.function].is_summed
    # numexpr's own sum would put the whole expression on one thread.
    return (lambda: call().sum()) if is_summed else call


def _numba_expression(work: Workload, count: int, dtype: np.dtype) -> Any:
    import numba

    expression, element = EXPRESSIONS[work.function], numba.from_dtype(dtype)
    elementwise = expression.elementwise(np, dtype.type)
    if not expression.is_summed:
        return numba.vectorize([element(*[element] * count)], target="parallel")(elementwise)
    term, rounded = numba.njit(elementwise), dtype.type

    @numba.njit(parallel=True)
    def summed(a: Any, b: Any) -> Any:
        total = 0.0
        for i in numba.prange(a.size):
            total += term(a[i], b[i])
        return total

    return lambda a, b: rounded(summed(a, b))


@cache
def _numba_ufunc(name: str, signature: Any, all_cores: bool) -> Any:
    import math

    import numba
    from numba.np.ufunc_db import get_ufuncs

    special = {
        "where": lambda a, b, c: b if a else c,
        "clip": lambda a, b, c: np.minimum(np.maximum(a, b), c),
        "erf": lambda a: math.erf(a),
    }
    if not (kernel := special.get(name)):
        function = _find(name, np)
        if isinstance(function, np.ufunc) and function not in get_ufuncs():
            raise LookupError(name)
        kernel = (lambda a: function(a)) if len(signature.args) == 1 else (lambda a, b: function(a, b))
    compiled = numba.vectorize([signature], target="parallel" if all_cores else "cpu")(kernel)
    return getattr(compiled, "ufunc", compiled)


def numba(work: Workload, inputs: list[Any], out: Any, dtype: np.dtype) -> Call:
    import numba

    if work.function in EXPRESSIONS:
        return _compiled(work, partial(_numba_expression, work, len(inputs), dtype), inputs)
    if _result_count(work) > 1:
        raise LookupError("numba.vectorize has one result")
    name, *constants = _CLAMPS.get(work.function, [work.function])
    scalar = np.int64 if name == "round" else dtype.type
    operands = [x if isinstance(x, np.ndarray) else scalar(x) for x in (*inputs, *constants)]
    signature = numba.from_dtype(dtype)(*(numba.from_dtype(x.dtype) for x in operands))
    return bind(_numba_ufunc(name, signature, work.all_cores), operands, out)


def jax(work: Workload, inputs: list[Any], out: Any, dtype: np.dtype) -> Call:
    import jax
    import jax.scipy.special

    jax.config.update("jax_enable_x64", 8 in (dtype.itemsize, inputs[0].itemsize))
    # Handing a call to another thread costs more than a small call does.
    jax.config.update("jax_cpu_enable_async_dispatch", False)
    arrays = [jax.numpy.asarray(x) for x in inputs if isinstance(x, np.ndarray)]
    scalars = inputs[len(arrays) :]
    if expression := EXPRESSIONS.get(work.function):
        call = _compiled(work, lambda: jax.jit(expression.function(jax.numpy, float)), arrays)
        return lambda: call().block_until_ready()
    function = _find(_JAX_NAMES.get(work.function, work.function), jax.numpy, jax.nn, jax.scipy.special, jax.lax)
    if work.function == "gelu":
        function = partial(function, approximate=bool(work.keywords))

    def typed(*arrays: Any) -> Any:
        first, *others = as_tuple(function(*arrays, *scalars))
        return as_out([first.astype(dtype), *others])

    # The function costs more than the method, which shows on a short array.
    finished = jax.block_until_ready if _result_count(work) > 1 else methodcaller("block_until_ready")
    if out is None:
        compiled = jax.jit(typed)
        return lambda: finished(compiled(*arrays))

    # Donating the last result is JAX's `out`.
    into = jax.jit(lambda _, *arrays: typed(*arrays), donate_argnums=0, keep_unused=True)
    result = as_out([jax.numpy.zeros(x.shape, x.dtype) for x in as_tuple(out)])

    def overwrite() -> Any:
        nonlocal result
        result = finished(into(result, *arrays))
        return result

    return overwrite


def whole_or_in_parts(library: str, work: Workload, inputs: list[Any], out: Any, dtype: np.dtype) -> Call:
    """A library that lacks a function of several results may have one for each."""
    if library == "fastmath":
        fm.set_options(**{"default_float": "float64", "jit": "auto", "float32_accuracy": "1ulp", **dict(work.options)})
    if work.is_reduction:
        return _find(library, reduction_peers)(work.function, *inputs, work.axis)  # type: ignore[no-any-return]
    if work.function in BODIES:
        return _find(library, body_peers)(work.function, *inputs)  # type: ignore[no-any-return]
    make = globals()[library]
    try:
        return make(work, inputs, out, dtype)
    except LookupError:
        return _in_parts(make, work, inputs, out, dtype)


def is_installed(peer: str) -> bool:
    from fastmath._backends.mkl import library

    return peer == PARTS or bool(library.status().library if peer == "mkl" else importlib.util.find_spec(peer))
