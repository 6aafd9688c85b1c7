// The steps of a kernel that keeps rows in shared memory, and runs several folds and maps over them there.
// _backends/cuda/rows.py writes it. Each team has one row, and each of its threads learns each fold's results.
#pragma once
#include "../one_thread.hpp"
#include "crews.hpp"
#include "teams.hpp"

namespace fastmath {

// Shared memory has room for the states of any one fold, and then a copy of the block's rows of each of some inputs.
struct RowsJob {
  i64 rows;
  TeamShape teams;
  int bytes_of_states;
  int pitch, terms_in_copy;  // from one row to the next, and from one copy to the next
};

// Every thread of the block must make the same calls. A team that has no row has a length of 0.
template <int Width> struct Row {
  Team team;
  int length;
  char* room;

  KERNEL Row(const RowsJob& job, int count) : team(job.teams, blockIdx.x), length(team.result < job.rows ? count : 0) {
    extern __shared__ __align__(16) char shared_rows[];
    room = shared_rows;
  }

  // `earlier` is the sum of the sizes of an element in the copies before this one.
  KERNEL char* place_of_copy(const RowsJob& job, int earlier, int size) const {
    return room + (job.bytes_of_states + job.terms_in_copy * earlier + team.number * job.pitch * size);
  }

  // Calls `work(term)` for the first term of each pack that this thread takes.
  template <class Work> KERNEL void for_each_pack(Work work) const {
    _Pragma("unroll 1") for (int term = team.rank * Width; term < length; term += team.size * Width) work(term);
  }

  template <class Source, class T> KERNEL void copy(const Source& source, const Packed<T, 1>& target) const {
    constexpr int in_flight = Width == 1 ? 8 : 4;
    const int step = team.size * Width;
    _Pragma("unroll 1") for (int first = team.rank * Width; first < length; first += in_flight * step) {
      Pack<T, Width> packs[in_flight];
      UNROLLED for (int i = 0; i < in_flight; i++) {
        if (first + i * step < length) packs[i] = source.template load<Width>(Axes<1>{first + i * step});
      }
      UNROLLED for (int i = 0; i < in_flight; i++) {
        if (first + i * step < length) target.store({first + i * step}, packs[i]);
      }
    }
  }

  template <class Kind, class Terms, class... Result>
  KERNEL void fold(const Terms& terms, const FoldOptions& options, Result&... results) const {
    auto* const states = reinterpret_cast<typename Kind::State*>(room);
    auto state = Kind::start();
    OneThread<Kind>::add_all(state, terms, team.rank * Width, team.size * Width, length, rigour_of(options));
    team.merge<Kind>(state, states);
    if (team.rank == 0) states[threadIdx.x] = state;
    __syncthreads();
    const bool is_unsure = finish<Kind>(states[team.thread_of(0)], options, results...) && length;
    if (!__syncthreads_or(is_unsure)) return;
    if constexpr (can_be_unsure<Kind>) fold_exactly<Kind>(terms, options, is_unsure, results...);
  }

  // A fold that is never unsure, of a value that is the same along the row.
  template <class Kind, class Terms, class... Result>
  KERNEL void fold_one(const Terms& terms, const FoldOptions& options, Result&... results) const {
    auto state = Kind::start();
    OneThread<Kind>::add_all(state, terms, 0, Width, 1, Rigour::usual);
    finish<Kind>(state, options, results...);
  }

 private:
  // Returns whether the result is unsure.
  template <class Kind, class Result, class... Second>
  static KERNEL bool finish(typename Kind::State state, const FoldOptions& options, Result& first, Second&... second) {
    bool is_unsure = false;
    first = OneThread<Kind>::template result<0>(state, options, is_unsure);
    ((second = OneThread<Kind>::template result<1>(state, options, is_unsure)), ...);
    return is_unsure;
  }

  // The unsure teams take turns with the room.
  template <class Kind, class Terms, class Result>
  KERNEL void fold_exactly(const Terms& terms, const FoldOptions& options, bool is_unsure, Result& result) const {
    constexpr int most_threads = sizeof(typename Kind::State) * threads_in_block / (8 * Crew<Kind>::pitch);
    Result* const shared = reinterpret_cast<Result*>(room);
    _Pragma("unroll 1") for (int turn = 0; turn * team.size < threads_in_block; turn++) {
      const bool has_turn = team.number == turn;
      if (!__syncthreads_or(is_unsure && has_turn)) continue;
      const int size = lesser(team.size, most_threads);
      const Crew<Kind> crew = {reinterpret_cast<i64*>(room), size, has_turn ? team.rank : size};
      crew.fold(terms, 0, length);
      if (crew.rank == 0) *shared = crew.finish(options);
      __syncthreads();
      if (has_turn) result = *shared;
    }
    __syncthreads();
  }
};

}  // namespace fastmath
