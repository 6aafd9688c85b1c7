// 1 / sqrt(x), from a guess made of x's bits. Multiplications alone are quicker than a root and a division.
//
// The worst errors found, in ULP, as tools/accuracy/worst.py writes them:
//   rsqrt float32: 0.854 at 0x1.fe2ea6p+126
//   rsqrt float64: 0.854 at 0x0.7fc85884e80d8p-1022
#pragma once
#include "../kernel.hpp"
#include "coefficients.hpp"

namespace fastmath {

template <class T> struct Rsqrt {
  using V = Lanes<T>;

  static KERNEL Attempt<T> apply(V x) { return {moderate(x), outside(x, 1 / limit, limit)}; }

  static KERNEL V cold(V x, Errors<T>& errors) {
    errors.raise(divide_by_zero, x == 0);
    errors.raise(invalid, x < 0);
    const V scale = select(x < 1, V(0x1p30), T(0x1p-30));
    const V special = select(x == 0, copysign(infinity<T>(), x), select(x > 0, 0, not_a_number<T>()));
    return select((x > 0) & is_finite(x), moderate(x * scale * scale) * scale, special);
  }

 private:
  static constexpr T limit = is_same<T, f32> ? 0x1p120 : 0x1p1016;

  static KERNEL V moderate(V x) {
    constexpr Unsigned<T> binade = Format<T>::fraction + 1;
    const V guess = from_bits((6 * Format<T>::bias + 1) * (binade / 4) - (bits(x) >> 1));
    const V y = guess * rsqrt_factor(x * guess * guess);
    // Of the rounding errors only that of y^2 is left, and it comes to 0.36 ULP at most.
    if constexpr (is_same<T, f32>) {
      const V half_x = from_bits(bits(x) - binade);
      return mul_add(y, mul_add(y * y, -half_x, 0.5f), y);
    } else {
      const V shortfall = mul_add(y * y, -x, 1);
      return mul_add(y * shortfall, mul_add(shortfall, 0.375, 0.5), y);
    }
  }
};

}  // namespace fastmath
