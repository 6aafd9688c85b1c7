"""A simulator of a GPU: real CuPy runs with no device, and the PTX that NVRTC produces is interpreted on the CPU.

Call `install()` before CuPy is imported, and get CuPy from `import_cupy()`. docs/gpu.md says what it checks.

| File | Job |
| --- | --- |
| hooks.py, api.py, h100.py | Stand in for CUDA's runtime and driver |
| ptx.py, instructions.py, assembly.py | Turn a kernel's text into a table of operations |
| kernels.py, engine.py, engine/ | Run that table, a warp at a time |
| gpu.py, records.py | The log and the switches |
"""

import atexit
import functools
import os
import shutil
import sys
import tempfile

from . import engine, hooks
from .errors import DeviceFault, NotSimulated
from .gpu import Simulator
from .records import bytes_loaded, bytes_stored

__all__ = ["DeviceFault", "NotSimulated", "bytes_loaded", "bytes_stored", "import_cupy", "install"]


@functools.cache
def install():
    """Returns the `Simulator`, which serves CuPy for the rest of the process."""
    assert "cupy" not in sys.modules, "CuPy was imported before the simulator"
    from . import api

    simulator = Simulator()
    runtime = api.Runtime(simulator)
    for module, calls in ((api.runtime, runtime), (api.driver, api.Driver(simulator, runtime))):
        names = [name for name in dir(calls) if name in module.__pyx_capi__]
        hooks.replace(module, {name: _noting_faults(getattr(calls, name), simulator) for name in names})
    # CUB's kernels come as machine code.
    os.environ.update(CUPY_COMPILE_WITH_PTX="1", CUPY_ACCELERATORS="", CUPY_CACHE_DIR=str(engine.CACHE / "ptx"))
    return simulator


def _noting_faults(function, simulator):
    def call(*arguments, **keywords):
        try:
            return function(*arguments, **keywords)
        except (DeviceFault, NotSimulated) as fault:
            simulator.faults.append(str(fault))
            raise

    return call


@functools.cache
def import_cupy():
    install()
    import cupy

    # A pool would round sizes up and reuse memory, and so hide faults.
    cupy.cuda.set_allocator(None)
    compile = cupy.cuda.compiler._compile_using_nvrtc_no_warning

    def compile_sooner(source, options, arch, filename, names, log_stream, in_memory, *others):
        # In memory the program has no name of its own, which would be that of its precompiled headers too.
        return compile(source, with_precompiled_headers(options), arch, filename, names, log_stream, True, *others)

    cupy.cuda.compiler._compile_using_nvrtc_no_warning = compile_sooner
    return cupy


@functools.cache
def with_precompiled_headers(options):
    """NVRTC's options. Parsing CuPy's headers again for each kernel would take half of its time."""
    folder = tempfile.mkdtemp()
    atexit.register(shutil.rmtree, folder)
    return (*options, "--pch", f"--pch-dir={folder}", "--pch-messages=false")
