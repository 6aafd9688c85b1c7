// What a fold is. It is a struct template over the type of its terms, and works on one term at a time:
//
//   State                            a struct whose fields have one size
//   State start()
//   void add(State&, Term)           or add(State&, Term, i64 index), with the term's place among those of its result
//   void merge(State&, State)
//   finish(State, i64 term_count)    one result, or Results
//
// A fold in any order may work on vectors: `StateOf<Lanes<Field>>` is then a state in each lane, and `add` and `merge`
// take that too. The compiler vectorises the others as it can.
//
// It derives from AnyOrder if no order of the terms can change its results, and from IeeeErrors if the hardware's
// exception flags are its errors. A tally is a fold whose state is a table of the caller's: see tallies.hpp.
#pragma once
#include "../kernel.hpp"

namespace fastmath {

struct AnyOrder {};

template <class Kind, class State, class Term>
KERNEL auto add_term(State& state, Term x, i64 index) -> decltype(Kind::add(state, x, index)) {
  Kind::add(state, x, index);
}
template <class Kind, class State, class Term>
KERNEL auto add_term(State& state, Term x, i64) -> decltype(Kind::add(state, x)) {
  Kind::add(state, x);
}

// On a GPU, only the lane primitives keep float32 subnormals.
#if defined(__CUDACC__)
template <class T> KERNEL bool is_below(T a, T b) { return native::less<T>(a, b); }
template <class T> KERNEL bool is_unordered(T x) { return !native::equal<T>(x, x); }
template <class T> KERNEL Unsigned<T> word_of(T x) { return native::reinterpret<Unsigned<T>, T>(x); }
KERNEL f64 widened(f32 x) { return Widened(F32(x))[0].raw; }
KERNEL f32 narrowed(f64 x) { return native::narrow(&x); }
#else
using long_double = long double;
template <class T> KERNEL bool is_below(T a, T b) { return a < b; }
template <class T> KERNEL bool is_unordered(T x) { return x != x; }
template <class T> KERNEL Unsigned<T> word_of(T x) { return bit_cast<Unsigned<T>>(x); }
KERNEL f64 widened(f32 x) { return x; }
KERNEL f32 narrowed(f64 x) { return f32(x); }
#endif
KERNEL f64 widened(f64 x) { return x; }

template <class T> constexpr bool is_whole = T(0.5) == 0;

// Unsigned for an integer, or the most negative would have no magnitude.
template <class T> KERNEL auto magnitude_of(T x) {
  if constexpr (is_float<T>) return bit_cast<T>(word_of(x) & (Format<T>::sign - 1));
  else if constexpr (is_whole<T>) return Unsigned<T>(x > 0 ? Unsigned<T>(x) : 0 - Unsigned<T>(x));
  else return __builtin_fabsl(x);
}
template <class T> KERNEL auto magnitude_of(Lanes<T> x) { return magnitude(x); }
template <class T> using Magnitude = decltype(magnitude_of(T()));

}  // namespace fastmath
