// The reduction of an angle of any size (Payne and Hanek). With x = m 2^e for an integer m, the leading bits
// of 2/pi add only whole turns to x 2/pi, so a window of the bits after them is enough.
#pragma once
#include "reduce.hpp"

namespace fastmath {

// 2^e 2/pi modulo 4, in four parts of 48 bits. No float64 is within 2^-62 of a multiple of pi/2, so
// the 53 bits of m leave more than 70 of these that count.
struct TwoOverPiWindow {
  F64 parts[4];

  KERNEL explicit TwoOverPiWindow(F64 x) {
    // The table begins with 64 zeros, so the bit worth 2^(1 - e) has 62 + e before it.
    const U64 start = (bits(abs(x)) >> 52) - (Format<f64>::bias + 52 - 62);
    parts[0] = bits_from(start) * 0x1p-46;
    parts[1] = bits_from(start + 48) * 0x1p-94;
    parts[2] = bits_from(start + 96) * 0x1p-142;
    parts[3] = bits_from(start + 144) * 0x1p-190;
  }

 private:
  static KERNEL F64 bits_from(U64 position) {
    return to_float(signed_bits(lookup(two_over_pi_words, position >> 4) << (position & 15) >> 16));
  }
};

// The angle x + QuarterTurns pi/2, for a finite x beyond the moderate ones.
template <int QuarterTurns> KERNEL Angle<f64> reduce_huge_angle(F64 x) {
  const TwoOverPiWindow window(x);
  const F64 m = from_bits((bits(x) & (Format<f64>::sign | Format<f64>::fraction)) | bits(F64(0x1p52)));
  const Pair<f64> first = exact_product(m, window.parts[0]), second = exact_product(m, window.parts[1]),
                  third = exact_product(m, window.parts[2]);

  // Without its whole turns, the first product fits in one float.
  const Pair<f64> leading = exact_sum(mul_add(rint(first.hi * 0.25), -4, first.hi) + first.lo, second.hi);
  constexpr f64 shifter = quadrant_shifter<f64> + QuarterTurns;
  const F64 shifted = leading.hi + shifter;

  // Any of these terms may cancel what is left, so each sum keeps its error.
  const Pair<f64> a = exact_sum(leading.hi - (shifted - shifter), leading.lo), b = exact_sum(a.hi, second.lo),
                  c = exact_sum(b.hi, third.hi);
  const Pair<f64> fraction = ordered_sum(c.hi, (a.lo + b.lo) + (c.lo + mul_add(m, window.parts[3], third.lo)));

  const Pair<f64> r = exact_product(fraction.hi, F64(half_pi_hi<f64>));
  const F64 lo = mul_add(fraction.lo, half_pi_hi<f64>, mul_add(fraction.hi, half_pi_lo<f64>, r.lo));
  return {bits(shifted), ordered_sum(r.hi, lo)};
}

}  // namespace fastmath
