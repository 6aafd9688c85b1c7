"""The passes as ElementwiseKernels, whose "elements" are the threads. They compile on first use.

Each takes the number of threads and of values, the lengths of the axes, each array's address and strides, the
arguments of its own, and last its result.
"""

from __future__ import annotations

import functools
from collections.abc import Sequence
from typing import Any

from .._backends.cuda import headers
from .._backends.cuda.kernels import elementwise_kernel
from .._backends.cuda.source import type_of
from .._dtypes import DType
from .binning import binned_dtype
from .ranges import range_dtype

_TABLE = "&as_stored<u8>(table[0])"


def range_kernel(dtype: DType, dimensions: int, magnitudes: bool, finite_only: bool) -> Any:
    read = range_dtype(dtype, False)
    function = f"find_range<{type_of(read)}, {int(magnitudes)}, {int(finite_only and read.kind == 'f')}>"
    return _kernel("range", function, (dtype,), dimensions, (), "uint64")


def count_kernel(dtype: DType, dimensions: int, magnitudes: bool) -> Any:
    function = f"count_values<{type_of(binned_dtype(dtype))}, {int(magnitudes)}>"
    return _kernel("count", function, (dtype,), dimensions, (("raw uint8 table", _TABLE),), "uint64")


def weigh_kernel(dtype: DType, weights: DType, summed: DType, dimensions: int) -> Any:
    function, own = (
        f"add_weights<{type_of(binned_dtype(dtype))}>",
        (("raw uint8 table", _TABLE), ("int64 copies", "copies")),
    )
    return _kernel("weigh", function, (dtype, weights), dimensions, own, summed.name)


@functools.cache
def _kernel(
    name: str,
    function: str,
    dtypes: Sequence[DType],
    dimensions: int,
    own: Sequence[tuple[str, str]],
    result: str,
) -> Any:
    """`own` has a declaration and an expression for each further argument."""
    lengths = [f"length{axis}" for axis in range(dimensions)]
    parameters = [f"int64 {variable}" for variable in ("threads", "count", *lengths)]
    arguments = ["Thread{i, threads}", "count"]
    for k, dtype in enumerate(dtypes):
        strides = [f"stride{k}_{axis}" for axis in range(dimensions)]
        parameters += [f"uint64 address{k}", *(f"int64 {stride}" for stride in strides)]
        fields = f"address{k}, {{{', '.join(lengths)}}}, {{{', '.join(strides)}}}"
        arguments.append(f"Strided<{type_of(dtype)}, {dimensions}>{{{fields}}}")
    parameters += [declaration for declaration, _ in own]
    arguments += [*(expression for _, expression in own), f"&as_stored<{result[0]}64>(result[0])"]
    body, source = f"{function}({', '.join(arguments)})", headers.inlined(["histogram/threads.hpp"])
    return elementwise_kernel(f"histogram_{name}", parameters, [f"raw {result} result"], body, source)
