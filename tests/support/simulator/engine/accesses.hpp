// Loads, stores and atomics. Each takes effect at once, so a fence has nothing to do.
//
// The address is the first operand plus the immediate. A source type of 32 bits marks an offset in shared memory.
#pragma once

#include "floats.hpp"
#include "memory.hpp"

constexpr u64 SECTOR_BYTES = 32;

// Calls `body(lane, address)` in the launch's order of threads, and counts the traffic to global memory.
template <class Body>
void for_addresses(Warp& warp, const Instruction& instruction, Lanes lanes, u64 size, Body body) {
  u64 *bases = warp.operand(instruction, 0), sectors[WARP_SIZE], count = 0;
  for (int lane : warp.lane_order) {
    if (!has(lanes, lane)) continue;
    u64 address = bases[lane] + instruction.immediate;
    if (instruction.source.bits == 32) address = start_of(SHARED) + u32(address);
    if (region_of(address) >= FIRST_ALLOCATION) sectors[count++] = address / SECTOR_BYTES;
    body(lane, address);
  }
  Counts& counts = warp.counts(instruction);
  counts.bytes += count * size;
  std::sort(sectors, sectors + count);
  counts.sectors += std::unique(sectors, sectors + count) - sectors;
}

inline u64 read_bytes(const u8* bytes, u64 size) {
  switch (size) {
    case 1: return *bytes;
    case 2: return *reinterpret_cast<const uint16_t*>(bytes);
    case 4: return *reinterpret_cast<const u32*>(bytes);
    default: return *reinterpret_cast<const u64*>(bytes);
  }
}

template <Access access>
void load(Warp& warp, const Instruction& instruction, Lanes lanes) {
  u64 each = instruction.type.bits / 8, size = each * instruction.count;
  for_addresses(warp, instruction, lanes, size, [&](int lane, u64 address) {
    const u8* bytes = locate(warp, lane, address, size, access);
    for (int i = 0; i < instruction.count; i++)
      warp.operand(instruction, 1 + i)[lane] = instruction.type.extend(read_bytes(bytes + i * each, each));
  });
}

// All lanes get the same from a kernel's parameter, so one reads it.
inline void load_parameter(Warp& warp, const Instruction& instruction, Lanes lanes) {
  u64 each = instruction.type.bits / 8, address = warp.operand(instruction, 0)[0] + instruction.immediate;
  const u8* bytes = locate(warp, std::countr_zero(lanes), address, each * instruction.count, READ);
  for (int i = 0; i < instruction.count; i++) {
    u64 *result = warp.operand(instruction, 1 + i), value = instruction.type.extend(read_bytes(bytes + i * each, each));
    for_independent_lanes(lanes, [=](int lane) { result[lane] = value; });
  }
}

template <Access access>
void store(Warp& warp, const Instruction& instruction, Lanes lanes) {
  u64 each = instruction.type.bits / 8, size = each * instruction.count;
  for_addresses(warp, instruction, lanes, size, [&](int lane, u64 address) {
    u8 stored[72];
    for (int i = 0; i < instruction.count; i++)
      std::memcpy(stored + i * each, &warp.operand(instruction, 1 + i)[lane], sizeof(u64));
    std::memcpy(locate(warp, lane, address, size, access, stored), stored, size);
  });
}

// An argument or a result of a call, from one place in local memory to another.
inline void pass(Warp& warp, const Instruction& instruction, Lanes lanes) {
  u64 to = offset_of(warp.operand(instruction, 0)[0]), from = offset_of(warp.operand(instruction, 1)[0]);
  for_lanes(lanes, [&](int lane) {
    u64 frame = lane * warp.launch->local_bytes;
    std::memcpy(&warp.local[frame + to], &warp.local[frame + from], instruction.count);
    std::memset(&warp.local_written[frame + to], 1, instruction.count);
  });
}

using Update = u64 (*)(Type type, u64 old, u64 b, u64 c, bool is_shared);

[[gnu::noinline]] inline void update(Warp& warp, const Instruction& instruction, Lanes lanes, Update updated) {
  Type type = instruction.type;
  u64 size = type.bits / 8;
  for_addresses(warp, instruction, lanes, size, [&](int lane, u64 address) {
    u8* bytes = locate(warp, lane, address, size, ATOMIC_UPDATE);
    u64 old = type.extend(read_bytes(bytes, size)), b = type.extend(warp.operand(instruction, 2)[lane]);
    u64 value = updated(type, old, b, warp.operand(instruction, 3)[lane], region_of(address) == SHARED);
    std::memcpy(bytes, &value, size);
    warp.operand(instruction, 1)[lane] = old;
  });
}

template <class Format>
u64 sum_of(u64 a, u64 b) {
  return Format::write(Format::read(a) + Format::read(b));
}

inline u64 flushed(u64 x) { return x & 0x7f800000 ? x : x & 0x80000000; }

#define ATOMIC(name, expression)                                                                     \
  operations["atom." name] = OPERATION {                                                             \
    auto updated = [](Type type, u64 old, u64 b, u64 c, bool is_shared) -> u64 { return expression; }; \
    update(warp, instruction, lanes, updated);                                                       \
  }

inline void define_accesses() {
  operations["ld"] = load<READ>;
  operations["ld.volatile"] = load<ATOMIC_READ>;
  operations["ld.argument"] = load<READ_UNCHECKED>;
  operations["ld.parameter"] = load_parameter;
  operations["st"] = store<WRITE>;
  operations["st.volatile"] = store<ATOMIC_WRITE>;
  operations["pass"] = pass;

  ATOMIC("add", old + b);
  ATOMIC("and", old & b);
  ATOMIC("or", old | b);
  ATOMIC("xor", old ^ b);
  ATOMIC("min", type.less(old, b) ? old : b);
  ATOMIC("max", type.less(old, b) ? b : old);
  ATOMIC("inc", old >= b ? 0 : old + 1);
  ATOMIC("dec", old == 0 || old > b ? b : old - 1);
  ATOMIC("exch", b);
  ATOMIC("cas", old == b ? c : old);
  ATOMIC("add.f16", sum_of<Float16>(old, b));
  ATOMIC("add.bf16", sum_of<BFloat16>(old, b));
  // In global memory, this one always flushes subnormals.
  ATOMIC("add.f32", is_shared ? sum_of<Float32>(old, b) : flushed(sum_of<Float32>(flushed(old), flushed(b))));
  ATOMIC("add.f64", sum_of<Float64>(old, b));
}
