// The kernels whose result is a truth value, and those that choose by one.
#pragma once
#include "../kernel.hpp"

namespace fastmath {

template <class T> struct Equal {
  static KERNEL Mask<T> apply(Lanes<T> a, Lanes<T> b) { return a == b; }
};

template <class T> struct NotEqual {
  static KERNEL Mask<T> apply(Lanes<T> a, Lanes<T> b) { return a != b; }
};

template <class T> struct Less {
  static KERNEL Mask<T> apply(Lanes<T> a, Lanes<T> b) { return a < b; }
};

template <class T> struct LessEqual {
  static KERNEL Mask<T> apply(Lanes<T> a, Lanes<T> b) { return a <= b; }
};

template <class T> struct Greater {
  static KERNEL Mask<T> apply(Lanes<T> a, Lanes<T> b) { return a > b; }
};

template <class T> struct GreaterEqual {
  static KERNEL Mask<T> apply(Lanes<T> a, Lanes<T> b) { return a >= b; }
};

template <class T> struct Isnan {
  static KERNEL Mask<T> apply(Lanes<T> x) { return is_nan(x); }
};

template <class T> struct Isinf {
  static KERNEL Mask<T> apply(Lanes<T> x) {
    if constexpr (is_float<T>) return is_infinite(x);
    else return Mask<T>();
  }
};

template <class T> struct Isfinite {
  static KERNEL Mask<T> apply(Lanes<T> x) {
    if constexpr (is_float<T>) return is_finite(x);
    else return !Mask<T>();
  }
};

template <class T> struct Where {
  static KERNEL Lanes<T> apply(Mask<T> condition, Lanes<T> a, Lanes<T> b) { return select(condition, a, b); }
};

template <class T> struct NanToNum {
  static KERNEL Lanes<T> apply(Lanes<T> x, Lanes<T> nan, Lanes<T> highest, Lanes<T> lowest) {
    return select(is_nan(x), nan, select(x == infinity<T>(), highest, select(x == -infinity<T>(), lowest, x)));
  }
};

}  // namespace fastmath
