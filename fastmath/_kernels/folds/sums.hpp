// Sums and means. float32 is added in float64, float64 with what rounding lost kept beside it, and integers wrap.
#pragma once
#include "fold.hpp"

namespace fastmath {

template <class T> struct Sum : Either<is_float<T>, IeeeErrors, AnyOrder> {
  using Term = T;
  struct State { Either<is_float<T>, f64, u64> total; };

  static KERNEL State start() { return {0}; }
  static KERNEL void merge(State& state, State other) { state.total += other.total; }
  static KERNEL f64 value(State state) { return state.total; }

  static KERNEL void add(State& state, T x) {
    if constexpr (is_float<T>) state.total += widened(x);
    else state.total += x;
  }

  static KERNEL T finish(State state, i64) {
    if constexpr (is_float<T>) return narrowed(state.total);
    else return state.total;
  }
};

template <> struct Sum<f64> : IeeeErrors {
  using Term = f64;
  struct State { f64 total, lost; };

  static KERNEL State start() { return {0, 0}; }
  static KERNEL void merge(State& state, State other) { add(state, other.total), state.lost += other.lost; }
  static KERNEL f64 value(State state) { return is_unordered(state.lost) ? state.total : state.total + state.lost; }
  static KERNEL f64 finish(State state, i64) { return value(state); }

  static KERNEL void add(State& state, f64 x) {
    const f64 sum = state.total + x;
    // Beside an infinity, what was lost would be NaN, and would raise a false error.
    const u64 finite = -u64((bit_cast<u64>(sum) & Format<f64>::infinity) != Format<f64>::infinity);
    const auto kept = [finite](f64 value) { return bit_cast<f64>(bit_cast<u64>(value) & finite); };
    const f64 from_x = kept(sum) - kept(state.total);
    state.lost += (kept(state.total) - (kept(sum) - from_x)) + (kept(x) - from_x);
    state.total = sum;
  }
};

template <class T> struct Mean : Sum<T> {
  static KERNEL T finish(typename Sum<T>::State state, i64 count) {
    if constexpr (is_same<T, f32>) return narrowed(Sum<T>::value(state) / f64(count));
    else return Sum<T>::value(state) / f64(count);
  }
};

}  // namespace fastmath
