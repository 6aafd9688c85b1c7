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

// Up to here a power of ten has so few bits that no quotient by it comes near the midpoint of two floats.
template <class T> constexpr T longest_short_scale = is_same<T, f32> ? T(1e9) : T(1e22);

template <class T> KERNEL Lanes<T> over_scale(Lanes<T> x, Lanes<T> scale) { return x / scale; }

// The same bits for a short scale, without the divider. In this form a zero keeps its sign.
template <class T> KERNEL Lanes<T> over_scale(Lanes<T> x, Lanes<T> scale, Lanes<T> inverse) {
  const Lanes<T> rough = x * inverse;
  return mul_add(mul_add(rough, scale, -x), -inverse, rough);
}

// Gives a kernel the inverse of a short scale as a third input.
template <class T, class WithInverse> struct ShortScales {
  template <class Run> static KERNEL bool for_uniform(T scale, Run run) {
    return scale <= longest_short_scale<T> && run(WithInverse(), scale, 1 / scale);
  }
};

// NumPy's three steps, each rounded.
template <class T, bool Away, class... Inverse> struct FractionSteps {
  static KERNEL Lanes<T> apply(Lanes<T> x, Lanes<T> scale, Inverse... inverse) {
    const Lanes<T> scaled = x * scale;
    return select(has_that_digit(scaled), over_scale(nearest_whole<Away>(scaled), scale, inverse...), x);
  }
};

template <class T, bool Away, class... Inverse> struct TensSteps {
  static KERNEL Attempt<T> apply(Lanes<T> x, Lanes<T> scale, Inverse... inverse) {
    const Lanes<T> scaled = over_scale(x, scale, inverse...);
    const Lanes<T> y = select(has_that_digit(scaled), nearest_whole<Away>(scaled) * scale, x);
    return {y, is_infinite(y)};
  }

  static KERNEL Lanes<T> cold(Lanes<T> x, Lanes<T>, Inverse..., Errors<T>& errors) {
    errors.raise(overflow, is_finite(x));
    return copysign(infinity<T>(), x);
  }
};

template <class T, bool Away>
struct ScaledFraction : FractionSteps<T, Away>, ShortScales<T, FractionSteps<T, Away, Lanes<T>>> {};
template <class T, bool Away> struct ScaledTens : TensSteps<T, Away>, ShortScales<T, TensSteps<T, Away, Lanes<T>>> {};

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
