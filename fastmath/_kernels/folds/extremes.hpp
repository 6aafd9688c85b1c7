// The least and the greatest term. NaN wins, and -0 is less than 0, so order changes nothing.
//
// There is one comparison, `least`. The greatest term is the least once the order is reversed.
#pragma once
#include "fold.hpp"

namespace fastmath {

template <class T> KERNEL VectorOf<T> above_all() {
  if constexpr (is_float<T>) return infinity<T>();
  else if constexpr (is_whole<T>) return T(Unsigned<T>(-1) >> int(is_signed<T>));
  else return bit_cast<f64>(Format<f64>::infinity);
}

template <class T> KERNEL Lanes<T> reversed(Lanes<T> x) {
  if constexpr (is_float<T>) return -x;
  else return ~x;
}

// The two choices differ only for zeros and NaN, and then the union of their bits is -0 or NaN.
template <class T> KERNEL Lanes<T> least(Lanes<T> a, Lanes<T> b) {
  if constexpr (is_float<T>) return from_bits(bits(min(a, b)) | bits(min(b, a)));
  else return min(a, b);
}

// The bits of that NaN would depend on the order.
template <class T> KERNEL Lanes<T> with_one_nan(Lanes<T> x) {
  if constexpr (is_float<T>) return select(is_nan(x), not_a_number<T>(), x);
  else return x;
}

#if !defined(__CUDACC__)
KERNEL long double reversed(long double x) { return -x; }
KERNEL long double with_one_nan(long double x) { return x; }
KERNEL bool is_finite(long double x) { return __builtin_isfinite(x); }
KERNEL long double least(long double a, long double b) {
  return a < b || a != a || (a == b && __builtin_signbit(a)) ? a : b;
}
#endif

template <class T, bool Greatest> struct Extreme {
  using Term = T;
  using Operand = T;
  using Result = T;
  using V = VectorOf<T>;
  using Run = PlainRun<Extreme>;
  struct State { V low; };

  static KERNEL V ordered(V x) { return Greatest ? reversed(x) : x; }
  static KERNEL State start() { return {above_all<T>()}; }
  static KERNEL void add(State& state, V x) { merge(state, {ordered(x)}); }
  static KERNEL void merge(State& state, State other) { state.low = least(other.low, state.low); }
  static KERNEL V finish(State state, const FoldOptions&, Notes<V>&) { return with_one_nan(ordered(state.low)); }
};

template <class T> struct Min : Extreme<T, false> {};
template <class T> struct Max : Extreme<T, true> {};

// The state is NaN until a number comes.
template <class T, bool Greatest> struct ExtremeNumber : Extreme<T, Greatest> {
  using V = Lanes<T>;
  using Run = PlainRun<ExtremeNumber>;
  using typename Extreme<T, Greatest>::State;

  static KERNEL State start() { return {not_a_number<T>()}; }
  static KERNEL void add(State& state, V x) { merge(state, {Extreme<T, Greatest>::ordered(x)}); }

  static KERNEL void merge(State& state, State other) {
    const V low = select(is_nan(state.low), other.low, least(other.low, state.low));
    state.low = select(is_nan(other.low), state.low, low);
  }

  static KERNEL V finish(State state, const FoldOptions& options, Notes<V>& notes) {
    notes.too_few = is_nan(state.low);
    return Extreme<T, Greatest>::finish(state, options, notes);
  }
};

template <class T> struct Nanmin : ExtremeNumber<T, false> {};
template <class T> struct Nanmax : ExtremeNumber<T, true> {};

// With no term that counts, the first result is above the second.
template <class T, bool Magnitudes, bool FiniteOnly> struct BothExtremes {
  using Term = T;
  using Operand = T;
  using Result = Either<Magnitudes, Magnitude<T>, T>;
  using V = VectorOf<Result>;
  using Run = PlainRun<BothExtremes>;
  struct State { V low, reversed_high; };

  static KERNEL State start() { return {above_all<Result>(), above_all<Result>()}; }

  static KERNEL void add(State& state, VectorOf<T> term) {
    V x;
    if constexpr (Magnitudes) x = magnitude_of(term);
    else x = term;
    if constexpr (!FiniteOnly) merge(state, {x, reversed(x)});
    else merge(state, {select(is_finite(x), x, above_all<T>()), select(is_finite(x), reversed(x), above_all<T>())});
  }

  static KERNEL void merge(State& state, State other) {
    state = {least(other.low, state.low), least(other.reversed_high, state.reversed_high)};
  }

  static KERNEL Results<V, V> finish(State state, const FoldOptions&, Notes<VectorOf<T>>&) {
    return {with_one_nan(state.low), {with_one_nan(reversed(state.reversed_high))}};
  }
};

template <class T> struct Minmax : BothExtremes<T, false, false> {};
template <class T> struct MinmaxOfMagnitudes : BothExtremes<T, true, false> {};
template <class T> struct FiniteMinmax : BothExtremes<T, false, true> {};
template <class T> struct FiniteMinmaxOfMagnitudes : BothExtremes<T, true, true> {};

}  // namespace fastmath
