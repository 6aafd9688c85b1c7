"""Each library's form of a whole formula. A function takes its name and its arrays, and gives a call."""

from __future__ import annotations

import re
from functools import partial
from typing import Any

import numpy as np

import fastmath as fm
from asv_bench.benchmarks.bodies import BODIES
from fastmath._bench.calls import Call


def fastmath(name: str, *inputs: Any) -> Call:
    return partial(fm.fuse(BODIES[name].on(np)), *inputs)


def numpy(name: str, *inputs: Any) -> Call:
    return partial(BODIES[name].on(np), *inputs)


def jax(name: str, *inputs: Any) -> Call:
    import jax

    jax.config.update("jax_enable_x64", True)
    jax.config.update("jax_cpu_enable_async_dispatch", False)
    compiled, arrays = jax.jit(BODIES[name].on(jax.numpy)), [*map(jax.numpy.asarray, inputs)]
    return lambda: compiled(*arrays).block_until_ready()


class _Text:
    """Spells out what is done to it. Each array, view and constant gets a name in `values`."""

    def __init__(self, text: str, values: dict[str, Any], dtype: Any) -> None:
        self.text, self.values, self.dtype = text, values, dtype

    def of(self, x: Any) -> str:
        if isinstance(x, _Text):
            return x.text
        self.values[name := f"v{len(self.values)}"] = x if isinstance(x, np.ndarray) else self.dtype.type(x)
        return name

    def spelt(self, form: str, *operands: Any) -> _Text:
        return _Text(form.format(*map(self.of, operands)), self.values, self.dtype)

    def __getattr__(self, name: str) -> Any:
        if name == "sum":
            raise LookupError("it reduces")
        return lambda *x: self.spelt(f"{name}({', '.join(['{}'] * len(x))})", *x)

    def __getitem__(self, key: Any) -> _Text:
        return self.spelt("{}", self.values[self.text][key])

    def __neg__(self) -> _Text:
        return self.spelt("(-{})", self)

    __add__, __sub__, __mul__, __truediv__, __pow__ = (
        lambda a, b, symbol=symbol: a.spelt(f"({{}} {symbol} {{}})", a, b) for symbol in ("+", "-", "*", "/", "**")
    )
    __radd__, __rmul__ = __add__, __mul__


def spelt_out(function: Any, inputs: Any) -> tuple[str, dict[str, Any]]:
    """`function` takes a module of functions, and gives the function of the inputs."""
    module = _Text("", {}, inputs[0].dtype)
    return function(module)(*[module.spelt("{}", x) for x in inputs]).text, module.values


def numexpr(name: str, *inputs: Any) -> Call:
    import numexpr

    text, values = spelt_out(BODIES[name].on, inputs)
    if "minimum" in text and inputs[0].dtype == np.float32:
        raise LookupError("numexpr's minimum gives float64")
    if len(values) > 60:
        raise LookupError("numexpr has too few registers for these constants")
    return partial(numexpr.evaluate, text, values)


def numba(name: str, *inputs: Any) -> Call:
    """Parallel loops over the arrays and their views."""
    import numba

    element = numba.from_dtype(inputs[0].dtype)
    if name == "pairwise distances":

        @numba.njit(parallel=True)
        def distances(a: Any, b: Any) -> Any:
            found = np.empty((len(a), len(b)), a.dtype)
            for i in numba.prange(len(a)):
                for j in range(len(b)):
                    x, y, z = a[i, 0] - b[j, 0], a[i, 1] - b[j, 1], a[i, 2] - b[j, 2]
                    found[i, j] = np.sqrt(x * x + y * y + z * z)
            return found

        return partial(distances, *inputs)
    text, values = spelt_out(BODIES[name].on, inputs)
    arrays = {name: x for name, x in values.items() if np.ndim(x) and re.search(rf"\b{name}\b", text)}
    shape = np.broadcast_shapes(*(x.shape for x in arrays.values()))
    indices = [f"i{k}" for k in range(len(shape))]
    lines = [f"def loops({', '.join(arrays)}):", f" found = empty({shape}, element)"]
    lines += [f"{' ' * (k + 1)}for i{k} in {'range' if k else 'prange'}({n}):" for k, n in enumerate(shape)]
    for each, x in arrays.items():
        place = ", ".join(index if n > 1 else "0" for index, n in zip(indices[-x.ndim :], x.shape, strict=True))
        text = re.sub(rf"\b{each}\b", f"{each}[{place}]", text)
    lines += [f"{' ' * (len(shape) + 1)}found[{', '.join(indices)}] = {text}", " return found"]
    exec("\n".join(lines), names := vars(np) | values | {"prange": numba.prange, "element": element})
    return partial(numba.njit(parallel=True)(names["loops"]), *arrays.values())
