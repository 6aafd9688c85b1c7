// Runs a launch: a few blocks at a time, whose warps take turns.
#pragma once

#include <memory>
#include <numeric>
#include <random>

#include "control.hpp"

// The first registers, as SPECIAL_REGISTERS in assembly.py.
enum : int { ZERO, DISCARD, THREAD, BLOCK_SHAPE = 5, BLOCK = 8, GRID_SHAPE = 11, LANE = 14, WARP };

class Scheduler {
 public:
  explicit Scheduler(Launch& launch)
      : launch(launch), random(launch.seed), threads(volume(launch.block)), block_count(volume(launch.grid)),
        blocks(std::min<u64>(launch.resident_blocks, block_count)) {
    u64 warp_count = (threads + WARP_SIZE - 1) / WARP_SIZE, each = launch.register_count * WARP_SIZE;
    // It only grows, since a fresh one would cost a small launch more in page faults than in work.
    static std::vector<u64> register_file;
    register_file.resize(std::max<u64>(register_file.size(), blocks.size() * warp_count * each));
    u64* registers = register_file.data();
    for (Block& block : blocks) {
      block.shared.resize(launch.shared_bytes);
      block.warps.resize(warp_count);
      for (u64 i = 0; i < warp_count; i++, registers += each) furnish(block, i, registers);
    }
    warp_order.resize(warp_count);
    arrange(warp_order);
    block_order.resize(block_count);
    arrange(block_order);
  }

  void run() {
    u64 started = 0, running = blocks.size();
    for (Block& block : blocks) start(block, block_order[started++]);
    while (running) {
      for (Block& block : blocks) {
        if (!is_alive(block)) continue;
        take_turns(block);
        if (is_alive(block)) continue;
        steps_since_progress = 0;
        if (started < block_count) start(block, block_order[started++]);
        else running--;
      }
    }
  }

 private:
  static constexpr u64 LONGEST_TURN = 1024;
  Launch& launch;
  std::minstd_rand random;
  u64 threads, block_count;
  i64 steps_since_progress = 0;
  std::vector<Block> blocks;
  std::vector<u32> warp_order, block_order;

  static u64 volume(const i64* shape) { return shape[0] * shape[1] * shape[2]; }
  static bool is_alive(const Block& block) { return std::ranges::any_of(block.warps, &Warp::alive); }

  static void set_index(Warp& warp, int first_register, int lane, u64 number, const i64* shape) {
    for (int axis = 0; axis < 3; number /= shape[axis++])
      warp.registers[first_register + axis][lane] = number % shape[axis];
  }

  template <class Numbers>
  void arrange(Numbers& numbers) {
    std::iota(std::begin(numbers), std::end(numbers), 0);
    if (launch.order == BACKWARD) std::ranges::reverse(numbers);
    if (launch.order == SHUFFLED) std::ranges::shuffle(numbers, random);
  }

  // Sets what is the same for every block.
  void furnish(Block& block, int number, u64* registers) {
    Warp& warp = block.warps[number];
    warp.launch = &launch, warp.block = &block, warp.number = number;
    warp.registers = reinterpret_cast<u64(*)[WARP_SIZE]>(registers);
    warp.launched = ALL_LANES >> (WARP_SIZE - std::min<u64>(WARP_SIZE, threads - number * WARP_SIZE));
    warp.local.resize(launch.local_bytes * WARP_SIZE);
    arrange(warp.lane_order);
    auto fill = [&](i64 index, u64 value) { std::fill_n(warp.registers[index], WARP_SIZE, value); };
    fill(ZERO, 0);
    fill(WARP, number);
    for (int axis = 0; axis < 3; axis++) {
      fill(BLOCK_SHAPE + axis, launch.block[axis]);
      fill(GRID_SHAPE + axis, launch.grid[axis]);
    }
    for (i64 i = 0; i < launch.constant_count; i++) fill(launch.register_count - 1 - i, launch.constants[i]);
    for (int lane = 0; lane < WARP_SIZE; lane++) {
      warp.registers[LANE][lane] = lane;
      set_index(warp, THREAD, lane, number * WARP_SIZE + lane, launch.block);
    }
  }

  void start(Block& block, u64 number) {
    block.number = number;
    block.time = block.barrier_time = 1;
    block.history.assign(launch.shared_bytes, {});
    for (Warp& warp : block.warps) {
      set_index(warp, BLOCK, 0, number, launch.grid);
      for (int i = BLOCK; i < BLOCK + 3; i++) std::fill_n(warp.registers[i] + 1, WARP_SIZE - 1, warp.registers[i][0]);
      warp.local_written.assign(warp.local.size(), 0);
      warp.active = warp.launched;
      warp.next = launch.entry;
      warp.earliest_ready = launch.lockstep ? NOWHERE : 0;
      warp.sync_time = 0;
    }
  }

  [[noreturn]] void fail(const Warp& warp, int lane, const std::string& what) {
    launch.faulty_instruction = warp.next - 1;
    throw Fault{what + ", in thread " + std::to_string(warp.number * WARP_SIZE + lane) + " of block " +
                std::to_string(warp.block->number)};
  }

  void take_turns(Block& block) {
    bool can_run = false;
    for (u32 number : warp_order) {
      Warp& warp = block.warps[number];
      try {
        run_for(warp, launch.order == SHUFFLED ? 1 + random() % LONGEST_TURN : LONGEST_TURN);
      } catch (const Fault& fault) {
        fail(warp, fault.lane, fault.what);
      }
      can_run |= warp.active || warp.ready;
    }
    if (can_run || !is_alive(block)) return;
    try {
      release_barrier(block);
    } catch (const Fault& fault) {
      fail(block.warps[fault.lane / WARP_SIZE], fault.lane % WARP_SIZE, fault.what);
    }
  }

  void run_for(Warp& warp, u64 steps) {
    for (; steps; steps--) {
      if ((!warp.active || warp.next >= warp.earliest_ready) && !regroup(warp)) return;
      const Instruction& instruction = launch.code[warp.next++];
      if (++steps_since_progress > launch.patience) throw Fault{"endless loop: no block has ended for too long"};
      Lanes lanes = warp.active;
      if (instruction.guard) {
        Lanes set = 0;
        const u64* guard = warp.registers[instruction.guard];
        for (int lane = 0; lane < WARP_SIZE; lane++) set |= Lanes(guard[lane] & 1) << lane;
        lanes &= instruction.guard_value ? set : ~set;
      }
      warp.counts(instruction).threads += std::popcount(warp.active);
      if (lanes) instruction.run(warp, instruction, lanes);
    }
  }
};
