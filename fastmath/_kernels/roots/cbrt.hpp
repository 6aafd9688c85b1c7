// The cube root, from a guess made of x's bits. Before the last rounding the error is a third of an ULP at most,
// so a perfect cube has its exact root.
//
// The worst errors found, in ULP, as tools/accuracy/worst.py writes them:
//   cbrt float32: 0.734 at 0x1.6c32aep+118
//   cbrt float64: 0.832 at 0x1.fffff8d1b6162p+95
#pragma once
#include "../kernel.hpp"
#include "coefficients.hpp"

namespace fastmath {

template <class T> struct Cbrt {
  using V = Lanes<T>;

  static KERNEL Attempt<T> apply(V x) { return {moderate(x), outside(abs(x), 1 / limit, limit)}; }

  static KERNEL V cold(V x, Errors<T>&) {
    const Mask<T> small = abs(x) < 1, extreme = (x != 0) & is_finite(x);
    const V scaled = x * select(small, V(0x1p120), T(0x1p-120));
    return select(extreme, moderate(scaled) * select(small, V(0x1p-40), T(0x1p40)), x + x);
  }

  // |x|^(-2/3) to 18 bits.
  static KERNEL V inverse_square_of_root(V x) {
    const V guess = guess_for(abs(x)), square = guess * guess;
    return square * cbrt_factor(square * (abs(x) * guess));
  }

 private:
  static constexpr T limit = is_same<T, f32> ? 0x1p96 : 0x1p960;

  // About 1.13 / cbrt(x), for a positive x.
  static KERNEL V guess_for(V x) {
    constexpr f64 binades = (12 * Format<T>::bias + 1) / 9.0;
    if constexpr (is_same<T, f32>) {
      constexpr f32 start = binades * 0x1p23, third = 1.0 / 3;
      return from_bits(to_integer(mul_add(to_float(signed_bits(x)), -third, start)));
    } else {
      // AVX2 cannot convert 64-bit integers, so the leading bits are divided in the fraction of 2^52.
      const V leading = from_bits((bits(x) >> 12) | bits(V(0x1p52)));
      return from_bits(bits(mul_add(leading, -1.0 / 3, 0x1p52 * 4 / 3 + binades * 0x1p40)) << 12);
    }
  }

  static KERNEL V moderate(V x) {
    if constexpr (is_same<T, f32>) {
      constexpr f32 third = 1.0 / 3;
      const V inverse_square = inverse_square_of_root(x), root = x * inverse_square;
      return mul_add(mul_add(root * root, -root, x), inverse_square * third, root);
    } else {
      // cbrt(x) = root (1 - shortfall)^(-1/3)
      const V guess = guess_for(abs(x)), rough = x * (guess * guess), root = rough * cbrt_factor(abs(rough) * guess);
      const V shortfall = mul_add(root * root, -root, x) * (1 / x);
      return mul_add(root * shortfall, horner(shortfall, 1.0 / 3, 2.0 / 9, 14.0 / 81), root);
    }
  }
};

}  // namespace fastmath
