"""Each of the simulator's checks, with a kernel that breaks it and one that nearly does."""

import contextlib

import numpy as np
import pytest
from support.places import on_gpu
from support.simulator import DeviceFault, NotSimulated

HEAD = 'extern "C" __global__ void run(int* x, int n) { int t = threadIdx.x; '


@pytest.fixture
def run(device, simulator):
    """Runs a kernel's body on 64 integers that count up, and returns them."""

    def run(body, n, x=None, blocks=1, threads=64, **keywords):
        x = device.put(np.arange(64, dtype=np.int32)) if x is None else x
        device.xp.RawKernel(f"{HEAD}{body} }}", "run")((blocks,), (threads,), (x, np.int32(n)), **keywords)
        return x.get()

    return run


@pytest.fixture
def refused(simulator):
    def refused(call, message, error=DeviceFault):
        with pytest.raises(error, match=message):
            call()
        assert len(simulator.faults) == 1
        simulator.faults.clear()

    return refused


SHARED = "__shared__ int s[64]; "
WAIT = " __syncthreads(); "
#: A body, an `n` with which it is right, an `n` with which it is not, and the fault.
FAULTS = {
    "past the end": ("x[t + n] = 0;", 0, 1, "out of bounds: 4 bytes at offset 256 of global.*thread 63.*`st.global"),
    "before the start": ("x[t + n] = 0;", 0, -1, "out of bounds: 4 bytes at offset -4"),
    "null": ("*(n ? (int*)0 + n - 1 : x) = 0;", 0, 1, "out of bounds"),
    "atomic past the end": ("atomicAdd(x + n, 1);", 63, 64, "out of bounds"),
    "misaligned": ("*(int4*)(x + n) = make_int4(t, t, t, t);", 4, 2, "misaligned: 16 bytes"),
    "past shared": (f"{SHARED} s[t + n] = t; {WAIT} x[t] = s[63 - t];", 0, 1, "out of bounds.*shared"),
    "into other shared": (
        f"{SHARED} __shared__ int r[64]; s[t + n] = r[t + n] = t; {WAIT} x[t] = s[63 - t] + r[63 - t];",
        *(0, -1, "out of bounds.*shared"),
    ),
    "past local": ("int a[64]; for (int i = 0; i < 64; i++) a[i] = x[i]; x[t] = a[n];", 63, 64, "out of bounds.*local"),
    "unwritten shared": (f"{SHARED} if (t < n) s[t] = t; {WAIT} x[t] = s[63 - t];", 64, 63, "unwritten.*shared"),
    "unwritten local": ("int a[64]; for (int i = 0; i < n; i++) a[i] = i; x[t] = a[t];", 64, 63, "unwritten.*local"),
    "read after write": (f"{SHARED} s[t] = t; if (n) {WAIT} x[t] = s[t & 32 | (t + 1) % 32];", 1, 0, "missing barrier"),
    "write after read": (
        f"{SHARED} s[t] = t; {WAIT} x[t] = s[63 - t]; if (n) {WAIT} s[t] = -1; {WAIT} x[t] += s[0];",
        *(1, 0, "missing barrier"),
    ),
    "write after write": (f"{SHARED} s[0] = t * n; {WAIT} x[t] = s[0];", 0, 1, "missing barrier"),
    "read after atomic": (
        f"{SHARED} s[t] = 0; {WAIT} atomicAdd(s, t); if (n) {WAIT} x[t] = s[0];",
        *(1, 0, "missing barrier"),
    ),
    "a warp's barrier for two warps": (
        f"{SHARED} s[t] = 0; {WAIT} s[t] = t + 1; __syncwarp(); x[t] = s[t ^ n];",
        *(31, 32, "missing barrier"),
    ),
    "exit before a barrier": (f"if (t >= n) return; {WAIT} x[t] = 0;", 64, 63, "divergent barrier.*thread 63"),
    "two barriers": (
        'if (t < n) { x[t] = 1; asm volatile("bar.sync 0;"); } else { asm volatile("barrier.sync 0;"); x[t] = 2; }',
        *(64, 32, "divergent barrier"),
    ),
    "a lane stays away": (f"if (t < n) x[t] = __shfl_sync(~0u, t, 0); {WAIT}", 32, 31, "divergent warp"),
    "outside its mask": ("x[t] = __ballot_sync(n, t);", -1, 1, "not in its own mask"),
    "trap": ("if (t == n) __trap();", 64, 5, "trap, in thread 5 of block 0"),
}


@pytest.mark.parametrize(("body", "right", "wrong", "message"), FAULTS.values(), ids=FAULTS)
@pytest.mark.parametrize("order", ["forward", "backward", "shuffled"])
def test_a_fault_is_raised_by_its_launch(simulator, run, refused, body, right, wrong, message, order):
    with simulator.scheduled(order=order):
        run(body, right)
        refused(lambda: run(body, wrong), message)


def test_unwritten_global_memory_stays_so_when_it_is_copied(device, run, refused):
    x, copy = device.xp.empty(64, np.int32), device.xp.zeros(64, np.int32)
    run("x[t] = 1;", 0, x, threads=63)
    copy.data.copy_from_device(x.data, x.nbytes)
    assert run("x[t]++;", 0, copy, threads=63).view(np.uint32).tolist() == [2] * 63 + [0xA5A5A5A5]
    refused(lambda: run("x[t]++;", 0, copy), "unwritten memory: 4 bytes at offset 252 of global")


def test_freed_memory_and_the_hosts_are_refused(device, run, refused):
    cupy, host = device.xp, np.zeros(64, np.int32)

    def at(address):
        return cupy.ndarray(64, np.int32, cupy.cuda.MemoryPointer(cupy.cuda.UnownedMemory(address, 256, None, 0), 0))

    refused(lambda: run("x[t] = 0;", 0, at(cupy.zeros(64, np.int32).data.ptr)), "use after free")
    refused(lambda: run("x[t] = 0;", 0, at(host.ctypes.data)), "out of bounds")


def test_a_copy_is_checked_too(device, refused):
    x = device.xp.zeros(4, np.uint8)
    refused(lambda: x.data.memset(0, 5), "out of bounds")
    refused(lambda: x.data.copy_to_host(np.zeros(5, np.uint8).ctypes.data, 5), "out of bounds")


def test_dynamic_shared_memory_ends_where_the_launch_says(run, refused):
    body = f"extern __shared__ int s[]; s[t] = t; {WAIT} x[t] = s[63 - t];"
    assert run(body, 0, shared_mem=256).tolist() == list(range(63, -1, -1))
    refused(lambda: run(body, 0, shared_mem=255), "out of bounds.*shared")
    refused(lambda: run(body, 0, shared_mem=(48 << 10) + 1), "too much shared memory")


def test_a_launch_must_fit_the_gpu(run, refused):
    refused(lambda: run("", 0, threads=1025), "invalid launch")
    refused(lambda: run("", 0, blocks=2**31), "invalid launch")


def test_a_block_that_waits_for_a_later_one_hangs(simulator, run, refused):
    body = "if (blockIdx.x == n) x[0] = 1; else while (!*(volatile int*)x);"
    with simulator.scheduled(order="forward", resident_blocks=2, patience=100_000):
        run(body, 1, blocks=3)
        refused(lambda: run(body, 2, blocks=3), "endless loop")


@pytest.mark.parametrize(
    ("instruction", "message"),
    [
        ("sad.s32 %0, %0, %0, %0;", "the instruction sad"),
        ("add.sat.s32 %0, %0, %0;", r"the modifier \.sat"),
        ("mov.u32 %0, %%clock;", "the operand %clock"),
    ],
)
def test_what_is_not_known_fails_even_if_it_is_not_reached(run, refused, instruction, message):
    refused(lambda: run(f'if (n) asm volatile("{instruction}" : "+r"(x[t]));', 0), message, NotSimulated)


def test_the_order_of_threads_and_blocks_varies(device, simulator, run):
    def arrivals(**schedule):
        x = device.xp.zeros(257, np.int32)
        with simulator.scheduled(**schedule):
            return run("x[atomicAdd(x + 256, 1)] = blockIdx.x * 64 + t;", 0, x, blocks=4)[:256].tolist()

    everyone = list(range(256))
    assert arrivals(order="forward") == arrivals(order="backward")[::-1] == everyone
    assert arrivals(seed=1) == arrivals(seed=1) != arrivals(seed=2)
    assert sorted(arrivals(seed=1)) == everyone


def test_without_lockstep_a_race_within_a_warp_shows(simulator, run):
    body = "x[t + 1] = x[t];"
    assert run(body, 0, threads=32)[1:33].tolist() == list(range(32))
    with simulator.scheduled(order="forward", lockstep=False):
        assert run(body, 0, threads=32)[1:33].tolist() == [0] * 32


def test_a_fault_that_was_caught_still_fails_its_test(simulator, run):
    with pytest.raises(AssertionError, match="trap"), on_gpu(), contextlib.suppress(DeviceFault):
        run("__trap();", 0)
    simulator.faults.clear()


def test_a_kernel_of_ours_that_flushes_fails_its_test(device, simulator):
    kernel = device.xp.ElementwiseKernel("float32 x", "float32 y", "y = x + x", "fastmath_flushing")
    with pytest.raises(AssertionError, match=r"add\.ftz"), on_gpu():
        kernel(device.put(np.ones(3, np.float32)))
    simulator.kernels.clear()
