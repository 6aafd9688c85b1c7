// atanh(x) = log(u) / 2, where u = (1 + x) / (1 - x).
//
// The worst errors found, in ULP, as tools/accuracy/worst.py writes them:
//   arctanh float32: 0.893 at 0x1.c34b04p-3
//   arctanh float64: 0.762 at 0x1.d934464dacf18p-2
#pragma once
#include "../trig/near_zero.hpp"
#include "corrected_log.hpp"

namespace fastmath {

template <class T> struct Arctanh {
  using V = Lanes<T>;

  static constexpr T before_one = 1 - T(0.5) / (1ull << Format<T>::fraction_bits);

  static KERNEL Attempt<T> apply(V x) {
    const V magnitude = abs(x), above = 1 + magnitude, below = 1 - magnitude;
    // In float64 the divider has two more quotients to compute.
    const V u = is_same<T, f64> ? moderate_quotient(above, below) : above / below;
    const V above_lo = (1 - above) + magnitude, below_lo = (1 - below) - magnitude;
    const V residual = mul_add(-u, below, above) + mul_add(-u, below_lo, above_lo);
    return {corrected_log(log_reduce(u), residual / above) * flip_sign(V(0.5), x),
            outside(magnitude, inverse_hyperbolic_tiny<T>, before_one)};
  }

  static KERNEL V cold(V x, Errors<T>& errors) {
    const Mask<T> pole = abs(x) == 1, beyond = abs(x) > 1;
    errors.raise(divide_by_zero, pole);
    errors.raise(invalid, beyond);
    const V special = select(beyond, not_a_number<T>(), tiny_argument_itself(x, errors));
    return select(pole, flip_sign(infinity<T>(), x), special);
  }
};

}  // namespace fastmath
