// atan2(y, x) = ±(k pi/4 + atan(q)). With a the smaller magnitude and b the larger, q is a / b or (a - b) / (a + b).
//
// The worst errors found, in ULP, as tools/accuracy/worst.py writes them:
//   arctan2 float32: 0.857 at -0x1.859acp+0, 0x1.3fb07ep+1
//   arctan2 float64: 0.844 at 0x1.854d8b6699016p+0, 0x1.4211b82f5a9acp+1
#pragma once
#include "arctan.hpp"
#include "rough_inverse.hpp"

namespace fastmath {

template <class T> struct Arctan2 {
  using V = Lanes<T>;

  // Between these, neither the quotient nor its remainder underflows.
  static constexpr T small = is_same<T, f32> ? T(0x1p-50) : T(0x1p-480), large = 1 / small;

  static KERNEL Attempt<T> apply(V y, V x) {
    const V height = abs(y), width = abs(x);
    return {copysign(angle(height, width, x), y), outside(height, small, large) | outside(width, small, large)};
  }

  static KERNEL V cold(V y, V x, Errors<T>& errors) {
    // An infinity counts as 1 beside 0, and the origin as (±1, 0).
    const Mask<T> infinite = is_infinite(y) | is_infinite(x);
    const V height = select(infinite, select(is_infinite(y), V(1), 0), abs(y));
    const V width = select(is_infinite(x) | (height == 0), V(1), select(infinite, V(0), abs(x)));

    // A power of two that brings the larger near 1.
    const auto exponent = bits(min(max(height, width), Format<T>::largest / 2)) & Format<T>::infinity;
    const V scale = from_bits(bits(V(1)) + bits(V(1)) - exponent);

    const V slope = height / width;
    const Mask<T> flat = (slope < small) & !has_sign_bit(x), nan = is_nan(y) | is_nan(x);
    errors.raise(underflow, flat & (slope < Format<T>::smallest_normal) & (height != 0) & !nan);
    return select(nan, y + x, copysign(select(flat, slope, angle(height * scale, width * scale, x)), y));
  }

 private:
  // The result up to its sign. Of x, only the sign is used.
  static KERNEL V angle(V height, V width, V x) {
    const V a = min(height, width), b = max(height, width);
    const V turned = select(a > b * arctan_reach<T>, V(1), 0);
    const V dividend = mul_add(-turned, b, a), divisor = mul_add(turned, a, b), q = dividend / divisor;

    // The nearest axis, in eighths of a turn, negated if the angle falls short of it.
    const V two = flip_sign(V(2), x);
    const V eighths = select(height > width, -two, two - 2) + turned;

    // The slope of atan at q is 1 / (1 + q^2).
    const V remainder = mul_add(-q, divisor, dividend), weight = rough_inverse(mul_add(q, dividend, divisor), 1);
    return arctan_combine(eighths, q, mul_add(remainder, weight, eighths * quarter_pi_lo<T>));
  }
};

}  // namespace fastmath
