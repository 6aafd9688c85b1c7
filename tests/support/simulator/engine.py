"""Builds and calls the C++ in engine/, which holds the device's memory and runs its instructions."""

import ctypes
import functools
import hashlib
import os
import subprocess
import tempfile
from pathlib import Path

from fastmath._backends import simd

from .errors import DeviceFault

CACHE = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache", "fastmath", "simulator")
_SOURCES = Path(__file__).parent / "engine"
_FLAGS = ["-std=c++20", "-O2", "-ffp-contract=off", "-frounding-math", "-fno-math-errno", "-fno-strict-aliasing"]

#: The addresses at which the spaces of memory.hpp start.
SHARED, LOCAL, PARAMETERS = (region << 36 for region in (1, 2, 3))
_FIRST_ALLOCATION = 1 << 56
ORDERS = ("forward", "backward", "shuffled")


class Launch(ctypes.Structure):
    """As in machine.hpp."""

    _fields_ = (
        *((name, ctypes.c_void_p) for name in ("code", "counts", "constants")),
        *((name, ctypes.c_char_p) for name in ("parameters", "shared_map")),
        *((name, ctypes.c_int64) for name in ("entry", "register_count", "constant_count")),
        *((name, ctypes.c_int64) for name in ("parameter_bytes", "shared_bytes", "local_bytes")),
        *((name, ctypes.c_int64 * 3) for name in ("grid", "block")),
        *((name, ctypes.c_int64) for name in ("order", "seed", "lockstep", "resident_blocks", "patience")),
        ("is_lenient", ctypes.c_int64),
        ("faulty_instruction", ctypes.c_int64),
    )


def region_of(address):
    return address >> 36


def is_on_device(address):
    return address >= _FIRST_ALLOCATION


def built(source, flags, depends_on=""):
    """The path of a shared library of this C++, which is compiled only if the cache lacks it."""
    digest = hashlib.sha256(repr((source, flags, depends_on)).encode()).hexdigest()
    path = CACHE / f"{digest[:24]}.so"
    if not path.exists():
        CACHE.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(dir=CACHE) as folder:
            fresh = Path(folder, path.name)
            command = ["g++", *flags, f"-I{_SOURCES}", "-shared", "-fPIC", "-x", "c++", "-", "-o", fresh]
            subprocess.run(command, input=source, text=True, check=True)
            fresh.replace(path)
    return str(path)


def _raise_fault(fault, *_):
    if fault:
        raise DeviceFault(fault.decode())


@functools.cache
def library():
    flags = _FLAGS + (["-mavx2", "-mfma", "-mbmi2"] if "avx2" in simd.available() else [])
    headers = [path.read_text() for path in sorted(_SOURCES.glob("*.hpp"))]
    # It keeps the GIL, since the engine has no lock.
    engine = ctypes.PyDLL(built((_SOURCES / "engine.cpp").read_text(), flags, headers))
    word = ctypes.c_uint64
    for function in (engine.allocate, engine.bytes_loaded, engine.bytes_stored):
        function.argtypes, function.restype = [word], word
    engine.operation_named.argtypes, engine.operation_named.restype = [ctypes.c_char_p], word
    checked = {"launch": [ctypes.POINTER(Launch)], "release": [word]}
    checked |= dict.fromkeys(("fill", "copy_to_device", "copy_to_host", "copy_on_device"), [word] * 3)
    for name, arguments in checked.items():
        function = getattr(engine, name)
        function.argtypes, function.restype, function.errcheck = arguments, ctypes.c_char_p, _raise_fault
    return engine


@functools.cache
def operation_named(name):
    """Its address, or 0 if there is none."""
    return library().operation_named(name.encode())
