// The kernels of a scan. If it has several parts, `fold_parts` and `scan_states` run first. So no block waits
// for another.
//
// A block walks its part a tile at a time. Each thread scans consecutive terms, but neighbouring threads must load and
// store neighbouring elements. So terms and results pass through shared memory.
#pragma once
#include "reductions.hpp"
#include "stretches.hpp"

namespace fastmath {

constexpr int deepest_tile = 16;

// For each part, the state of all the terms before it.
template <class Kind, class Call> KERNEL typename Kind::State* prefixes_of(const Call& call, i64 result) {
  return reinterpret_cast<typename Kind::State*>(call.scratch + call.job.prefixes) + result * call.job.parts;
}

template <class Kind, class Call> KERNEL void scan_states(const Call& call) {
  __shared__ Room<typename Kind::State, threads_in_block> room;
  const Team team(call.job.merging_teams, blockIdx.x);
  const int parts = team.result < call.job.results ? call.job.parts : 0, share = (parts + team.size - 1) / team.size;
  const int begin = team.rank * share, end = lesser(begin + share, parts);
  const auto* const states = states_of<Kind>(call, team.result);
  auto state = Kind::start();
  _Pragma("unroll 1") for (int part = begin; part < end; part++) Kind::merge(state, states[part]);
  state = team.scan<Kind>(state, room.data());
  if (team.rank == 0) state = Kind::start();
  _Pragma("unroll 1") for (int part = begin; part < end; part++) {
    prefixes_of<Kind>(call, team.result)[part] = state;
    Kind::merge(state, states[part]);
  }
}

// A gap after every few slots keeps threads in different banks of shared memory.
KERNEL int with_gaps(int slot) { return slot + slot / deepest_tile; }

// The elements of a tile that one thread moves. Each has a slot among those of the thread that scans it. They are
// terms of the team's result, unless the rows are so short that a warp takes several at once.
template <bool HasShortRows> struct Moves {
  i64 result;
  int term, step;  // from one term to the next, or from one short row to the next
  int slot, slot_step;

  KERNEL Moves(const Team& team, const Job& job) : result(team.result) {
    const int thread = threadIdx.x, depth_bits = job.depth_bits;
    if constexpr (HasShortRows) {
      const int row_bits = job.teams.size_bits + depth_bits;
      result = team.first_result + (thread >> row_bits), step = threads_in_block >> row_bits;
      term = thread & ((1 << row_bits) - 1), slot = thread, slot_step = threads_in_block;
    } else if (team.spacing >= 32) {  // a warp has adjacent results as it is
      term = team.rank << depth_bits, step = 1, slot = thread << depth_bits, slot_step = 1;
    } else {  // a team's threads take its terms in turn
      term = team.rank, step = team.size, slot_step = team.size * team.spacing;
      slot = (team.thread_of(term >> depth_bits) << depth_bits) + (term & ((1 << depth_bits) - 1));
    }
    slot = with_gaps(slot), slot_step = with_gaps(slot_step);
  }

  // Of those in a tile that has `length` terms of each result.
  KERNEL int count(const Job& job, int length) const {
    if (term >= length || result >= job.results) return 0;
    const int left = HasShortRows ? int(lesser<i64>(job.results - result, 1 << 20)) : length - term;
    return lesser(1 << job.depth_bits, (left + step - 1) >> (31 - __clz(step)));
  }

  KERNEL i64 result_of(int move) const { return HasShortRows ? result + i64(move) * step : result; }
  KERNEL i64 term_of(int move) const { return HasShortRows ? term : term + i64(move) * step; }

  // The tile begins at the term `first`.
  template <class Call, class Term> KERNEL void load(const Call& call, i64 first, int count, Term* tile) const {
    if (!count) return;
    const auto terms = call.terms(result);
    constexpr int in_flight = decltype(terms)::packs_in_flight;
    _Pragma("unroll 1") for (int done = 0; done < count; done += in_flight) {
      decltype(terms.template load<1>(0)) loaded[in_flight];
      UNROLLED for (int i = 0; i < in_flight; i++) {
        if (i >= count - done) break;
        const auto row = HasShortRows ? call.terms(result_of(done + i)) : terms;
        loaded[i] = row.template load<1>(first + term_of(done + i));
      }
      UNROLLED for (int i = 0; i < in_flight; i++) {
        if (i >= count - done) break;
        terms.compute(loaded[i], 0, tile[slot + (done + i) * slot_step]);
      }
    }
  }

  template <class Call, class Term> KERNEL void store(const Call& call, i64 first, int count, const Term* tile) const {
    _Pragma("unroll 4") for (int i = 0; i < count; i++) {
      call.template output<0>(result_of(i)).at({first + term_of(i)}) = tile[slot + i * slot_step];
    }
  }
};

template <class Kind, bool HasShortRows = false, class Call> KERNEL void scan_parts(const Call& call) {
  using Term = typename Kind::Term;
  __shared__ Room<typename Kind::State, threads_in_block> room;
  __shared__ Term tile[threads_in_block * (deepest_tile + 1)];
  const Job& job = call.job;
  const Team team(job.teams, blockIdx.x / u32(job.parts));
  const Moves<HasShortRows> moves(team, job);
  const u32 part = blockIdx.x % u32(job.parts);
  const int depth = 1 << job.depth_bits;
  const i64 begin = part * job.part_length, end = lesser(begin + job.part_length, job.options.term_count);

  // Only a team's first thread keeps the state of the terms before the tile.
  auto earlier = Kind::start();
  if (part && team.rank == 0 && team.result < job.results) earlier = prefixes_of<Kind>(call, team.result)[part];
  bool has_unsure = false;
  for (i64 first = begin; first < end; first += team.size * depth) {
    const int length = lesser<i64>(end - first, team.size * depth), moved = moves.count(job, length);
    moves.load(call, first, moved, tile);
    __syncthreads();
    const int count = team.result < job.results ? lesser(length - team.rank * depth, depth) : 0;
    const StretchOf<Kind> stretch(tile + with_gaps(threadIdx.x * depth), count, job.options);
    auto state = earlier;
    if (team.size > 1) {
      if (team.rank) state = Kind::start();
      stretch.add_to(state);
      const auto scanned = team.scan<Kind>(state, room.data());
      state = team.rank ? scanned : earlier, earlier = scanned;
    }
    stretch.scan(state, job.options, has_unsure);
    if (team.size == 1) earlier = state;
    __syncthreads();
    moves.store(call, first, moved, tile);
  }
  if (has_unsure && part) atomicMax(counters_of(call) + team.result, part);
  flag_block<Kind>(call, has_unsure);
}

template <class Kind, class Call> KERNEL void scan_short_rows(const Call& call) { scan_parts<Kind, true>(call); }

}  // namespace fastmath
