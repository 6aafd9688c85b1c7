// cosh(x) = (exp(x) + exp(-x)) / 2, by the addition formula of hyperbolic.hpp.
//
// The worst errors found, in ULP, as tools/accuracy/worst.py writes them:
//   cosh float32: 0.952 at 0x1.bbd95ep+0
//   cosh float64: 0.862 at 0x1.61b3332f94eb4p+9
#pragma once
#include "hyperbolic.hpp"

namespace fastmath {

template <class T> struct Cosh {
  static constexpr int unroll = 2;

  static KERNEL Attempt<T> apply(Lanes<T> x) {
    return {hyperbolic<1>(abs(x)), magnitude_above(x, hyperbolic_limit<T>)};
  }

  static KERNEL Lanes<T> cold(Lanes<T> x, Errors<T>& errors) { return hyperbolic_of_large(abs(x), errors); }
};

}  // namespace fastmath
