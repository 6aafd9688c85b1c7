"""The calls of CUDA's runtime and driver, under the names and signatures of CuPy's wrappers.

Work is done when it is queued, so every stream is always idle. A call that is not here reaches the real library, which
raises for want of a driver.
"""

import ctypes
import itertools
import math
import threading
import time

from cupy_backends.cuda.api import driver, runtime

from . import engine, h100
from .errors import DeviceFault, NotSimulated
from .kernels import Kernel, Module
from .records import Allocation, Copy, Launch, Wait

_DEVICE_COUNT = 2
#: What a test may count on. It is the host's memory, twice over.
_OUT_OF_MEMORY = 2  # cudaErrorMemoryAllocation
_FREE_BYTES = 2 << 30


class Runtime:
    def __init__(self, simulator):
        self._simulator, self._thread = simulator, threading.local()
        self._handles = itertools.count(1000)
        self._allocations, self._pinned, self._event_times, self._captures, self._graphs = {}, {}, {}, {}, {}
        self._attributes = {getattr(runtime, f"cudaDevAttr{name}"): value for name, value in h100.ATTRIBUTES.items()}
        self._attributes[75], self._attributes[76] = h100.COMPUTE_CAPABILITY

    def queue(self, stream, entry, work, always=False):
        def run():
            self._simulator.record(entry)
            if always or self._simulator.executes:
                work()

        if stream in self._captures:
            self._captures[stream].append(run)
        else:
            run()

    def _wait(self, on, stream=None):
        if stream in self._captures or (on == "device" and self._captures):
            raise DeviceFault(f"a wait for the {on} during a capture")
        self._simulator.record(Wait(on))

    def _nothing(self, *_):
        return None

    def _zero(self, *_):
        return 0

    def _new_handle(self, *_):
        return next(self._handles)

    # Devices

    _ensure_context = _deviceEnsurePeerAccess = deviceEnablePeerAccess = _nothing

    def getDeviceCount(self):
        return _DEVICE_COUNT

    def getDevice(self):
        return getattr(self._thread, "device", 0)

    def setDevice(self, device):
        if not 0 <= device < _DEVICE_COUNT:
            raise DeviceFault(f"there is no device {device}")
        self._thread.device = device

    def deviceCanAccessPeer(self, device, peer):
        return 1

    def deviceGetAttribute(self, attribute, device):
        return self._attributes.get(attribute, 0)

    def getDeviceProperties(self, device):
        major, minor = h100.COMPUTE_CAPABILITY
        limits = {name[0].lower() + name[1:]: value for name, value in h100.ATTRIBUTES.items()}
        return limits | {"name": b"Simulated H100", "major": major, "minor": minor, "totalGlobalMem": _FREE_BYTES}

    def driverGetVersion(self):
        return driver.get_build_version()

    runtimeGetVersion = driverGetVersion

    def deviceSynchronize(self):
        self._wait("device")

    # Memory

    def memGetInfo(self):
        return _FREE_BYTES, _FREE_BYTES

    def malloc(self, size):
        if not (address := engine.library().allocate(size)):
            raise runtime.CUDARuntimeError(_OUT_OF_MEMORY)
        self._allocations[engine.region_of(address)] = allocation = Allocation(address, size, self.getDevice())
        self._simulator.record(allocation)
        return address

    def free(self, address):
        engine.library().release(address)
        del self._allocations[engine.region_of(address)]

    def hostAlloc(self, size, flags):
        memory = ctypes.create_string_buffer(size)
        self._pinned[ctypes.addressof(memory)] = memory
        return ctypes.addressof(memory)

    def freeHost(self, address):
        del self._pinned[address]

    def pointerGetMemoryType(self, address):
        return runtime.memoryTypeDevice if engine.is_on_device(address) else runtime.memoryTypeUnregistered

    def pointerGetAttributes(self, address):
        if not engine.is_on_device(address):
            return runtime.PointerAttributes(-2, 0, address, runtime.memoryTypeUnregistered)
        return runtime.PointerAttributes(
            self._allocations[engine.region_of(address)].device, address, 0, runtime.memoryTypeDevice
        )

    def memcpyAsync(self, target, source, size, kind, stream):
        sides = engine.is_on_device(source), engine.is_on_device(target)
        kind = {(False, True): "to device", (True, False): "to host", (True, True): "on device"}[sides]
        copy = getattr(engine.library(), f"copy_{kind.replace(' ', '_')}")
        self.queue(stream, Copy(kind, size, stream), lambda: copy(target, source, size), always=not all(sides))

    def memcpy(self, target, source, size, kind):
        self.memcpyAsync(target, source, size, kind, 0)
        if not engine.is_on_device(target):
            self._wait("copy")

    def memcpyPeerAsync(self, target, target_device, source, source_device, size, stream=0):
        self.memcpyAsync(target, source, size, runtime.memcpyDeviceToDevice, stream)

    memcpyPeer = memcpyPeerAsync

    def memsetAsync(self, address, value, size, stream=0):
        self.queue(stream, Copy("fill", size, stream), lambda: engine.library().fill(address, value % 256, size))

    memset = memsetAsync

    # Streams, events and graphs

    streamCreate = streamCreateWithFlags = streamCreateWithPriority = eventCreate = eventCreateWithFlags = _new_handle
    streamDestroy = streamWaitEvent = graphUpload = _nothing
    streamQuery = eventQuery = streamGetFlags = streamGetPriority = _zero

    def streamSynchronize(self, stream):
        self._wait("stream", stream)

    def eventRecord(self, event, stream):
        self._event_times[event] = time.perf_counter()

    def eventSynchronize(self, event):
        self._wait("event")

    def eventElapsedTime(self, start, end):
        """The simulator's own milliseconds, which say nothing of a GPU's."""
        return 1000 * (self._event_times[end] - self._event_times[start])

    def eventDestroy(self, event):
        self._event_times.pop(event, None)

    def streamBeginCapture(self, stream, mode=None):
        self._captures[stream] = []

    def streamIsCapturing(self, stream):
        return stream in self._captures

    def streamEndCapture(self, stream):
        self._graphs[graph := self._new_handle()] = self._captures.pop(stream)
        return graph

    def graphInstantiate(self, graph):
        self._graphs[instance := self._new_handle()] = self._graphs[graph]
        return instance

    def graphLaunch(self, graph, stream):
        for run in self._graphs[graph]:
            run()

    def graphDestroy(self, graph):
        del self._graphs[graph]

    graphExecDestroy = graphDestroy


class Driver:
    def __init__(self, simulator, runtime):
        self._simulator, self._runtime = simulator, runtime
        self._modules, self._kernels = [None], [None]

    def moduleLoadData(self, image):
        if image.startswith(b"\x7fELF"):
            raise NotSimulated("machine code")
        self._modules.append(Module(image.decode().rstrip("\0")))
        return len(self._modules) - 1

    def moduleUnload(self, module):
        self._modules[module] = None

    def moduleGetFunction(self, module, name):
        if name not in self._modules[module].functions:
            raise DeviceFault(f"the module has no kernel {name}")
        self._kernels.append(Kernel(self._modules[module], name))
        return len(self._kernels) - 1

    def moduleGetGlobal(self, module, name):
        return self._modules[module].address_of(self._modules[module].variables[name])

    def funcGetAttribute(self, attribute, function):
        kernel = self._kernels[function]
        match attribute:
            case driver.CU_FUNC_ATTRIBUTE_MAX_THREADS_PER_BLOCK:
                return self.occupancyMaxPotentialBlockSize(function, 0, 0, by_occupancy=False)[1]
            case driver.CU_FUNC_ATTRIBUTE_SHARED_SIZE_BYTES:
                return kernel.static_shared_bytes
            case driver.CU_FUNC_ATTRIBUTE_LOCAL_SIZE_BYTES:
                return kernel.resources.stack_bytes
            case driver.CU_FUNC_ATTRIBUTE_NUM_REGS:
                return kernel.resources.registers
            case driver.CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES:
                return self._most_dynamic_shared_bytes(kernel)
            case driver.CU_FUNC_ATTRIBUTE_PTX_VERSION | driver.CU_FUNC_ATTRIBUTE_BINARY_VERSION:
                return 90
        return 0

    def funcSetAttribute(self, function, attribute, value):
        kernel = self._kernels[function]
        if attribute == driver.CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES:
            if value + kernel.static_shared_bytes > h100.ATTRIBUTES["MaxSharedMemoryPerBlockOptin"]:
                raise DeviceFault(f"too much shared memory for {kernel.name}")
            kernel.most_dynamic_shared_bytes = value

    def _most_dynamic_shared_bytes(self, kernel):
        if kernel.most_dynamic_shared_bytes is not None:
            return kernel.most_dynamic_shared_bytes
        return h100.ATTRIBUTES["MaxSharedMemoryPerBlock"] - kernel.static_shared_bytes

    def occupancyMaxActiveBlocksPerMultiprocessor(self, function, threads, dynamic_shared_bytes):
        kernel = self._kernels[function]
        shared_bytes = kernel.static_shared_bytes + dynamic_shared_bytes
        return h100.resident_blocks(threads, kernel.resources.registers, shared_bytes)

    def occupancyMaxPotentialBlockSize(self, function, dynamic_shared_bytes, limit, by_occupancy=True):
        def blocks(threads):
            return self.occupancyMaxActiveBlocksPerMultiprocessor(function, threads, dynamic_shared_bytes)

        sizes = [
            size for size in range(min(limit or 1024, self._kernels[function].most_threads), 0, -32) if blocks(size)
        ]
        threads = max(sizes, key=lambda size: size * blocks(size)) if by_occupancy else sizes[0]
        return blocks(threads) * h100.ATTRIBUTES["MultiProcessorCount"], threads

    def launchKernel(self, function, *arguments):
        kernel, grid, block = self._kernels[function], arguments[:3], arguments[3:6]
        shared_bytes, stream, pointers, _ = arguments[6:]
        if not (self._simulator.executes or self._simulator.logs):
            return
        if not h100.fits(grid, block) or math.prod(block) > kernel.most_threads:
            raise DeviceFault(f"invalid launch of {kernel.name}: a grid of {grid} with blocks of {block}")
        if shared_bytes > self._most_dynamic_shared_bytes(kernel):
            raise DeviceFault(f"invalid launch of {kernel.name}: too much shared memory")
        self._simulator.kernels.add(kernel)
        parameters = _parameters_of(kernel, pointers)
        launch = Launch(kernel, grid, block, shared_bytes, stream, self._runtime.getDevice())

        def run():
            launch.counts = kernel.run(grid, block, shared_bytes, parameters, self._simulator.schedule)

        self._runtime.queue(stream, launch, run)


def _parameters_of(kernel, pointers):
    layout = kernel.program.parameters
    if layout.size > h100.MOST_PARAMETER_BYTES:
        raise DeviceFault(f"invalid launch of {kernel.name}: {layout.size} bytes of parameters")
    packed = bytearray(layout.size)
    for i, span in enumerate(layout.spans):
        pointer = ctypes.c_void_p.from_address(pointers + 8 * i).value
        packed[span.start : span.stop] = ctypes.string_at(pointer, len(span))
    return bytes(packed)
