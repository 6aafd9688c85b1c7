// The address spaces, and the checks on each access.
//
// An address is a region's number above an offset. No number is used twice, so a pointer that strays or outlives its
// allocation never lands in another.
#pragma once

#include <cstring>

#include "machine.hpp"

constexpr int REGION_SHIFT = 36;
// Offsets start in the middle of a region, and are aligned no better than CUDA promises.
constexpr u64 FIRST_OFFSET = (u64(1) << (REGION_SHIFT - 1)) + 256;
// Allocations lie above all of the host's addresses.
enum Region : u64 { SHARED = 1, LOCAL, PARAMETERS, FIRST_ALLOCATION = 1 << 20 };
enum Access { READ, WRITE, ATOMIC_READ, ATOMIC_WRITE, ATOMIC_UPDATE, READ_UNCHECKED };

struct Allocation {
  u8 *bytes, *written;
  u64 size, loaded, stored;
};

inline std::vector<Allocation> allocations;

inline u64 region_of(u64 address) { return address >> REGION_SHIFT; }
inline u64 start_of(u64 region) { return (region << REGION_SHIFT) + (region < FIRST_ALLOCATION ? 0 : FIRST_OFFSET); }
inline u64 offset_of(u64 address) { return address - start_of(region_of(address)); }
inline bool writes(Access access) { return access == WRITE || access == ATOMIC_WRITE || access == ATOMIC_UPDATE; }
inline bool reads(Access access) { return access == READ || access == ATOMIC_READ || access == ATOMIC_UPDATE; }

[[noreturn, gnu::noinline]] inline void refuse(const char* what, u64 address, u64 size, int lane) {
  const char* spaces[] = {"global", "shared", "local", "parameter"};
  throw Fault{std::string(what) + ": " + std::to_string(size) + " bytes at offset " +
                  std::to_string(i64(offset_of(address))) + " of " +
                  spaces[region_of(address) <= PARAMETERS ? region_of(address) : 0] + " memory",
              lane};
}

inline void check_bounds(u64 address, u64 size, u64 limit, int lane) {
  if (offset_of(address) > limit || size > limit - offset_of(address)) refuse("out of bounds", address, size, lane);
}

inline Allocation& allocation_at(u64 address, u64 size, int lane = 0) {
  u64 index = region_of(address) - FIRST_ALLOCATION;
  if (index >= allocations.size()) refuse("out of bounds", address, size, lane);
  if (!allocations[index].bytes) refuse("use after free", address, size, lane);
  check_bounds(address, size, allocations[index].size, lane);
  return allocations[index];
}

inline void track_writes(u8* written, u64 address, u64 size, Access access, int lane) {
  u8 all = 1;
  for (u64 i = 0; i < size; i++) all &= written[i];
  if (all) return;
  if (reads(access)) refuse("read of unwritten memory", address, size, lane);
  if (writes(access)) std::memset(written, 1, size);
}

// Whether another thread touched the byte, with no barrier since that this thread shared.
inline bool races_with(const Touch& touch, const Warp& warp, int lane) {
  if (touch.time < warp.block->barrier_time) return false;
  if (touch.warp != warp.number) return true;
  return !warp.launch->is_lenient && touch.lane != lane && touch.time >= warp.sync_time;
}

inline void record(Touch& touch, const Warp& warp, int lane) {
  bool shares = races_with(touch, warp, lane);
  touch.warp = shares && touch.warp != warp.number ? Touch::SEVERAL : warp.number;
  touch.lane = shares ? Touch::SEVERAL : lane;
  touch.time = warp.block->time;
}

// `stored` is what a plain write brings. Threads may race to write the same value.
inline u8* shared_bytes(Warp& warp, int lane, u64 address, u64 size, Access access, const u8* stored) {
  check_bounds(address, size, warp.launch->shared_bytes, lane);
  u64 offset = offset_of(address);
  u8* bytes = &warp.block->shared[offset];
  bool is_atomic = access != READ && access != WRITE;
  for (u64 i = 0; i < size; i++) {
    SharedByte& past = warp.block->history[offset + i];
    if (!warp.launch->shared_map[offset + i]) refuse("out of bounds", address, size, lane);
    if (reads(access) && !past.write.time && !past.atomic.time && !warp.launch->is_lenient)
      refuse("read of unwritten memory", address, size, lane);
    bool repeats = access == WRITE && stored[i] == bytes[i];
    if ((!repeats && races_with(past.write, warp, lane)) || (writes(access) && races_with(past.read, warp, lane)) ||
        (!is_atomic && races_with(past.atomic, warp, lane)))
      refuse("missing barrier", address, size, lane);
    if (access != ATOMIC_READ) record(is_atomic ? past.atomic : access == READ ? past.read : past.write, warp, lane);
  }
  return bytes;
}

// Where the host keeps the bytes that a thread accesses.
inline u8* locate(Warp& warp, int lane, u64 address, u64 size, Access access, const u8* stored = nullptr) {
  if (address & (size - 1)) refuse("misaligned", address, size, lane);
  u64 offset = offset_of(address);
  switch (region_of(address)) {
    case SHARED:
      return shared_bytes(warp, lane, address, size, access, stored);
    case LOCAL:
      check_bounds(address, size, warp.launch->local_bytes, lane);
      offset += lane * warp.launch->local_bytes;
      track_writes(&warp.local_written[offset], address, size, access, lane);
      return &warp.local[offset];
    case PARAMETERS:
      check_bounds(address, size, writes(access) ? 0 : warp.launch->parameter_bytes, lane);
      return warp.launch->parameters + offset;
    default:
      Allocation& allocation = allocation_at(address, size, lane);
      track_writes(allocation.written + offset, address, size, access, lane);
      (writes(access) ? allocation.stored : allocation.loaded) += size;
      return allocation.bytes + offset;
  }
}
