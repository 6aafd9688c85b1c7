// x (1 + tanh(z / 2)) / 2 = x / (1 + exp(-z)), where z is a cubic in x. The left tail magnifies any error in z, so that
// is computed in two parts.
//
// The worst errors found, in ULP, as tools/accuracy/worst.py writes them:
//   gelu_tanh float32: 0.810 at -0x1.43566p+3
//   gelu_tanh float64: 0.735 at -0x1.52e516e9dec4p+4
#pragma once
#include "../activation/silu.hpp"
#include "gelu.hpp"

namespace fastmath {

template <class T> struct GeluTanh {
  using V = Lanes<T>;
  static constexpr int unroll = has_few_registers ? 3 : 4;

  static KERNEL Attempt<T> apply(V x) {
    // Past the limit on the right, the sigmoid is 1.
    const V y = times_sigmoid(x, ExpReduced<T>(minus_z(min(V(last_normal), x))));
    return {y, (x < -last_normal) | (outside(abs(x), 2 * Format<T>::smallest_normal, Format<T>::largest) & (x != 0))};
  }

  static KERNEL V cold(V x, Errors<T>& errors) {
    V value = select(x < -1, V(-0.0), x * T(0.5));
    const Mask<T> fading = (x < -1) & (x > -vanishing);
    if (any(fading & errors.rare)) value = select(fading, times_tiny_exp(x, ExpReduced<T>(minus_z(-x))), value);
    raise_if_gelu_underflows(x, value, errors);
    return value;
  }

 private:
  // The sigmoid is normal down to the first, and the result rounds to zero from the second.
  static constexpr T last_normal = by_precision<T>(10, 21.125), vanishing = by_precision<T>(11, 21.75);

  static KERNEL Pair<T> minus_z(V x) {
    const Pair<T> square = exact_product(x, x);
    const V factor = mul_add(square.hi, -gelu_cubic_hi<T>, -gelu_linear_hi<T>);
    const V lost = mul_add(square.hi, -gelu_cubic_hi<T>, -gelu_linear_hi<T> - factor);
    const V rest = mul_add(square.lo, -gelu_cubic_hi<T>, mul_add(square.hi, -gelu_cubic_lo<T>, -gelu_linear_lo<T>));
    const Pair<T> z = exact_product(x, factor);
    return {z.hi, mul_add(x, lost + rest, z.lo)};
  }
};

}  // namespace fastmath
