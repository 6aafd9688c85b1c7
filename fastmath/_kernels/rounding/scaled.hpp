// Rounding to decimal places by way of a power of ten, `scale`: multiplied for fractions, and divided for tens.
#pragma once
#include "../kernel.hpp"

namespace fastmath {

// From here on, a float's neighbours are further apart than the digit to be rounded, so it stays as it is.
template <class T> KERNEL Mask<T> has_that_digit(Lanes<T> scaled) {
  return abs(scaled) < T(2ull << Format<T>::fraction_bits);
}

template <bool Away, class T> KERNEL Lanes<T> nearest_whole(Lanes<T> x) {
  const Lanes<T> just_below_half = by_precision<T>(0x1.fffffep-2f, 0x1.fffffffffffffp-2);
  return Away ? trunc(x + copysign(just_below_half, x)) : rint(x);
}

// NumPy's three steps, each rounded.
template <class T, bool Away> struct ScaledFraction {
  static KERNEL Lanes<T> apply(Lanes<T> x, Lanes<T> scale) {
    const Lanes<T> scaled = x * scale;
    return select(has_that_digit(scaled), nearest_whole<Away>(scaled) / scale, x);
  }
};

template <class T, bool Away> struct ScaledTens {
  static KERNEL Attempt<T> apply(Lanes<T> x, Lanes<T> scale) {
    const Lanes<T> scaled = x / scale, y = select(has_that_digit(scaled), nearest_whole<Away>(scaled) * scale, x);
    return {y, is_infinite(y)};
  }

  static KERNEL Lanes<T> cold(Lanes<T> x, Lanes<T>, Errors<T>& errors) {
    errors.raise(overflow, is_finite(x));
    return copysign(infinity<T>(), x);
  }
};

template <class T> struct RoundFraction : ScaledFraction<T, false> {};
template <class T> struct RoundFractionAway : ScaledFraction<T, true> {};
template <class T> struct RoundTens : ScaledTens<T, false> {};
template <class T> struct RoundTensAway : ScaledTens<T, true> {};

// The whole number nearest to a true value, given its rounded form, and the sign of its excess over floor + 1/2.
// Wherever there is a tie, the rounded form either is that tie or has been rounded to even already.
template <class T> KERNEL Lanes<T> truly_nearest(Lanes<T> rounded, Lanes<T> past_half, Lanes<T> away) {
  const Lanes<T> below = floor(rounded);
  return select((past_half == 0) & (away == 0), rint(rounded), select(past_half < 0, below, below + 1));
}

// For a scale that is exact. A fused multiply-add recovers the error of the scaling.
template <class T> struct RoundFractionExact {
  static KERNEL Lanes<T> apply(Lanes<T> x, Lanes<T> scale, Lanes<T> away) {
    const Pair<T> scaled = exact_product(abs(x), scale);
    const Lanes<T> past_half = (scaled.hi - floor(scaled.hi) - T(0.5)) + scaled.lo;
    return select(has_that_digit(scaled.hi), flip_sign(truly_nearest(scaled.hi, past_half, away) / scale, x), x);
  }
};

template <class T> struct RoundTensExact {
  static KERNEL Lanes<T> apply(Lanes<T> x, Lanes<T> scale, Lanes<T> away) {
    const Lanes<T> scaled = abs(x) / scale;
    const Lanes<T> past_half = mul_add(scale, T(-0.5), mul_add(-floor(scaled), scale, abs(x)));
    return select(has_that_digit(scaled), flip_sign(truly_nearest(scaled, past_half, away) * scale, x), x);
  }
};

}  // namespace fastmath
