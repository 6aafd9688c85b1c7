// The least and the greatest term, and their places. NaN wins, and -0 is less than 0, so order changes nothing.
//
// There is one comparison, `least`. The greatest term is the least once the order is reversed.
#pragma once
#include "fold.hpp"

namespace fastmath {

template <class T> KERNEL T reversed(T x) {
  if constexpr (is_float<T>) return bit_cast<T>(word_of(x) ^ Format<T>::sign);
  else if constexpr (is_whole<T>) return T(~x);
  else return -x;
}

template <class T> KERNEL T above_all() {
  if constexpr (is_float<T>) return bit_cast<T>(Format<T>::infinity);
  else if constexpr (is_whole<T>) return T(Unsigned<T>(-1) >> int(is_signed<T>));
  else return bit_cast<f64>(Format<f64>::infinity);
}

// The two choices differ only for zeros and NaN, and then the union of their bits is -0 or NaN.
template <class T> KERNEL T least(T a, T b) {
  if constexpr (is_float<T>) return bit_cast<T>(word_of(is_below(a, b) ? a : b) | word_of(is_below(b, a) ? b : a));
  else if constexpr (is_whole<T>) return a < b ? a : b;
  else return a < b || a != a || (a == b && __builtin_signbit(a)) ? a : b;
}

template <class T> KERNEL T if_finite(T x, T y, T otherwise) {
  return is_below(magnitude_of(x), above_all<T>()) ? y : otherwise;
}

template <class T> KERNEL Lanes<T> reversed(Lanes<T> x) {
  if constexpr (is_float<T>) return -x;
  else return ~x;
}

template <class T> KERNEL Lanes<T> least(Lanes<T> a, Lanes<T> b) {
  if constexpr (is_float<T>) return from_bits(bits(min(a, b)) | bits(min(b, a)));
  else return min(a, b);
}

template <class T> KERNEL Lanes<T> if_finite(Lanes<T> x, Lanes<T> y, T otherwise) {
  return select(is_finite(x), y, otherwise);
}

// The bits of that NaN would depend on the order.
template <class T> KERNEL T with_one_nan(T x) {
  if constexpr (is_float<T>) return is_unordered(x) ? bit_cast<T>(Format<T>::infinity | Format<T>::quiet) : x;
  else return x;
}

template <class T, bool Greatest> struct Extreme : AnyOrder {
  using Term = T;
  using Field = T;
  template <class V> struct StateOf { V low; };
  using State = StateOf<T>;

  static KERNEL State start() { return {above_all<T>()}; }
  template <class S, class V> static KERNEL void add(S& state, V x) { merge(state, S{Greatest ? reversed(x) : x}); }
  template <class S> static KERNEL void merge(S& state, S other) { state.low = least(other.low, state.low); }
  static KERNEL T finish(State state, i64) { return with_one_nan(Greatest ? reversed(state.low) : state.low); }
};

template <class T> struct Min : Extreme<T, false> {};
template <class T> struct Max : Extreme<T, true> {};

// With no term that counts, the first result is above the second.
template <class T, bool Magnitudes, bool FiniteOnly> struct BothExtremes : AnyOrder {
  using Term = T;
  using Field = Either<Magnitudes, Magnitude<T>, T>;
  template <class V> struct StateOf { V low, reversed_high; };
  using State = StateOf<Field>;

  static KERNEL State start() { return {above_all<Field>(), above_all<Field>()}; }

  template <class V> static KERNEL auto compared(V term) {
    if constexpr (Magnitudes) return magnitude_of(term);
    else return term;
  }

  template <class S, class V> static KERNEL void add(S& state, V term) {
    const auto x = compared(term);
    if constexpr (!FiniteOnly) merge(state, S{x, reversed(x)});
    else merge(state, S{if_finite(x, x, above_all<T>()), if_finite(x, reversed(x), above_all<T>())});
  }

  template <class S> static KERNEL void merge(S& state, S other) {
    state = {least(other.low, state.low), least(other.reversed_high, state.reversed_high)};
  }

  static KERNEL Results<Field, Field> finish(State state, i64) {
    return {with_one_nan(state.low), {with_one_nan(reversed(state.reversed_high))}};
  }
};

template <class T> struct Minmax : BothExtremes<T, false, false> {};
template <class T> struct MinmaxOfMagnitudes : BothExtremes<T, true, false> {};
template <class T> struct FiniteMinmax : BothExtremes<T, false, true> {};
template <class T> struct FiniteMinmaxOfMagnitudes : BothExtremes<T, true, true> {};

// As in NumPy, the first of equal terms wins, the two zeros are equal, and so are all NaNs.
template <class T, bool Greatest> struct PlaceOfExtreme : AnyOrder {
  using Term = T;
  struct State { i64 rank, index; };

  static KERNEL State start() { return {above_all<i64>(), above_all<i64>()}; }
  static KERNEL void add(State& state, T x, i64 index) { merge(state, {rank_of(Greatest ? reversed(x) : x), index}); }
  static KERNEL i64 finish(State state, i64) { return state.index; }

  static KERNEL void merge(State& state, State other) {
    const bool wins = (other.rank < state.rank) | ((other.rank == state.rank) & (other.index < state.index));
    state = {wins ? other.rank : state.rank, wins ? other.index : state.index};
  }

  static KERNEL i64 rank_of(T x) {
    if constexpr (is_float<T>) {
      const i64 size = word_of(magnitude_of(x));
      return size > i64(Format<T>::infinity) ? reversed(above_all<i64>()) : Signed<T>(word_of(x)) < 0 ? -size : size;
    } else {
      return is_signed<T> ? i64(x) : i64(u64(x) ^ Format<f64>::sign);
    }
  }
};

template <class T> struct Argmin : PlaceOfExtreme<T, false> {};
template <class T> struct Argmax : PlaceOfExtreme<T, true> {};

}  // namespace fastmath
