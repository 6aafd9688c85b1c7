// A fold as a GPU's thread runs it, on plain elements. The quick fold and the exact one have the same members.
#pragma once
#include "../elements.hpp"
#include "fold.hpp"

namespace fastmath {

template <class Kind> struct Quickly {
  using State = typename Kind::State;
  using V = Lanes<typename Kind::Operand>;

  static KERNEL State start() { return Kind::start(); }
  static KERNEL void merge(State& state, const State& other) { Kind::merge(state, other); }
  static KERNEL void add(State& state, typename Kind::Term x) { Kind::add(state, operand_of(x)); }

  // `load(index)` gives a Pack of Width adjacent terms, each of which goes to a run of its own. Indices count packs.
  template <int Width, class Load>
  static KERNEL void add_all(State& state, i64 first, i64 step, i64 end, const FoldOptions& options, Load load) {
    for (; first < end; first += longest_run * step) {
      const i64 left = (end - first + step - 1) / step;
      State runs[Width];
      Pack<typename Kind::Term, Width> pack;
      int loaded = -1;
      fold_runs<Kind>(runs, left < longest_run ? int(left) : longest_run, rigour_of(options), [&](int i, int k) {
        if (k == 0 || i != loaded) pack = load(first + i * step), loaded = i;
        return operand_of(pack.elements[k]);
      });
      UNROLLED for (int k = 0; k < Width; k++) {
        if constexpr (takes_index<Kind>) Kind::place(runs[k], first * Width + k, step * Width);
        Kind::merge(state, runs[k]);
      }
    }
  }

  template <int Position> static KERNEL auto result(const State& state, const FoldOptions& options, u8& unsure) {
    Notes<V> notes;
    const auto y = result_at<Position>(Kind::finish(state, options, notes)).raw;
    if (any(notes.unsure)) unsure = 1;
    if constexpr (is_same<typename Kind::Result, f32> && sizeof y == 8) return narrowed(y);
    else return y;
  }

  static KERNEL V operand_of(typename Kind::Term x) {
    if constexpr (sizeof x == sizeof(V)) return x;
    else return widened(x);
  }
};

// No thread has 2^28 terms: a GPU's memory is too small.
template <class Kind> struct Exactly {
  using Exact = typename Kind::Exact;
  using State = typename Exact::State;

  static KERNEL State start() { return {}; }
  static KERNEL void merge(State& state, const State& other) { merge_words(state, other), Exact::carry(state); }
  static KERNEL void add(State& state, typename Kind::Term x) { Exact::add(state, x); }

  template <int, class Load>
  static KERNEL void add_all(State& state, i64 first, i64 step, i64 end, const FoldOptions&, Load load) {
    for (; first < end; first += step) Exact::add(state, load(first).elements[0]);
  }

  template <int> static KERNEL auto result(const State& state, const FoldOptions& options, u8&) {
    int ignored = 0;
    return Exact::finish(state, options, ignored);
  }
};

}  // namespace fastmath
