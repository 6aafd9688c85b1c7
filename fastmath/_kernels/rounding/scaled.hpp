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

// For a scale that is exact. A fused multiply-add recovers the error of the scaling.
template <class T> struct RoundFractionExact {
  static KERNEL Lanes<T> apply(Lanes<T> x, Lanes<T> scale, Lanes<T> away) {
    // Beside this power of two floats are whole numbers, so the sum rounds the exact product to one.
    constexpr T whole_from = 1ull << Format<T>::fraction_bits;
    const Lanes<T> size = abs(x), scaled = size * scale, shift = select(scaled < whole_from, Lanes<T>(whole_from), 0);
    Lanes<T> whole = mul_add(size, scale, shift) - shift;
    if (any(away != 0)) {
      const Mask<T> tie_went_down = (scaled - whole - T(0.5)) + mul_add(size, scale, -scaled) == 0;
      whole = select(tie_went_down & (away != 0), whole + 1, whole);
    }
    return select(has_that_digit(scaled), flip_sign(whole / scale, x), x);
  }
};

template <class T> struct RoundTensExact {
  static KERNEL Lanes<T> apply(Lanes<T> x, Lanes<T> scale, Lanes<T> away) {
    const Lanes<T> scaled = abs(x) / scale, below = floor(scaled);
    const Lanes<T> past_half = mul_add(scale, T(-0.5), mul_add(-below, scale, abs(x)));
    // At a tie, the quotient either is that tie or has been rounded to even already.
    const Mask<T> to_even = (past_half == 0) & (away == 0);
    const Lanes<T> whole = select(to_even, rint(scaled), select(past_half < 0, below, below + 1));
    return select(has_that_digit(scaled), flip_sign(whole * scale, x), x);
  }
};

}  // namespace fastmath
