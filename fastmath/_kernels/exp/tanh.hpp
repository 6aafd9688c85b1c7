// tanh(x) is odd, and is computed for a = |x|.
//
// float32 has a polynomial of degree 7 for each of eight intervals.
//
// float64 would need too many of those, and uses the addition formula. With a = k log(2) / 2 + r, the first term's tanh
// is m / p, where m = 2^k - 1 and p = 2^k + 1. The second's is r / c, where c = r coth(r) has a short even series.
// Together they give tanh(a) = (m c + p r) / (p c + m r). A rough quotient is corrected once by its remainder.
//
// The worst errors found, in ULP, as tools/accuracy/worst.py writes them:
//   tanh float32: 0.808 at 0x1.89c5e4p+0
//   tanh float64: 0.708 at 0x1.2e365e4e534d7p+4
#pragma once
#include "reduce.hpp"

namespace fastmath {

// From 9.1 on the result is 1.
KERNEL F32 odd_tanh(F32 x) {
  const F32 a = min(F32(9.1f), abs(x));
  const U32 piece = bits(min(F32(7), abs(x)) + 0.5f) >> 22;
  const F32 t = a - lookup(tanh_pieces.centres, piece);
  // In the first piece t stands in for the value, so that the slope's rounding counts for little.
  return flip_sign(mul_add(t, tanh_pieces.slope(piece, t), max(lookup(tanh_pieces.values, piece), t)), x);
}

// From 19.1 on the result is 1. The quotient is negated, since with that sign nothing else needs negating.
KERNEL F64 odd_tanh(F64 x) {
  const F64 a = min(F64(19.1), abs(x));
  const auto power = PowerOfTwo<f64>::nearest(a, 2 * log2e_hi<f64>);
  // Once p is rounded, all that matters is that m is 2 less.
  const F64 p = power.value() + 1, m = p - 2;
  const F64 r = mul_add(power.k, -ln2<f64> / 2, a), square = r * r, c_minus_1 = square * coth_tail(square);
  const F64 inverse = -1 / mul_add(p, c_minus_1, mul_add(m, r, p));

  // With a quotient of 12 bits, the remainder is c of_c + r of_r, in which both factors are exact.
  const F64 rough = from_bits(bits(mul_add(p, r, m) * inverse) & ~(Format<f64>::fraction >> 11));
  const F64 of_c = mul_add(rough, p, m), of_r = mul_add(rough, m, p);
  // What r lacks of log(2) counts only for small k, where of_r is near 3.
  const F64 remainder = mul_add(power.k, -3 * ln2_rest<f64> / 2, mul_add(r, of_r, of_c));
  return flip_sign(mul_add(mul_add(c_minus_1, of_c, remainder), inverse, rough), from_bits(~bits(x)));
}

// No lane is rare, but MKL's binding needs this form.
template <class T> struct Tanh {
  static KERNEL Attempt<T> apply(Lanes<T> x) { return {odd_tanh(x), Mask<T>()}; }
  static KERNEL Lanes<T> cold(Lanes<T> x, Errors<T>&) { return x; }
};

}  // namespace fastmath
