// The place of the least or the greatest term. As in NumPy, the first of equal terms wins, and the zeros are equal.
#pragma once
#include "extremes.hpp"

namespace fastmath {

// NaN wins, unless it is skipped. The result is -1 if every term was.
template <class T, bool Greatest, bool SkipsNan> struct PlaceOfExtreme {
  using Term = T;
  using Operand = Either<is_float<T>, f64, T>;
  using Result = i64;
  using V = Lanes<Operand>;
  static constexpr i64 nowhere = -1;
  struct State {
    V best;
    I64 index;
  };

  static KERNEL Mask<i64> beats(V x, V best) {
    if constexpr (!is_float<T>) return Greatest ? x > best : x < best;
    else return (SkipsNan ? x == x : best == best) & !(Greatest ? x <= best : x >= best);
  }

  // Its terms come in order, so an equal one never wins.
  struct Run {
    State state;
    I64 position;

    KERNEL void start(V first) { state = {first, 0}, position = 0; }
    KERNEL void finish(State& found, int, Rigour) const { found = state; }

    KERNEL void add(V x) {
      const auto wins = beats(x, state.best);
      position = position + 1;
      state = {select(wins, x, state.best), select(wins, position, state.index)};
    }
  };

  static KERNEL State start() { return {0, nowhere}; }
  static KERNEL void place(State& state, I64 first, i64 step) { state.index = first + state.index * step; }

  static KERNEL void merge(State& state, State other) {
    const auto is_first = bits(other.index) < bits(state.index), is_beaten = beats(state.best, other.best);
    const auto is_better = (state.index == nowhere) | beats(other.best, state.best) | (is_first & !is_beaten);
    const auto wins = is_better & (other.index != nowhere);
    state = {select(wins, other.best, state.best), select(wins, other.index, state.index)};
  }

  static KERNEL I64 finish(State state, const FoldOptions&, Notes<V>& notes) {
    if constexpr (SkipsNan) notes.too_few = is_nan(state.best);
    return select(notes.too_few, nowhere, state.index);
  }
};

template <class T> struct Argmin : PlaceOfExtreme<T, false, false> {};
template <class T> struct Argmax : PlaceOfExtreme<T, true, false> {};
template <class T> struct Nanargmin : PlaceOfExtreme<T, false, true> {};
template <class T> struct Nanargmax : PlaceOfExtreme<T, true, true> {};

}  // namespace fastmath
