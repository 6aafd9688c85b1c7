"""What the simulator tells of launches, copies, allocations and waits."""

import numpy as np
import pytest
from support.simulator import DeviceFault, bytes_loaded, bytes_stored

SOURCE = """
extern "C" __global__ void gather(const float* x, float* y, int step) { y[threadIdx.x] = x[threadIdx.x * step]; }
extern "C" __global__ void wide(const float4* x, float4* y, int n) { y[threadIdx.x] = x[threadIdx.x]; }
extern "C" __global__ void divide(const float* x, float* y, int n) { if (threadIdx.x < 5) y[threadIdx.x / n] /= *x; }
extern "C" __global__ void stack(const float* x, float* y, int n) {
  float kept[100];
  for (int i = 0; i < 100; i++) kept[i] = x[i];
  *y = kept[n];
}
"""


@pytest.fixture
def launch(device, simulator):
    def launch(name, n):
        x, y = device.put((np.ones(1024, np.float32),) * 2)
        device.xp.RawKernel(SOURCE, name)((1,), (64,), (x, y, np.int32(n)))
        return simulator.launches[-1]

    return launch


def test_the_log_has_each_step_in_order(device, simulator):
    with device.xp.cuda.Device(1), device.xp.cuda.Stream() as stream:
        x = device.put(np.ones(1000, np.float32))
        (x + x).get()
    kinds = [type(entry).__name__ for entry in simulator.log]
    assert kinds == ["Allocation", "Copy", "Allocation", "Launch", "Copy", "Wait"]
    assert [(each.size, each.device) for each in simulator.allocations] == [(4000, 1)] * 2
    assert simulator.copies == [("to device", 4000, stream.ptr), ("to host", 4000, stream.ptr)]
    (launch,) = simulator.launches
    assert (launch.grid, launch.block, launch.stream, launch.device) == ((8, 1, 1), (128, 1, 1), stream.ptr, 1)
    assert (bytes_loaded(x), bytes_stored(x)) == (8000, 0)


def test_traffic(launch):
    assert [launch("gather", step).loads.coalescing for step in (1, 2, 8, 16, 0)] == [1, 1 / 2, 1 / 8, 1 / 8, 4]
    assert launch("gather", 8).stores == (256, {4: 256}, 8)
    assert launch("wide", 0).loads == launch("wide", 0).stores == (1024, {16: 1024}, 32)


def test_instructions_are_counted_for_each_thread(launch):
    straight, branching = launch("gather", 1), launch("divide", 1)
    assert straight.instructions == 64 * len(straight.kernel.program.kernel.body)
    assert (straight.integer_divisions, straight.float_divisions) == (0, 0)
    assert (branching.integer_divisions, branching.float_divisions, branching.opcodes["ret"]) == (5, 5, 64)


def test_resources_are_those_of_ptxas(device, launch):
    small, large = (launch(name, 1).kernel.resources for name in ("gather", "stack"))
    assert (small.stack_bytes, large.stack_bytes) == (0, 400)
    assert 4 < small.registers < large.registers < 256
    kernel = device.xp.RawKernel(SOURCE, "gather")
    assert (kernel.num_regs, kernel.max_threads_per_block) == (small.registers, 1024)
    resident = device.xp.cuda.driver.occupancyMaxActiveBlocksPerMultiprocessor
    assert [resident(kernel.kernel.ptr, 256, shared) for shared in (0, 40 << 10)] == [8, 5]
    assert device.xp.cuda.Device().attributes["MultiProcessorCount"] == 132


def test_skipping_logs_a_launch_of_any_size_and_runs_none(device, simulator):
    x = device.put(np.ones(4, np.float32))
    with simulator.skipping():
        x += x
        huge = device.xp.empty(2**28, np.float32)
        huge += huge
    assert [launch.threads for launch in simulator.launches] == [4, 2**28]
    simulator.log.clear()
    with simulator.timing_the_host():
        x += x + x
    assert not simulator.log
    assert x.get().tolist() == [1] * 4


def test_a_capture_refuses_a_wait(device, simulator):
    with device.xp.cuda.Stream() as stream:
        stream.begin_capture()
        with pytest.raises(DeviceFault, match="during a capture"):
            device.xp.cuda.runtime.streamSynchronize(stream.ptr)
        stream.end_capture()
    simulator.faults.clear()
