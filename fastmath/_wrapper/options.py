"""Options for a block of code and for the process, and the environment variables behind them."""

from __future__ import annotations

import contextlib
import os
from collections.abc import Mapping
from typing import Any

import numpy as np

from .._backends import selection, simd
from .._executor import fastmath_core, quota
from . import settings

_DEFAULT_POOL_MIB = 512


class _Unchanged:
    def __repr__(self) -> str:
        return "<unchanged>"


_UNCHANGED: Any = _Unchanged()


def _one_of(name: str, value: object, allowed: tuple[str | None, ...]) -> object:
    if not (value is None or isinstance(value, str)) or value not in allowed:
        raise ValueError(f"{name} must be one of {', '.join(map(repr, allowed))}, not {value!r}")
    return None if value is None else str(value)


def _count(name: str, value: Any, least: int, most: int) -> int:
    if isinstance(value, bool) or not isinstance(value, int | np.integer):
        raise TypeError(f"{name} must be an integer, not {value!r}")
    if not least <= value <= most:
        raise ValueError(f"{name} must be from {least} to {most}, not {value}")
    return int(value)


def _checked(backend: object, isa: object, threads: object, default_float: object) -> dict[str, Any]:
    """The options that were named, as `Settings` takes them."""
    named: dict[str, Any] = {}
    if backend is not _UNCHANGED:
        named["backend"] = _one_of("backend", backend, selection.BACKENDS)
    if isa is not _UNCHANGED:
        named["isa"] = _one_of("isa", isa, (*simd.INSTRUCTION_SETS, None))
    if threads is not _UNCHANGED:
        named["threads"] = 0 if threads is None else _count("threads", threads, 1, fastmath_core.MAX_THREADS)
    if default_float is not _UNCHANGED:
        is_dtype = isinstance(default_float, np.dtype) or default_float is np.float32 or default_float is np.float64
        spelt = np.dtype(default_float).name if is_dtype else default_float  # type: ignore[call-overload]
        named["default_float"] = _one_of("default_float", spelt, ("float64", "float32"))
    selection.require(named.get("backend", "auto"), named.get("isa"))
    return named


class scope(contextlib.ContextDecorator):
    """It holds no state of its own, so one can be entered again, and by several threads at once."""

    def __init__(self, named: dict[str, Any]) -> None:
        self._named = named

    def __enter__(self) -> None:
        settings.enter(self._named)

    def __exit__(self, *exception: object) -> None:
        settings.leave()


def options(
    backend: str = _UNCHANGED,
    isa: str | None = _UNCHANGED,
    threads: int | None = _UNCHANGED,
    default_float: str = _UNCHANGED,
) -> scope:
    """Set options for a ``with`` block, in this thread or asyncio task only. Those not named stay as they are.

    Parameters
    ----------
    backend : {"auto", "simd", "mkl", "generic"}
        A named backend serves every call that it can, and the rest fall through. At first, "auto".
    isa : {"avx512", "avx2", "neon", "scalar", None}
        The instruction set of our own kernels. At first None, the best that the CPU has.
    threads : int or None
        The most threads that a call uses. At first None, the process's limit.
    default_float : {"float64", "float32"}
        With "float32", integer and bool arrays that would give any float give float32. At first, "float64".

    Raises
    ------
    ValueError
        If a value is unknown, or names a backend or instruction set that this machine lacks.

    Examples
    --------
    >>> with fm.options(backend="simd", threads=1):
    ...     fm.log2([1.0, 8.0])
    array([0., 3.])
    """
    return scope(_checked(backend, isa, threads, default_float))


def set_options(
    backend: str = _UNCHANGED,
    isa: str | None = _UNCHANGED,
    threads: int | None = _UNCHANGED,
    default_float: str = _UNCHANGED,
    *,
    buffer_pool_mib: int = _UNCHANGED,
) -> None:
    """Set options for the whole process. Those not named stay as they are.

    Parameters
    ----------
    backend, isa, default_float
        As for `options`.
    threads : int or None
        The most threads that a call uses. None goes back to what the environment and the CPUs allow.
    buffer_pool_mib : int
        How much memory of freed results is kept for new ones. At first 512. 0 frees it and turns the pool off.

    Examples
    --------
    >>> fm.set_options(threads=1)
    >>> fm.explain(fm.log, np.ones(1_000_000)).threads
    1
    >>> fm.set_options(threads=None)
    """
    named = _checked(backend, isa, threads, default_float)
    if buffer_pool_mib is not _UNCHANGED:
        _size_buffer_pool("buffer_pool_mib", buffer_pool_mib)
    if "threads" in named:
        fastmath_core.set_thread_limit(named.pop("threads") or _threads_from(os.environ))
    settings.set_for_process(named)


def _size_buffer_pool(name: str, mib: object) -> None:
    try:
        numpy_uses_huge_pages = np._core.multiarray._get_madvise_hugepage()  # type: ignore[attr-defined]
    except AttributeError:  # the name is private, so NumPy may drop it
        numpy_uses_huge_pages = os.environ.get("NUMPY_MADVISE_HUGEPAGE") != "0"
    fastmath_core.configure_buffer_pool(_count(name, mib, 0, 1 << 30) << 20, numpy_uses_huge_pages)


def _integer_from(environment: Mapping[str, str], name: str) -> int | None:
    text = environment.get(name, "").strip()
    if text and not text.isdecimal():
        raise ValueError(f"{name} must be a whole number, not {text!r}")
    return int(text) if text else None


def _threads_from(environment: Mapping[str, str]) -> int:
    ours = _integer_from(environment, "FASTMATH_NUM_THREADS")
    if ours is not None:
        return _count("FASTMATH_NUM_THREADS", ours, 1, fastmath_core.MAX_THREADS)
    # Not ours to reject. It may be a list, with a count for each level of nesting.
    outermost = environment.get("OMP_NUM_THREADS", "").partition(",")[0].strip()
    return min(int(outermost), fastmath_core.MAX_THREADS) if outermost.isdecimal() else 0


def read_environment(environment: Mapping[str, str]) -> None:
    """Whether the machine has what is named is checked at the first call, so that importing loads nothing."""
    backend = _one_of("FASTMATH_BACKEND", environment.get("FASTMATH_BACKEND") or "auto", selection.BACKENDS)
    isa = environment.get("FASTMATH_ISA") or None
    settings.set_for_process({"backend": backend, "isa": isa and _one_of("FASTMATH_ISA", isa, simd.INSTRUCTION_SETS)})
    fastmath_core.set_cpu_quota(quota.cpu_quota())
    fastmath_core.set_thread_limit(_threads_from(environment))
    pool_mib = _integer_from(environment, "FASTMATH_BUFFER_POOL_MIB")
    _size_buffer_pool("FASTMATH_BUFFER_POOL_MIB", _DEFAULT_POOL_MIB if pool_mib is None else pool_mib)
