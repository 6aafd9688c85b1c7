// asinh(x) = log(u), where u = x + sqrt(x^2 + 1).
//
// The worst errors found, in ULP, as tools/accuracy/worst.py writes them:
//   arcsinh float32: 0.899 at 0x1.d7299ep-2
//   arcsinh float64: 0.762 at 0x1.2cd9f98277abbp+0
#pragma once
#include "../trig/near_zero.hpp"
#include "corrected_log.hpp"

namespace fastmath {

template <class T> struct Arcsinh {
  using V = Lanes<T>;

  // Short of registers, GCC would take some of the roots twice.
  static constexpr int unroll = is_same<T, f64> && has_few_registers ? 3 : 4;

  static KERNEL Attempt<T> apply(V x) {
    const V magnitude = abs(x), radicand = mul_add(x, x, 1), root = balanced_sqrt(radicand), twice_root = root + root;
    const V residual = mul_add(-root, root, radicand) + mul_add(x, x, 1 - radicand);
    const Pair<T> u = ordered_sum(root, magnitude);
    const V correction = mul_add(twice_root, u.lo, residual) / (twice_root * u.hi);
    return {flip_sign(corrected_log(log_reduce(u.hi), correction), x),
            outside(magnitude, inverse_hyperbolic_tiny<T>, inverse_hyperbolic_huge<T>)};
  }

  static KERNEL V cold(V x, Errors<T>& errors) {
    return flip_sign(log_of_twice_where_huge(abs(x), tiny_argument_itself(abs(x), errors)), x);
  }
};

}  // namespace fastmath
