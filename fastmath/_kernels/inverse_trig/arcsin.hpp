// asin(x) is a polynomial up to 1/2, and pi/2 - 2 asin(sqrt((1 - x) / 2)) beyond.
//
// The worst errors found, in ULP, as tools/accuracy/worst.py writes them:
//   arcsin float32: 0.703 at 0x1.0ed4cap-1
//   arcsin float64: 0.751 at -0x1.048a312883ab5p-1
#pragma once
#include "../trig/near_zero.hpp"
#include "coefficients.hpp"
#include "rough_inverse.hpp"

namespace fastmath {

// What arcsin and arccos share.
template <class T> struct ArcsinReduced {
  using V = Lanes<T>;

  Mask<T> beyond_half;

  // The polynomial's argument: x^2, or (1 - |x|) / 2 beyond 1/2.
  V z;

  // sqrt(2 - 2|x|), which is twice the root of z, and what its square lacks.
  V root, residual;

  KERNEL explicit ArcsinReduced(V magnitude) : beyond_half(magnitude > T(0.5)) {
    const V gap = 1 - magnitude, radicand = gap + gap;
    z = min(magnitude * magnitude, gap * T(0.5));
    root = sqrt(radicand);
    residual = select(beyond_half, mul_add(-root, root, radicand), 0);
  }

  // eighths pi/4 + asin(s) for s = ±x, and eighths pi/4 + 2 asin(s / 2) for s = ±root.
  KERNEL V plus_eighths_of_a_turn(V s, V eighths) const {
    const Pair<T> sum = ordered_sum(eighths * quarter_pi_hi<T>, s);
    const V low = mul_add(residual, rough_inverse(s, 0.5), mul_add(eighths, quarter_pi_lo<T>, sum.lo));
    return sum.hi + mul_add(s * z, arcsin_tail(z), low);
  }
};

// NaN beyond ±1, and `otherwise` in the other lanes.
template <class T> KERNEL Lanes<T> invalid_beyond_one(Lanes<T> x, Lanes<T> otherwise, Errors<T>& errors) {
  const Mask<T> beyond = abs(x) > 1;
  errors.raise(invalid, beyond);
  return select(beyond, not_a_number<T>(), otherwise);
}

template <class T> struct Arcsin {
  using V = Lanes<T>;
  static constexpr int unroll = 2;

  static KERNEL Attempt<T> apply(V x) {
    const V magnitude = abs(x);
    const ArcsinReduced<T> reduced(magnitude);
    const V s = select(reduced.beyond_half, reduced.root, magnitude), eighths = select(reduced.beyond_half, V(-2), 0);
    return {copysign(reduced.plus_eighths_of_a_turn(s, eighths), x), outside(magnitude, Format<T>::smallest_normal, 1)};
  }

  static KERNEL V cold(V x, Errors<T>& errors) {
    return invalid_beyond_one(x, tiny_argument_itself(x, errors), errors);
  }
};

}  // namespace fastmath
