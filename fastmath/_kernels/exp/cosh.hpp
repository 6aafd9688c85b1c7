// cosh(x) = (exp(x) + exp(-x)) / 2.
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
