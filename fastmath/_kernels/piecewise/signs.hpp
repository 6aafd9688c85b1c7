// The functions that turn on the sign.
//
// The worst errors found, in ULP, as tools/accuracy/worst.py writes them:
//   softsign float32: 0.556 at 0x1.5ffffep+3
//   softsign float64: 0.556 at 0x1.7ffc299ac729ep+23
#pragma once
#include "../kernel.hpp"

namespace fastmath {

// Either zero gives +0, as in NumPy.
template <class T> struct Sign {
  static KERNEL Lanes<T> apply(Lanes<T> x) {
    if constexpr (is_float<T>) return select(is_nan(x), x, select(x == 0, 0, copysign(Lanes<T>(1), x)));
    else return max(min(x, 1), is_signed<T> ? T(-1) : T(0));
  }
};

template <class T> struct Copysign {
  static KERNEL Lanes<T> apply(Lanes<T> x, Lanes<T> sign) { return copysign(x, sign); }
};

template <class T> struct Heaviside {
  static KERNEL Lanes<T> apply(Lanes<T> x, Lanes<T> at_zero) {
    return select(x == 0, at_zero, select(x > 0, 1, max(0, x)));
  }
};

// The factor is chosen, and by an integer test, so that neither NaN nor the branch not taken raises an error.
template <class T> struct LeakyRelu : IeeeErrors {
  static KERNEL Lanes<T> apply(Lanes<T> x, Lanes<T> slope) { return x * select(has_sign_bit(x), slope, 1); }
};

// x / (1 + |x|). The plain quotient is 1.5 ULP off, so its residual is divided again, roughly, and added back.
template <class T> struct Softsign {
  static KERNEL Lanes<T> apply(Lanes<T> x) {
    const Lanes<T> a = min(T(0x1p60), abs(x));
    const Pair<T> divisor = ordered_sum(max(1, a), min(1, a));
    const Lanes<T> quotient = a / divisor.hi;
    const Lanes<T> residual = mul_add(-quotient, divisor.lo, mul_add(-quotient, divisor.hi, a));
    // Reflecting the bits about those of 1 gives a reciprocal that is at most an eighth too large.
    const Lanes<T> reciprocal = from_bits(bits(Lanes<T>(1)) + bits(Lanes<T>(1)) - bits(divisor.hi));
    return flip_sign(mul_add(residual, reciprocal, quotient), x);
  }
};

}  // namespace fastmath
