"""The limits of an NVIDIA H100 SXM."""

import math

#: By the names of `cudaDeviceAttr`. All others are 0.
ATTRIBUTES = {
    "MultiProcessorCount": 132,
    "WarpSize": 32,
    "MaxThreadsPerBlock": 1024,
    "MaxThreadsPerMultiProcessor": 2048,
    "MaxBlocksPerMultiprocessor": 32,
    "MaxBlockDimX": 1024,
    "MaxBlockDimY": 1024,
    "MaxBlockDimZ": 64,
    "MaxGridDimX": 2**31 - 1,
    "MaxGridDimY": 65535,
    "MaxGridDimZ": 65535,
    "MaxRegistersPerBlock": 65536,
    "MaxRegistersPerMultiprocessor": 65536,
    "MaxSharedMemoryPerBlock": 48 << 10,
    "MaxSharedMemoryPerBlockOptin": 227 << 10,
    "MaxSharedMemoryPerMultiprocessor": 228 << 10,
    "ReservedSharedMemoryPerBlock": 1 << 10,
    "TotalConstantMemory": 64 << 10,
    "L2CacheSize": 50 << 20,
    "UnifiedAddressing": 1,
}
COMPUTE_CAPABILITY = (9, 0)
MOST_PARAMETER_BYTES = 32764


def fits(grid, block):
    return math.prod(block) <= ATTRIBUTES["MaxThreadsPerBlock"] and all(
        0 < length <= ATTRIBUTES[f"Max{kind}Dim{axis}"]
        for kind, shape in (("Grid", grid), ("Block", block))
        for axis, length in zip("XYZ", shape, strict=True)
    )


def resident_blocks(threads, registers, shared_bytes):
    """On one multiprocessor. Each of its four quarters gives a warp its registers in lots of 256."""
    warps, registers_of_warp = -(-threads // 32), -(-registers // 8) * 256
    return min(
        ATTRIBUTES["MaxBlocksPerMultiprocessor"],
        ATTRIBUTES["MaxThreadsPerMultiProcessor"] // 32 // warps,
        ATTRIBUTES["MaxRegistersPerMultiprocessor"] // 4 // registers_of_warp * 4 // warps,
        ATTRIBUTES["MaxSharedMemoryPerMultiprocessor"] // (shared_bytes + ATTRIBUTES["ReservedSharedMemoryPerBlock"]),
    )
