// Operations on the bits of integers.
#pragma once
#include "../kernel.hpp"

namespace fastmath {

template <class T> struct BitwiseAnd {
  static KERNEL Lanes<T> apply(Lanes<T> a, Lanes<T> b) { return a & b; }
};

template <class T> struct BitwiseOr {
  static KERNEL Lanes<T> apply(Lanes<T> a, Lanes<T> b) { return a | b; }
};

template <class T> struct BitwiseXor {
  static KERNEL Lanes<T> apply(Lanes<T> a, Lanes<T> b) { return a ^ b; }
};

// A count that is negative or too large shifts every bit out, as in NumPy.
template <class T> constexpr int last_bit = 8 * sizeof(T) - 1;

template <class T> struct LeftShift {
  static KERNEL Lanes<T> apply(Lanes<T> x, Lanes<T> count) {
    return select(bits(count) > last_bit<T>, 0, reinterpret<T>(bits(x) << (bits(count) & last_bit<T>)));
  }
};

template <class T> struct RightShift {
  static KERNEL Lanes<T> apply(Lanes<T> x, Lanes<T> count) {
    return select(bits(count) > last_bit<T>, x >> last_bit<T> >> 1, x >> (count & last_bit<T>));
  }
};

}  // namespace fastmath
