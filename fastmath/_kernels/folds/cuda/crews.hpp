// A crew is the threads that make one result exactly. Their states are long, so they lie in shared memory.
#pragma once
#include "../digits.hpp"
#include "operands.hpp"

namespace fastmath {

template <class T> KERNEL bool may_be_unsure(T result) { return any(is_nan(Lanes<T>(result))); }

// Unless its size is 1, every thread of the block must make the same calls. Those whose rank is not below
// the size are idle.
template <class Kind> struct Crew {
  using Exact = typename Kind::Exact;
  using State = typename Exact::State;
  // States are an odd number of words apart, so that threads use different banks.
  static constexpr int words = sizeof(State) / 8, pitch = words | 1;

  i64* room;
  int size, rank;

  KERNEL i64* words_of(int other_rank) const { return room + other_rank * pitch; }
  KERNEL State& own() const { return *reinterpret_cast<State*>(words_of(rank)); }
  KERNEL bool is_at_work() const { return rank < size; }

  KERNEL void wait() const {
    if (size > 1) __syncthreads();
  }

  KERNEL void clear() const {
    _Pragma("unroll 1") for (int i = 0; i < words; i++) words_of(rank)[i] = 0;
  }

  KERNEL void add(typename Kind::Term x) const {
    Exact::add(own(), x);
    if (own().census.terms % (1 << 27) == 0) Exact::carry(own());
  }

  KERNEL void copy(const Crew& other) const {
    _Pragma("unroll 1") for (int i = 0; i < words; i++) words_of(rank)[i] = other.words_of(rank)[i];
  }

  // Merges another state into the thread's own. `word(i)` gives its words.
  template <class Word> KERNEL void add_words(Word word) const {
    _Pragma("unroll 1") for (int i = 0; i < words; i++) words_of(rank)[i] += word(i);
  }

  template <class Terms> KERNEL void add_all(const Terms& terms, i64 first, int step, i64 end) const {
    _Pragma("unroll 1") for (; first < end; first += step) add(term_of<typename Kind::Term>(terms, first));
  }

  KERNEL i64 sum_of_word(int i) const {
    i64 sum = 0;
    _Pragma("unroll 1") for (int other = 0; other < size; other++) sum += words_of(other)[i];
    return sum;
  }

  // The first thread's state becomes that of the whole crew.
  KERNEL void merge() const {
    if (size == 1) return;
    if (is_at_work()) Exact::carry(own());
    wait();
    _Pragma("unroll 1") for (int i = rank; is_at_work() && i < words; i += size) room[i] = sum_of_word(i);
    wait();
  }

  // The first thread gets the state of these terms.
  template <class Terms> KERNEL void fold(const Terms& terms, i64 begin, i64 end) const {
    if (is_at_work()) clear(), add_all(terms, begin + rank, size, end);
    merge();
  }

  // It uses up the thread's state.
  KERNEL typename Kind::Result finish(FoldOptions options) const {
    int ignored = 0;
    return Exact::finish(own(), options, ignored);
  }
};

}  // namespace fastmath
