// A team is the threads of a block that share one result. _executor/gpu_fold_shapes.py chooses its shape.
#pragma once
#include "../fold.hpp"

namespace fastmath {

constexpr int block_bits = 8, threads_in_block = 1 << block_bits;

// As powers of two. Where terms are adjacent in memory, so are a team's threads. Where results are, the teams of a
// block are interleaved, and a team's threads are as far apart as there are teams.
struct TeamShape { int size_bits, spacing_bits; };

// What each kernel of a call is told. Each block takes one part of the terms, for a group of results.
struct Job {
  FoldOptions options;
  i64 results, parts, part_length;
  TeamShape teams;
  TeamShape merging_teams;  // those that take the states of the parts, if there are several. Or else the same.
  i64 depth_bits;           // how many consecutive terms a thread of a scan takes, as a power of two
  i64 exact_parts;
  i64 exact_batch;  // how many results the exact kernels give to one block, a thread for each. 1 if they share it.
  // Where these lie in the call's scratch memory, which begins with a state for each part of each result.
  i64 prefixes, flags, counters, exact_states;
};

// Its contents are made by whichever thread writes them, so no constructor runs.
template <class T, int Count> struct alignas(16) Room {
  char bytes[sizeof(T) * Count];

  KERNEL T* data() { return reinterpret_cast<T*>(bytes); }
};

// Every thread of the block must make the same calls. `room` is shared memory for a state of each.
struct Team {
  int size, spacing, rank;
  int number;  // in the block
  i64 first_result, result;

  KERNEL Team(TeamShape shape, u32 group) : size(1 << shape.size_bits), spacing(1 << shape.spacing_bits) {
    const int thread = threadIdx.x;
    rank = thread >> shape.spacing_bits & (size - 1);
    number = spacing > 1 ? thread & (spacing - 1) : thread >> shape.size_bits;
    first_result = i64(group) << (block_bits - shape.size_bits), result = first_result + number;
  }

  KERNEL int thread_of(int other_rank) const { return threadIdx.x + (other_rank - rank) * spacing; }

  // The first thread's state becomes that of the whole team.
  template <class Kind, class State> KERNEL void merge(State& state, State* room) const {
    for (int half = size / 2; half; half /= 2) {
      if (rank >= half && rank < 2 * half) room[threadIdx.x] = state;
      __syncthreads();
      if (rank < half) Kind::merge(state, room[thread_of(rank + half)]);
    }
  }

  // Each thread gets the merged states of those before it. The first, which has none, gets those of all.
  template <class Kind, class State> KERNEL State scan(State state, State* room) const {
    for (int distance = 1;; distance *= 2) {
      room[threadIdx.x] = state;
      __syncthreads();
      if (distance == size) return room[thread_of((rank - 1) & (size - 1))];
      if (rank >= distance) Kind::merge(state, room[thread_of(rank - distance)]);
      __syncthreads();
    }
  }
};

template <class T> KERNEL T lesser(T a, T b) { return a < b ? a : b; }

}  // namespace fastmath
