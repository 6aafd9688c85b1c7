"""Our own kernels, built into one library for each instruction set."""

from __future__ import annotations

import ctypes
import functools
import importlib.machinery
import os

from ..._table import Operation
from .. import Loop

#: Best first. "scalar" runs on any CPU, one element at a time, and is the form that a GPU runs.
INSTRUCTION_SETS = ("avx512", "avx2", "neon", "scalar")


def _path(isa: str) -> str | None:
    stem = os.path.join(os.path.dirname(__file__), f"loops_{isa}")
    return next(filter(os.path.exists, (stem + suffix for suffix in importlib.machinery.EXTENSION_SUFFIXES)), None)


@functools.cache
def _library(isa: str) -> ctypes.CDLL:
    path = _path(isa)
    if path is None:
        raise ImportError(f"fastmath's {isa} kernels have not been built: install the package with pip")
    return ctypes.CDLL(path)


@functools.cache
def available() -> tuple[str, ...]:
    """The instruction sets that this CPU and this build both have, best first."""
    cpu_has = _library("scalar").fastmath_cpu_has
    return tuple(isa for isa in INSTRUCTION_SETS if cpu_has(isa.encode()) and _path(isa))


@functools.cache
def cpu_is_intel() -> bool:
    return bool(_library("scalar").fastmath_cpu_is_intel())


def address(symbol: str, isa: str) -> int | None:
    function = getattr(_library(isa), f"fastmath_{symbol}", None)
    return function and ctypes.cast(function, ctypes.c_void_p).value


def kernel_loop(operation: Operation, element: str, isa: str, variant: str = "") -> Loop:
    found = address(f"{operation.name}_{element}{variant}", isa)
    if found is None:
        raise ImportError(f"the {isa} kernels are older than the table, and lack {operation.name}: reinstall fastmath")
    return Loop(found, takes_uniform=True, cost=operation.cost * (8 if isa == "scalar" else 1))


def cast_loop(source: str, target: str, isa: str) -> Loop | None:
    found = address(f"cast_{source}_{target}", isa)
    return None if found is None else Loop(found)
