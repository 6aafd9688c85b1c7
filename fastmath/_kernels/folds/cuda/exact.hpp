// The kernels that make unsure results again. The host does not wait to learn whether there are any, so these are
// always launched, and mostly do no more than read the flags.
#pragma once
#include "crews.hpp"
#include "reductions.hpp"

namespace fastmath {

// Calls `work(crew, result, part)` for the results of each batch whose first `is_needed(result, part)`.
template <class Kind, class IsNeeded, class Work>
KERNEL void where_needed(const Job& job, IsNeeded is_needed, Work work) {
  extern __shared__ i64 exact_room[];
  const int threads = blockDim.x, thread = threadIdx.x;
  const i64 batch = job.exact_batch, parts = job.exact_parts, tasks = (job.results + batch - 1) / batch * parts;
  const bool is_shared = batch == 1;
  const Crew<Kind> crew = {exact_room + (is_shared ? 0 : thread * Crew<Kind>::pitch), is_shared ? threads : 1,
                           is_shared ? thread : 0};
  const auto is_task = [&](i64 task) { return task < tasks && is_needed(task / parts * batch, int(task % parts)); };
  for (i64 first = blockIdx.x; first < tasks; first += i64(threads) * gridDim.x) {
    if (!__syncthreads_or(is_task(first + i64(thread) * gridDim.x))) continue;
    _Pragma("unroll 1") for (int turn = 0; turn < threads; turn++) {
      const i64 task = first + i64(turn) * gridDim.x;
      if (!is_task(task)) continue;
      const i64 begin = task / parts * batch, end = lesser(begin + batch, job.results);
      for (i64 result = is_shared ? begin : begin + thread; result < end; result += threads) {
        work(crew, result, int(task % parts));
        crew.wait();
      }
    }
  }
}

KERNEL i64 group_of(i64 result, TeamShape teams) { return result >> (block_bits - teams.size_bits); }

template <class Kind, class Call> KERNEL i64* exact_words_of(const Call& call, i64 result, int part) {
  i64* const all = reinterpret_cast<i64*>(call.scratch + call.job.exact_states);
  return all + (result * call.job.exact_parts + part) * Crew<Kind>::words;
}

template <class Kind> KERNEL void keep_first_state(const Crew<Kind>& crew, i64* words) {
  _Pragma("unroll 1") for (int i = crew.rank; i < crew.words; i += crew.size) words[i] = crew.room[i];
}

// Each block keeps the state of its part and takes a ticket. That with the last merges them all.
template <class Kind, class Call>
KERNEL bool is_last_part(const Call& call, const Crew<Kind>& crew, i64 result, int part) {
  const int parts = call.job.exact_parts;
  keep_first_state(crew, exact_words_of<Kind>(call, result, part));
  __threadfence();
  __syncthreads();
  if (!__syncthreads_or(crew.rank == 0 && atomicAdd(counters_of(call) + result, 1) == parts - 1)) return false;
  __threadfence();
  crew.clear();
  for (int other = crew.rank; other < parts; other += crew.size) {
    const volatile i64* const words = exact_words_of<Kind>(call, result, other);
    crew.add_words([&](int i) { return words[i]; });
  }
  crew.merge();
  return true;
}

template <class Kind, class Call> KERNEL void reduce_exactly(const Call& call) {
  const Job& job = call.job;
  const auto is_flagged = [&](i64 result, int) { return flags_of(call)[group_of(result, job.merging_teams)]; };
  where_needed<Kind>(job, is_flagged, [&](const Crew<Kind>& crew, i64 result, int part) {
    auto& output = *reinterpret_cast<typename Kind::Result*>(call.template output<0>(result).row);
    if (!may_be_unsure(output)) return;
    const i64 count = job.options.term_count, length = (count + job.exact_parts - 1) / job.exact_parts;
    crew.fold(call.terms(result), part * length, lesser((part + 1) * length, count));
    if (job.exact_parts > 1 && !is_last_part(call, crew, result, part)) return;
    if (crew.rank == 0) output = crew.finish(job.options);
  });
}

// Whether the pair of a quick sum is the exact sum, as it is of all but hard data.
template <class State> KERNEL bool has_lost_nothing(const State& sum) {
  return any((sum.bound == 0) & is_finite(sum.hi));
}

// The exact sums of a scan's parts, where the quick one will not do and a later part is unsure.
template <class Kind, class Call> KERNEL void sum_parts_exactly(const Call& call) {
  const Job& job = call.job;
  const auto is_needed = [&](i64 result, int part) {
    return part < counters_of(call)[result] && !has_lost_nothing(states_of<Kind>(call, result)[part]);
  };
  where_needed<Kind>(job, is_needed, [&](const Crew<Kind>& crew, i64 result, int part) {
    crew.fold(call.terms(result), part * job.part_length, (part + 1) * job.part_length);
    keep_first_state(crew, exact_words_of<Kind>(call, result, part));
  });
}

// The crew's states add up to that of the result's first parts.
template <class Kind, class Call>
KERNEL void add_parts(const Call& call, const Crew<Kind>& crew, i64 result, int parts) {
  for (int part = crew.rank; part < parts; part += crew.size) {
    const auto sum = states_of<Kind>(call, result)[part];
    if (has_lost_nothing(sum)) {
      Kind::Exact::add_wide(crew.own(), sum.hi.raw);
      if (sum.lo.raw != 0) Kind::Exact::add_wide(crew.own(), sum.lo.raw);
    } else {
      const i64* const words = exact_words_of<Kind>(call, result, part);
      crew.add_words([&](int i) { return words[i]; });
    }
  }
}

// Each thread takes consecutive terms of a flagged part. It has a spare state, since finishing one uses it up.
template <class Kind, class Call> KERNEL void scan_exactly(const Call& call) {
  const Job& job = call.job;
  const auto is_flagged = [&](i64 result, int part) {
    return flags_of(call)[group_of(result, job.teams) * job.parts + part];
  };
  where_needed<Kind>(job, is_flagged, [&](const Crew<Kind>& crew, i64 result, int part) {
    // The counter has the last part in which this result is unsure.
    if (part && part > counters_of(call)[result]) return;
    const Crew<Kind> spare = {crew.words_of(blockDim.x), crew.size, crew.rank};
    const auto terms = call.terms(result);
    const i64 length = lesser(job.part_length, job.options.term_count - part * job.part_length);
    const i64 share = (length + crew.size - 1) / crew.size, begin = part * job.part_length + crew.rank * share;
    const i64 end = lesser(begin + share, part * job.part_length + length);
    crew.clear();
    if (crew.size > 1) {
      spare.clear(), add_parts(call, spare, result, part);
      crew.add_all(terms, begin, 1, end), Kind::Exact::carry(crew.own());
      crew.wait();
      for (int i = crew.rank; i < crew.words; i += crew.size) {
        i64 before = spare.sum_of_word(i);
        _Pragma("unroll 1") for (int other = 0; other < crew.size; other++) {
          const i64 word = crew.words_of(other)[i];
          crew.words_of(other)[i] = before, before += word;
        }
      }
      crew.wait();
    }
    const auto output = call.template output<0>(result);
    _Pragma("unroll 1") for (i64 term = begin; term < end; term++) {
      crew.add(term_of<typename Kind::Term>(terms, term));
      if (!may_be_unsure(output.at({term}))) continue;
      spare.copy(crew);
      output.at({term}) = spare.finish(job.options);
    }
  });
}

}  // namespace fastmath
