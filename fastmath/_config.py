"""`show_config`: what fastmath runs on this machine."""

from __future__ import annotations

import contextlib
import sys
from typing import Any, Literal

import numpy as np

from ._backends import simd
from ._executor import fastmath_core
from ._wrapper import settings


def cpu_name() -> str:
    import platform

    fields: dict[str, str] = {}
    with contextlib.suppress(OSError), open("/proc/cpuinfo", encoding="utf-8") as file:
        for line in file:
            name, _, value = line.partition(":")
            fields.setdefault(name.strip(), value.strip())
    name = fields.get("model name") or platform.processor() or platform.machine()
    return f"{name} (family {fields['cpu family']}, model {fields['model']})" if "cpu family" in fields else name


def _configuration() -> dict[str, Any]:
    from ._backends.mkl import library

    now = settings.current()
    idle, most = fastmath_core.buffer_pool_usage()
    return {
        "version": sys.modules["fastmath"].__version__,
        "cpu": cpu_name(),
        "instruction sets": list(simd.available()),
        "backend": now.backend,
        "isa": now.isa or simd.available()[0],
        "threads": now.threads or fastmath_core.thread_limit(),
        "default float": now.default_float,
        "buffer pool": f"{idle >> 20} MiB idle, of at most {most >> 20}",
        "mkl": library.status().description,
    }


def show_config(mode: Literal["stdout", "dicts"] = "stdout") -> dict[str, Any] | None:
    """Show fastmath's configuration, and then NumPy's. It loads MKL, if that is installed.

    Parameters
    ----------
    mode : {"stdout", "dicts"}
        With "dicts", nothing is printed: the result is NumPy's dictionary with ours added as ``"fastmath"``.

    Examples
    --------
    >>> fm.show_config("dicts").keys() - np.show_config("dicts").keys()
    {'fastmath'}
    """
    if mode != "stdout":
        return {"fastmath": _configuration(), **np.show_config(mode)}
    print("fastmath")
    for name, value in _configuration().items():
        print(f"  {name}: {', '.join(value) if isinstance(value, list) else value}")
    print(f"\nNumPy {np.__version__}")
    np.show_config()
    return None
