// The kernels of a reduction. Blocks fold parts of the terms, and if there are several, a second launch merges them.
//
// A `Call` is written by _backends/cuda/fold_source.py. It has a `job` and `scratch` memory, and gives `terms(result)`
// and `output<Position>(result)`.
#pragma once
#include "../one_thread.hpp"
#include "teams.hpp"

namespace fastmath {

template <class Kind, class Call> KERNEL typename Kind::State* states_of(const Call& call, i64 result) {
  return reinterpret_cast<typename Kind::State*>(call.scratch) + result * call.job.parts;
}

// A byte for each block that gives results, which says whether any is unsure.
template <class Call> KERNEL u8* flags_of(const Call& call) {
  return reinterpret_cast<u8*>(call.scratch + call.job.flags);
}

// A word for each result, if the exact kernels have several parts. The first kernel sets it to 0.
template <class Call> KERNEL u32* counters_of(const Call& call) {
  return reinterpret_cast<u32*>(call.scratch + call.job.counters);
}

template <class Kind, class Call> KERNEL void flag_block(const Call& call, bool has_unsure) {
  if constexpr (can_be_unsure<Kind>) {
    const bool is_flagged = __syncthreads_or(has_unsure);
    if (threadIdx.x == 0) flags_of(call)[blockIdx.x] = is_flagged;
  }
}

template <class Kind, class Call>
KERNEL void give_results(const Call& call, const Team& team, const typename Kind::State& state) {
  bool has_unsure = false;
  const auto give = [](auto output, auto y) { *reinterpret_cast<decltype(y)*>(output.row) = y; };
  if (team.rank == 0 && team.result < call.job.results) {
    using Thread = OneThread<Kind>;
    give(call.template output<0>(team.result), Thread::template result<0>(state, call.job.options, has_unsure));
    if constexpr (Call::output_count == 2) {
      give(call.template output<1>(team.result), Thread::template result<1>(state, call.job.options, has_unsure));
    }
  }
  flag_block<Kind>(call, has_unsure);
}

template <class Kind, class Call> KERNEL void fold_parts(const Call& call) {
  __shared__ Room<typename Kind::State, threads_in_block> room;
  const Job& job = call.job;
  const Team team(job.teams, blockIdx.x / u32(job.parts));
  const u32 part = blockIdx.x % u32(job.parts);
  auto state = Kind::start();
  if (team.result < job.results) {
    const auto terms = call.terms(team.result);
    const i64 begin = part * job.part_length, end = lesser(begin + job.part_length, job.options.term_count);
    const Rigour rigour = rigour_of(job.options);
    OneThread<Kind>::add_all(state, terms, begin + team.rank * terms.width, team.size * terms.width, end, rigour);
  }
  team.merge<Kind>(state, room.data());
  if (team.rank == 0 && team.result < job.results) {
    if (job.parts > 1) states_of<Kind>(call, team.result)[part] = state;
    if (job.exact_parts > 1 && part == 0) counters_of(call)[team.result] = 0;
  }
  if (job.parts == 1) give_results<Kind>(call, team, state);
}

template <class Kind, class Call> KERNEL void merge_parts(const Call& call) {
  __shared__ Room<typename Kind::State, threads_in_block> room;
  const Team team(call.job.merging_teams, blockIdx.x);
  const int parts = team.result < call.job.results ? call.job.parts : 0;
  auto state = Kind::start();
  _Pragma("unroll 1") for (int part = team.rank; part < parts; part += team.size) {
    Kind::merge(state, states_of<Kind>(call, team.result)[part]);
  }
  team.merge<Kind>(state, room.data());
  give_results<Kind>(call, team, state);
}

}  // namespace fastmath
