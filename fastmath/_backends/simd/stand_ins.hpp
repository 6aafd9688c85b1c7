// Rounding exact sums, and their means, in vectors.
#pragma once
#include "_kernels/folds/digits.hpp"

namespace fastmath {

// It is never a number of fewer digits, unless the pair is.
KERNEL F64 rounded_to_odd(Pair<f64> x) { return from_bits(bits_rounded_to_odd(x)); }

// A normalised pair times a power of two, which rounds as an exact sum does. The pair is that sum, or else no number
// of a few more digits than a result lies between them or at either. A mean needs as many more as its count has.
struct StandIn {
  Pair<f64> pair;
  I64 exponent;

  // From the first digits in base 2^32, the sign of the rest, and the exponent of the first digit's unit. A digit has
  // a sign of its own and is at most 3/4 of the base, so the first that is not 0 gives the sign of all from there on.
  static KERNEL StandIn of_digits(F64 first, F64 second, F64 third, F64 fourth, F64 rest, I64 exponent) {
    const Pair<f64> high = ordered_sum(first * 0x1p64, second * 0x1p32);
    const F64 low = (fourth + select(rest != 0, copysign(F64(0.5), rest), 0)) * 0x1p-32;
    return {ordered_sum(high.hi, rounded_to_odd(ordered_sum(high.lo + third, low))), exponent - 64};
  }

  // The float64 that narrows to the nearest T. A sum that is subnormal needs no rounding.
  template <class T> KERNEL F64 sum(bool to_odd) const {
    Mask<f64> none = {}, ignored;
    const F64 y = rounded_within<T>(pair, 0, none, to_odd, ignored);
    return is_same<T, f32> ? y * two_to_the(exponent) : scaled(y, exponent);
  }

  // The pair is 0 or at least 2^-800.
  template <class T> KERNEL F64 mean(F64 count, bool to_odd) const {
    const auto over_count = [&](F64 x) __attribute__((always_inline)) {
      const F64 quotient = x / count;
      return Pair<f64>{quotient, mul_add(-quotient, count, x)};  // and the remainder
    };
    if constexpr (is_same<T, f32>) return StandIn{over_count(rounded_to_odd(pair)), exponent}.sum<T>(to_odd);

    const Pair<f64> first = over_count(pair.hi), second = over_count(rounded_to_odd(exact_sum(first.lo, pair.lo)));
    Pair<f64> y = ordered_sum(first.hi, rounded_to_odd(second));
    if (any(exponent < 0)) {
      // Added to the least normal number, it is rounded as a subnormal is.
      const F64 normal = copysign(two_to_the(max(-1022 - exponent, I64(-1022))), y.hi);
      const Pair<f64> sum = ordered_sum(normal, y.hi);
      const F64 subnormal = (sum.hi + rounded_to_odd(exact_sum(sum.lo, y.lo))) - normal;
      y.hi = select(abs(y.hi) < abs(normal), copysign(subnormal, y.hi), y.hi);
    }
    return StandIn{y, exponent}.sum<T>(to_odd);
  }
};

}  // namespace fastmath
