// sin(pi x) and cos(pi x). With x = n/2 + r for |r| <= 1/4, the reduction is exact, so r needs no low part.
//
// The worst errors found, in ULP, as tools/accuracy/worst.py writes them:
//   sinpi float32: 0.872 at 0x1.003ad2p-2
//   sinpi float64: 0.889 at -0x1.7f7bb37fdb841p+23
//   cospi float32: 0.875 at 0x1.fb58e6p-3
//   cospi float64: 0.874 at -0x1.f1fed3398f09dp+5
#pragma once
#include "reduce.hpp"

namespace fastmath {

// sin(pi x + QuarterTurns pi/2).
template <class T, int QuarterTurns> struct OfHalfTurns {
  using V = Lanes<T>;
  static constexpr bool is_odd = QuarterTurns == 0;

  static KERNEL Attempt<T> apply(V x) {
    if constexpr (is_odd) return {flip_sign(of_moderate(abs(x)), x), outside(abs(x), tiny, moderate)};
    else return {of_moderate(x), signed_bits(abs(x)) > signed_bits(V(moderate))};
  }

  static KERNEL V cold(V x, Errors<T>& errors) {
    const V size = abs(x), without_whole_turns = mul_add(floor(size * T(0.5)), -2, size);
    V y = of_moderate(without_whole_turns);
    if constexpr (is_odd) {
      y = select(size < tiny, mul_add(size * lift, pi_hi<T>, size * lift * pi_lo<T>) * drop, y);
      errors.raise(underflow, (size < tiny) & (size != 0) & (y < Format<T>::smallest_normal));
      y = flip_sign(y, x);
    }
    errors.raise(invalid, is_infinite(x));
    return select(is_infinite(x), not_a_number<T>(), select(is_nan(x), x + x, y));
  }

 private:
  // Below `tiny`, the product with the low part of pi would underflow.
  static constexpr T tiny = is_same<T, f32> ? T(0x1p-100) : T(0x1p-960), lift = T(0x1p64), drop = T(0x1p-64);
  // Up to here, the shifter can round 2x.
  static constexpr T moderate = T(1ull << (Format<T>::fraction_bits - 3));

  static KERNEL V of_moderate(V x) {
    constexpr T shifter = quadrant_shifter<T> + QuarterTurns;
    const V shifted = mul_add(x, 2, shifter), r = mul_add(shifted - shifter, T(-0.5), x), square = r * r;
    const V sine = mul_add(r, pi_hi<T>, r * mul_add(square, sinpi_tail(square), pi_lo<T>));
    const V cosine = mul_add(square, cospi_tail(square), 1);
    constexpr int top_bit = 8 * sizeof(T) - 1;
    const V y = select(has_sign_bit(bits(shifted) << top_bit), cosine, sine);
    // The addition makes every zero positive.
    return flip_sign(y, from_bits(bits(shifted) << (top_bit - 1))) + 0;
  }
};

template <class T> struct Sinpi : OfHalfTurns<T, 0> {};
template <class T> struct Cospi : OfHalfTurns<T, 1> {};

}  // namespace fastmath
