// The operations that are one instruction. Integers wrap.
#pragma once
#include "../halves.hpp"
#include "../undivided.hpp"

namespace fastmath {

template <class T> struct Add : IeeeErrorsOf<T> {
  static KERNEL Lanes<T> apply(Lanes<T> a, Lanes<T> b) { return a + b; }
};

template <class T> struct Subtract : IeeeErrorsOf<T> {
  static KERNEL Lanes<T> apply(Lanes<T> a, Lanes<T> b) { return a - b; }
};

template <class T> struct Multiply : IeeeErrorsOf<T> {
  static KERNEL Lanes<T> apply(Lanes<T> a, Lanes<T> b) { return a * b; }
};

template <class T> struct Divide : IeeeErrors {
  static KERNEL Lanes<T> apply(Lanes<T> a, Lanes<T> b) { return a / b; }

  static constexpr int undivided_share = 2;
  static KERNEL Lanes<T> undivided(Lanes<T> a, Lanes<T> b) { return undivided_quotient(a, b); }
};

template <class T> struct Square : IeeeErrorsOf<T> {
  static KERNEL Lanes<T> apply(Lanes<T> x) { return x * x; }
};

template <class T> struct Sqrt : IeeeErrors {
  static KERNEL Lanes<T> apply(Lanes<T> x) { return sqrt(x); }

  static constexpr int undivided_share = is_same<T, f32> ? 2 : 3;
  static KERNEL Lanes<T> undivided(Lanes<T> x) { return undivided_sqrt(x); }
};

template <class T> struct Positive {
  static KERNEL Lanes<T> apply(Lanes<T> x) { return x; }
};

template <class T> struct Conjugate : Positive<T> {};

template <class T> struct Negative {
  static KERNEL Lanes<T> apply(Lanes<T> x) { return -x; }
};

template <class T> struct Absolute {
  static KERNEL Lanes<T> apply(Lanes<T> x) {
    if constexpr (is_float<T>) return abs(x);
    else if constexpr (is_signed<T>) return max(x, -x);
    else return x;
  }
};

// A half's sign bit is worked on where it lies.
struct HalfAbsolute {
  static KERNEL Lanes<u16> apply(Lanes<u16> x) { return x & 0x7fff; }
};
template <> struct Absolute<f16> : HalfAbsolute {};
template <> struct Absolute<bf16> : HalfAbsolute {};

template <class T> struct Fabs : Absolute<T> {};

}  // namespace fastmath
