// The state of a launch, and the table of operations. An operation runs one instruction for some lanes of a warp.
#pragma once

#include <algorithm>
#include <bit>
#include <cstdint>
#include <map>
#include <string>
#include <utility>
#include <vector>

using u8 = uint8_t;
using u32 = uint32_t;
using u64 = uint64_t;
using i64 = int64_t;
using Lanes = u32;  // one bit for each

constexpr int WARP_SIZE = 32;
constexpr Lanes ALL_LANES = ~Lanes(0);
constexpr i64 NOWHERE = INT64_MAX;

struct Fault {
  std::string what;
  int lane = 0;
};

// A register has 64 bits whatever its type, and those above the type's are arbitrary.
struct Type {
  u64 bits, mask, sign;
  u64 extend(u64 x) const { return ((x & mask) ^ sign) - sign; }
  bool less(u64 x, u64 y) const { return sign ? i64(x) < i64(y) : x < y; }
};

struct Warp;
struct Instruction;
using Operation = void (*)(Warp&, const Instruction&, Lanes);

// A row of the table that assembly.py makes.
struct Instruction {
  Operation run;
  i64 guard, guard_value;  // it runs where this register, unless it is 0, has this value
  Type type, source;
  i64 rounding, immediate, count;
  i64 operands[9];  // registers, with the results first
};

// What one instruction did in a launch. The last two count only global memory.
struct Counts {
  u64 threads, bytes, sectors;
};

enum Order : i64 { FORWARD, BACKWARD, SHUFFLED };

// As `Launch` in engine.py.
struct Launch {
  const Instruction* code;
  Counts* counts;
  const u64* constants;  // the values of the last registers
  u8* parameters;
  const u8* shared_map;  // 1 for each byte of shared memory that belongs to a variable
  i64 entry, register_count, constant_count, parameter_bytes, shared_bytes, local_bytes;
  i64 grid[3], block[3];
  i64 order, seed, lockstep, resident_blocks, patience;
  // Threads may exit before a barrier, others may read the shared memory that they did not write, and the lanes of one
  // warp never race.
  i64 is_lenient;
  i64 faulty_instruction;
};

// The latest accesses of one kind to a byte of shared memory. Time 0 means never.
struct Touch {
  static constexpr int16_t SEVERAL = -1;
  u32 time;
  int16_t warp, lane;
};

struct SharedByte {
  Touch read, write, atomic;
};

struct Block {
  u64 number;
  std::vector<Warp> warps;
  std::vector<u8> shared;
  std::vector<SharedByte> history;
  u32 time, barrier_time;
};

struct Warp {
  const Launch* launch;
  Block* block;
  int number;
  u64 (*registers)[WARP_SIZE];
  std::vector<u8> local, local_written;
  u8 lane_order[WARP_SIZE];
  u32 sync_time;

  // A lane that has not exited is in one of the last four sets. Only the active ones are at `next`.
  Lanes launched, active, ready, at_warp_sync, at_barrier;
  i64 next, earliest_ready, resumes_at[WARP_SIZE];

  Lanes alive() const { return active | ready | at_warp_sync | at_barrier; }
  u64* operand(const Instruction& instruction, int i) const { return registers[instruction.operands[i]]; }
  Counts& counts(const Instruction& instruction) const { return launch->counts[&instruction - launch->code]; }
};

inline bool has(Lanes lanes, int lane) { return lanes >> lane & 1; }

template <class Body>
inline void for_lanes(Lanes lanes, Body body) {
  for (; lanes; lanes &= lanes - 1) body(std::countr_zero(lanes));
}

// For a body in which no lane depends on another, so that a whole warp can be vectorised.
template <class Body>
[[gnu::flatten]] inline void for_independent_lanes(Lanes lanes, Body body) {
  if (lanes != ALL_LANES) return for_lanes(lanes, body);
#pragma GCC ivdep
  for (int lane = 0; lane < WARP_SIZE; lane++) body(lane);
}

inline std::map<std::string, Operation> operations;

// The head of an operation's lambda.
#define OPERATION [](Warp & warp, const Instruction& instruction, Lanes lanes)
