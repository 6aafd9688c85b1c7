// With |x| = k log(2) / 2 + r, p = 2^k + 1, m = 2^k - 1 and c = r coth(r),
// tanh|x| = (m c + p r) / (p c + m r). The series of c is even and very short.
#pragma once
#include "reduce.hpp"

namespace fastmath {

template <class T> struct Tanh {
  using V = Lanes<T>;

  // From here on the result is 1.
  static constexpr T saturation = by_precision<T>(9.1f, 19.1);
  static constexpr Unsigned<T> leading_bits = ~(Format<T>::fraction >> 11);

  // No lane is rare, but MKL's binding needs this form.
  static KERNEL Attempt<T> apply(V x) {
    return {flip_sign(negated(min(V(saturation), abs(x))), from_bits(~bits(x))), Mask<T>()};
  }
  static KERNEL V cold(V x, Errors<T>&) { return x; }

  // -tanh(x) for x >= 0. With this sign nothing below needs negating.
  static KERNEL V negated(V x) {
    const auto power = PowerOfTwo<T>::nearest(x, 2 * log2e_hi<T>);
    // Once p is rounded, all that matters is that m is 2 less.
    const V p = power.value() + 1, m = p - 2;
    const V r = mul_add(power.k, -ln2<T> / 2, x), square = r * r, c_minus_1 = square * coth_tail(square);
    const V inverse = -1 / mul_add(p, c_minus_1, mul_add(m, r, p));

    // A rough quotient of few bits leaves the remainder c a + r b, in which a and b are exact.
    const V rough = from_bits(bits(mul_add(p, r, m) * inverse) & leading_bits);
    const V a = mul_add(rough, p, m), b = mul_add(rough, m, p);
    V remainder = mul_add(r, b, a);
    // What r lacks of log(2) counts only in float64 and for small k, where b is near 3.
    if constexpr (is_same<T, f64>) remainder = mul_add(power.k, -3 * ln2_rest<T> / 2, remainder);
    return mul_add(mul_add(c_minus_1, a, remainder), inverse, rough);
  }
};

}  // namespace fastmath
