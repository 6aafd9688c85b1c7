// atan(x) = k pi/4 + atan(q), where q is x, (x - 1) / (x + 1) or -1 / x.
//
// The worst errors found, in ULP, as tools/accuracy/worst.py writes them:
//   arctan float32: 0.909 at 0x1.8aa64ep+0
//   arctan float64: 0.907 at 0x1.8ea0eed6fd257p+0
#pragma once
#include "../trig/near_zero.hpp"
#include "coefficients.hpp"

namespace fastmath {

// The polynomial's range. Past it the result is above 1/2 and |q| below 1/4, so that q's roundings count little.
template <class T> constexpr T arctan_reach = T(0.6);

// eighths pi/4 + atan(q) + correction, given `low`: the correction plus the low part of the first term.
template <class T> KERNEL Lanes<T> arctan_combine(Lanes<T> eighths, Lanes<T> q, Lanes<T> low) {
  const Lanes<T> square = q * q;
  return mul_add(eighths, quarter_pi_hi<T>, q + mul_add(q * square, arctan_tail(square), low));
}

template <class T> struct Arctan {
  using V = Lanes<T>;

  static KERNEL Attempt<T> apply(V x) {
    const V magnitude = abs(x);
    // The point (1, |x|) is turned back by the angle of (along, across).
    const V across = select(magnitude > arctan_reach<T>, V(1), 0), along = select(magnitude < 2, V(1), 0);
    const V q = mul_add(magnitude, along, -across) / mul_add(magnitude, across, along), eighths = (across - along) + 1;
    return {flip_sign(arctan_combine(eighths, q, eighths * quarter_pi_lo<T>), x), not_positive_normal(magnitude)};
  }

  static KERNEL V cold(V x, Errors<T>& errors) {
    constexpr T right_angle = 2 * (quarter_pi_hi<T> + quarter_pi_lo<T>);
    return select(is_infinite(x), flip_sign(V(right_angle), x), tiny_argument_itself(x, errors));
  }
};

}  // namespace fastmath
