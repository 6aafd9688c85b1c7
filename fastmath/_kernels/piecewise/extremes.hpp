// Minimum, maximum, and what is made of them. NaN propagates, except in fmin and fmax.
#pragma once
#include "../kernel.hpp"

namespace fastmath {

template <class T> struct Minimum {
  static KERNEL Lanes<T> apply(Lanes<T> a, Lanes<T> b) { return select(is_nan(a), a, min(a, b)); }
};

template <class T> struct Maximum {
  static KERNEL Lanes<T> apply(Lanes<T> a, Lanes<T> b) { return select(is_nan(a), a, max(a, b)); }
};

template <class T> struct Fmin {
  static KERNEL Lanes<T> apply(Lanes<T> a, Lanes<T> b) { return select(is_nan(b), a, min(a, b)); }
};

template <class T> struct Fmax {
  static KERNEL Lanes<T> apply(Lanes<T> a, Lanes<T> b) { return select(is_nan(b), a, max(a, b)); }
};

// A zero that equals a bound keeps its own sign.
template <class T> struct Clip {
  static KERNEL Lanes<T> apply(Lanes<T> x, Lanes<T> low, Lanes<T> high) {
    return Minimum<T>::apply(high, Maximum<T>::apply(low, x));
  }
};

template <class T> struct Relu {
  static KERNEL Lanes<T> apply(Lanes<T> x) { return max(0, x); }
};

template <class T> struct Relu6 {
  static KERNEL Lanes<T> apply(Lanes<T> x) { return min(6, max(0, x)); }
};

}  // namespace fastmath
