// Branches, calls and the block's barrier. When lanes part, those at the earliest instruction run until they catch up.
#pragma once

#include "machine.hpp"

// Moves active lanes to one of the warp's other sets.
inline void suspend(Warp& warp, Lanes lanes, Lanes& set, i64 resumes_at) {
  for_lanes(lanes, [&](int lane) { warp.resumes_at[lane] = resumes_at; });
  warp.active &= ~lanes;
  set |= lanes;
}

inline Lanes lanes_at(const Warp& warp, Lanes among, i64 position) {
  Lanes found = 0;
  for_lanes(among, [&](int lane) { found |= Lanes(warp.resumes_at[lane] == position) << lane; });
  return found;
}

inline i64 earliest(const Warp& warp, Lanes among) {
  i64 position = NOWHERE;
  for_lanes(among, [&](int lane) { position = std::min(position, warp.resumes_at[lane]); });
  return position;
}

// Chooses the lanes to run next, if any can.
inline bool regroup(Warp& warp) {
  suspend(warp, warp.active, warp.ready, warp.next);
  if (!warp.ready) return false;
  if (warp.launch->lockstep) {
    warp.next = earliest(warp, warp.ready);
    warp.active = lanes_at(warp, warp.ready, warp.next);
  } else {
    int lane = *std::ranges::find_if(warp.lane_order, [&](int lane) { return has(warp.ready, lane); });
    warp.next = warp.resumes_at[lane];
    warp.active = Lanes(1) << lane;
  }
  warp.ready &= ~warp.active;
  warp.earliest_ready = warp.launch->lockstep ? earliest(warp, warp.ready) : NOWHERE;
  return true;
}

inline void jump(Warp& warp, Lanes lanes, i64 target) {
  if (lanes == warp.active) {
    warp.next = target;
  } else {
    suspend(warp, lanes, warp.ready, target);
    warp.earliest_ready = std::min(warp.earliest_ready, target);
  }
}

// For a block in which no thread can run. Lets them all past the barrier, which they must all have reached.
inline void release_barrier(Block& block) {
  i64 position = NOWHERE;
  for (Warp& warp : block.warps) position = std::min(position, earliest(warp, warp.at_barrier));
  u64 threads = 0, votes = 0;
  for (Warp& warp : block.warps) {
    if (warp.at_warp_sync) {
      warp.next = warp.resumes_at[std::countr_zero(warp.at_warp_sync)] + 1;
      throw Fault{"divergent warp: a lane in the mask never arrives", warp.number * WARP_SIZE};
    }
  }
  const Instruction& barrier = block.warps[0].launch->code[position - 1];
  for (Warp& warp : block.warps) {
    Lanes expected = warp.launch->is_lenient ? warp.alive() : warp.launched;
    if (Lanes absent = expected & ~lanes_at(warp, warp.at_barrier, position)) {
      warp.next = position;
      throw Fault{"divergent barrier: this thread never arrives", warp.number * WARP_SIZE + std::countr_zero(absent)};
    }
    for_lanes(expected, [&](int lane) { threads++, votes += warp.operand(barrier, 1)[lane] & 1; });
  }
  const u64 results[] = {votes, votes == threads, votes != 0};
  for (Warp& warp : block.warps) {
    std::fill_n(warp.operand(barrier, 0), WARP_SIZE, results[barrier.immediate]);
    warp.ready = std::exchange(warp.at_barrier, 0);
  }
  block.barrier_time = ++block.time;
}

inline void define_control() {
  operations["nothing"] = OPERATION{};
  operations["trap"] = OPERATION { throw Fault{"trap", std::countr_zero(lanes)}; };
  operations["bra"] = OPERATION { jump(warp, lanes, instruction.immediate); };
  operations["bar"] = OPERATION { suspend(warp, lanes, warp.at_barrier, warp.next); };
  // Nothing is recursive, so each function has one register for where it returns to.
  operations["call"] = OPERATION {
    for_lanes(lanes, [&](int lane) { warp.operand(instruction, 0)[lane] = warp.next; });
    jump(warp, lanes, instruction.immediate);
  };
  operations["ret"] = OPERATION {
    u64* callers = warp.operand(instruction, 0);
    for_lanes(lanes, [&](int lane) { suspend(warp, Lanes(1) << lane, warp.ready, callers[lane]); });
    warp.earliest_ready = 0;
  };
  operations["exit"] = OPERATION {
    warp.active &= ~lanes;
    // Those who waited for these lanes need not any longer.
    warp.ready |= std::exchange(warp.at_warp_sync, 0);
    warp.earliest_ready = 0;
  };
}
