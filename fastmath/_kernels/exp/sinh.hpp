// sinh(x) = (exp(x) - exp(-x)) / 2, by the addition formula of hyperbolic.hpp.
//
// The worst errors found, in ULP, as tools/accuracy/worst.py writes them:
//   sinh float32: 0.954 at 0x1.4d23fcp+2
//   sinh float64: 0.862 at 0x1.61b3332f94eb4p+9
#pragma once
#include "expm1.hpp"
#include "hyperbolic.hpp"

namespace fastmath {

template <class T> struct Sinh {
  using V = Lanes<T>;
  static constexpr int unroll = 2;

  static KERNEL Attempt<T> apply(V x) {
    return {flip_sign(hyperbolic<-1>(abs(x)), x), outside(abs(x), Format<T>::smallest_normal, hyperbolic_limit<T>)};
  }

  static KERNEL V cold(V x, Errors<T>& errors) {
    raise_if_subnormal(x, errors);
    const Mask<T> large = abs(x) > hyperbolic_limit<T>;
    return any(large) ? select(large, flip_sign(hyperbolic_of_large(abs(x), errors), x), x) : x;
  }
};

}  // namespace fastmath
