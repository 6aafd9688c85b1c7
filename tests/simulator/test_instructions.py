"""Instructions that CuPy's own kernels seldom use, against what PTX says of them."""

import operator
from fractions import Fraction

import numpy as np
import pytest
from support import HALVES, assert_same_bits, edge_values, every_half, name_of, random_bits

LANES = np.arange(64) % 32
VALUES = np.random.default_rng(0).integers(-4, 5, 64).astype(np.int32)


@pytest.fixture(autouse=True)
def _only_simulated(simulator):
    """Nothing here is about fastmath."""


def by_warp(function, x=VALUES):
    return np.concatenate([np.broadcast_to(function(warp), 32) for warp in x.reshape(2, 32)])


def mask_of(truths):
    return np.packbits(truths, bitorder="little").view(np.int32)[0]


def from_lanes(lanes):
    return VALUES[np.arange(64) - LANES + lanes]


WARP_OPERATIONS = {
    "__shfl_sync(~0u, v, 37)": from_lanes(5),
    "__shfl_sync(~0u, v, 3, 8)": from_lanes(LANES // 8 * 8 + 3),
    "__shfl_up_sync(~0u, v, 3, 16)": from_lanes(np.where(LANES % 16 < 3, LANES, LANES - 3)),
    "__shfl_down_sync(~0u, v, 5)": from_lanes(np.where(LANES > 26, LANES, LANES + 5)),
    "__shfl_xor_sync(~0u, v, 6)": from_lanes(LANES ^ 6),
    "__ballot_sync(~0u, v > 0)": by_warp(lambda v: mask_of(v > 0)),
    "__all_sync(~0u, t != 40)": np.arange(64) < 32,
    "__any_sync(~0u, t == 40)": np.arange(64) >= 32,
    "__uni_sync(~0u, t > 40)": np.arange(64) < 32,
    "__match_any_sync(~0u, v)": by_warp(lambda v: [mask_of(v == each) for each in v]),
    "__match_all_sync(~0u, t > 40, &same) + 2 * same": np.arange(64) < 32,
    "__reduce_add_sync(~0u, v)": by_warp(np.sum),
    "__reduce_min_sync(~0u, v)": by_warp(np.min),
    "__reduce_max_sync(~0u, unsigned(v))": by_warp(lambda v: v.view(np.uint32).max().view(np.int32)),
    "__reduce_xor_sync(~0u, unsigned(v))": by_warp(np.bitwise_xor.reduce),
    "__reduce_add_sync(t & 1 ? 0xaaaaaaaa : 0x55555555, v)": by_warp(lambda v: [v[::2].sum(), v[1::2].sum()] * 16),
    "__syncthreads_count(v > 0)": np.full(64, (VALUES > 0).sum()),
    "__syncthreads_and(t != 3) + 2 * __syncthreads_or(t == 3)": np.full(64, 2),
}


def run_on_64_threads(device, body, rows):
    source = f'extern "C" __global__ void run(int* x, int* y) {{ int t = threadIdx.x, v = x[t], same; {body} }}'
    y = device.xp.zeros((rows, 64), np.int32)
    device.xp.RawKernel(source, "run")((1,), (64,), (device.put(VALUES), y))
    return y.get()


@pytest.mark.parametrize("lockstep", [True, False])
def test_warp_operations_after_the_lanes_have_parted(device, simulator, lockstep):
    body = "for (int i = 0; i < v; i++) atomicAdd(x + t, 0);"
    body += "".join(f"y[{64 * i} + t] = {call};" for i, call in enumerate(WARP_OPERATIONS))
    with simulator.scheduled(lockstep=lockstep):
        results = run_on_64_threads(device, body, len(WARP_OPERATIONS))
    for (call, expected), result in zip(WARP_OPERATIONS.items(), results, strict=True):
        assert result.tolist() == expected.tolist(), call


def test_lanes_that_left_are_neither_active_nor_awaited(device):
    body = "if (v <= 0) return; y[t] = __activemask(); y[64 + t] = __ballot_sync(~0u, 1);"
    assert (run_on_64_threads(device, body, 2) == by_warp(lambda v: mask_of(v > 0)) * (VALUES > 0)).all()


def test_atomics(device):
    calls = ["Add(y, v)", "Min(y + 1, v)", "Max(y + 2, v)", "Or(y + 3, v & 6)", "Xor(y + 4, v)"]
    calls += ["Inc((unsigned*)y + 5, 9)", "Dec((unsigned*)y + 6, 9)", "Exch(y + 7, 8)", "Add((float*)y + 8, 1e-40f)"]
    body = "".join(f"atomic{call}; __threadfence();" for call in calls) + "if (!atomicCAS(y + 9, 0, 1)) y[10]++;"
    expected = [VALUES.sum(), -4, 4, 6, np.bitwise_xor.reduce(VALUES), 64 % 10, -64 % 10, 8, 0, 1, 1]
    assert run_on_64_threads(device, body, 1)[0, :11].tolist() == expected


def test_calls_return_to_each_lanes_own_caller(device):
    source = """
    struct Pair { int a; double b; };
    __device__ __noinline__ Pair inner(int v) { return {v + 1, v * 0.5}; }
    __device__ __noinline__ int outer(Pair p) { return p.a > 0 ? inner(p.a).a : int(4 * inner(p.b).b); }
    """
    kernel = device.xp.ElementwiseKernel(
        "int32 v", "int32 y", "y = i % 3 ? outer({v, 3}) : -inner(v).a", preamble=source
    )
    expected = np.where(np.arange(64) % 3, np.where(VALUES > 0, VALUES + 1, 6), -VALUES - 1)
    assert kernel(device.put(VALUES)).get().tolist() == expected.tolist()


def executed(device, instruction, dtype, *inputs):
    """The results of one instruction, whose operands are all given as bits."""
    kinds = {2: "h", 4: "r", 8: "l"}
    declared = ", ".join(f"uint{8 * x.itemsize} x{i}" for i, x in enumerate(inputs))
    operands = ", ".join(f"%{i}" for i in range(len(inputs) + 1))
    bound = ", ".join(f'"{kinds[x.itemsize]}"(x{i})' for i, x in enumerate(inputs))
    size = np.dtype(dtype).itemsize
    body = f'asm("{instruction} {operands};" : "={kinds[size]}"(y) : {bound})'
    kernel = device.xp.ElementwiseKernel(declared, f"uint{8 * size} y", body)
    return kernel(*(device.put(x.view(f"u{x.itemsize}")) for x in inputs)).get().view(dtype)


@pytest.mark.parametrize("dtype", HALVES, ids=name_of)
@np.errstate(all="ignore")
def test_halves(device, dtype):
    name, x = "f16" if dtype == np.float16 else "bf16", every_half(dtype)
    y, wide = np.random.default_rng(0).permutation(x), x.astype(np.float32)
    assert_same_bits(executed(device, f"cvt.f32.{name}", np.float32, x), wide)
    ties = wide[:-1] / 2 + wide[1:] / 2
    near = np.concatenate([ties, np.nextafter(ties, 0), np.nextafter(ties, np.inf), edge_values(wide.dtype)])
    assert_same_bits(executed(device, f"cvt.rn.{name}.f32", dtype, near), near.astype(dtype))
    assert_same_bits(executed(device, f"add.rn.{name}", dtype, x, y), x + y)
    assert_same_bits(executed(device, f"mul.rn.{name}x2", np.uint32, x.view("u4"), y.view("u4")).view(dtype), x * y)


@pytest.mark.parametrize(
    ("name", "function"), [("add", operator.add), ("mul", operator.mul), ("div", operator.truediv)]
)
def test_directed_rounding_encloses_the_exact_value(device, name, function):
    x, y = np.random.default_rng(0).normal(size=(2, 200)).astype(np.float32)
    down, up, inwards = (executed(device, f"{name}.{mode}.f32", np.float32, x, y) for mode in ("rm", "rp", "rz"))
    for a, b, low, high in zip(*(map(Fraction, each.tolist()) for each in (x, y, down, up)), strict=True):
        assert low < function(a, b) < high or low == function(a, b) == high
    assert (up <= np.nextafter(down, np.inf)).all()
    assert_same_bits(inwards, np.where(up > 0, down, up))


def test_flushing_and_saturating(device):
    x = np.array([1e-40, -1e-40, 2e-38, 1, 3e9, -3e9, -2.5, np.nan], np.float32)
    halves = np.full_like(x, 0.5)
    assert_same_bits(executed(device, "mul.rn.f32", np.float32, x, halves), x * halves)
    assert_same_bits(executed(device, "mul.rn.ftz.f32", np.float32, x, halves), np.where(abs(x) < 1, x * 0, x * halves))
    assert executed(device, "cvt.rmi.s32.f32", np.int32, x).tolist() == [0, -1, 0, 1, 2**31 - 1, -(2**31), -3, 0]
    assert executed(device, "cvt.rpi.ftz.u32.f32", np.uint32, x).tolist() == [0, 0, 1, 1, 3e9, 0, 0, 0]


def signed(x):
    return x - (x >> 31 << 32)


def byte_of(x, selector):
    byte = x >> 8 * (selector & 7) & 255
    return 255 * (byte >> 7) if selector & 8 else byte


BIT_OPERATIONS = {
    "mul.hi.s32": lambda a, b: signed(a) * signed(b) >> 32,
    "mad.hi.u32": lambda a, b, c: (a * b >> 32) + c,
    "shr.s32": lambda a, b: signed(a) >> min(b, 32),
    "shl.b32": lambda a, b: a << min(b, 32),
    "shf.l.wrap.b32": lambda a, b, c: (b << 32 | a) << c % 32 >> 32,
    "shf.r.clamp.b32": lambda a, b, c: (b << 32 | a) >> min(c, 32),
    "bfe.u32": lambda a, b, c: (a >> b % 256) % 2 ** (c % 256),
    "brev.b32": lambda a: int(f"{a:032b}"[::-1], 2),
    "clz.b32": lambda a: 32 - a.bit_length(),
    "bfind.u32": lambda a: a.bit_length() - 1,
    "prmt.b32": lambda a, b, c: sum(byte_of(b << 32 | a, c >> 4 * i) << 8 * i for i in range(4)),
    "dp4a.u32.u32": lambda a, b, c: c + sum(byte_of(a, i) * byte_of(b, i) for i in range(4)),
}


@pytest.mark.parametrize(("instruction", "function"), BIT_OPERATIONS.items(), ids=BIT_OPERATIONS)
def test_bits(device, instruction, function):
    inputs = [random_bits(np.dtype(np.uint32), 2000, seed) for seed in range(function.__code__.co_argcount)]
    expected = [function(*each) % 2**32 for each in zip(*(x.tolist() for x in inputs), strict=True)]
    assert executed(device, instruction, np.uint32, *inputs).tolist() == expected


def test_carries(device):
    body = "unsigned __int128 x = (unsigned __int128)a << 64 | b; y = (x * x + x - b * (unsigned __int128)a) >> 64"
    a, b = np.random.default_rng(0).integers(0, 2**64, (2, 500), np.uint64)
    kernel = device.xp.ElementwiseKernel("uint64 a, uint64 b", "uint64 y", body, options=("--device-int128",))
    wholes = [(high << 64 | low, high * low) for high, low in zip(a.tolist(), b.tolist(), strict=True)]
    expected = [(x * x + x - product >> 64) % 2**64 for x, product in wholes]
    assert kernel(device.put(a), device.put(b)).get().tolist() == expected
