// elu(x) = alpha expm1(x) below zero, and x from there on.
//
// The worst errors found, in ULP, as tools/accuracy/worst.py writes them:
//   elu float32: 0.821 at -0x1.0edd8cp-2
//   elu float64: 0.820 at -0x1.26927323507f1p-2
#pragma once
#include "../exp/expm1.hpp"

namespace fastmath {

template <class T> struct Elu {
  using V = Lanes<T>;

  // Below this, expm1(x) is -1 to well within its rounding.
  static constexpr T saturation = by_precision<T>(-24, -44);

  static KERNEL Attempt<T> apply(V x, V alpha) {
    const Pair<T> y = expm1_of_negative(x);
    return {select(x < 0, mul_add(alpha, y.hi, alpha * y.lo), x), not_positive_normal(abs(alpha))};
  }

  // Two products with a zero or infinite alpha could have opposite signs.
  static KERNEL V cold(V x, V alpha, Errors<T>&) {
    const Pair<T> y = expm1_of_negative(x);
    return select(x < 0, alpha * (y.hi + y.lo), x);
  }

  static KERNEL Pair<T> expm1_of_negative(V x) {
    const Expm1Reduced<T> reduced(max(x, V(saturation)));
    return reduced.minus_one(ordered_sum(V(-1), reduced.power.value()));
  }
};

}  // namespace fastmath
