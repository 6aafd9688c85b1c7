// A float32 logarithm from a table of eight. With x = 2^k m for m in [1, 2), and c a short number near 1 / m,
// log(x) = k log(2) - log(c) + log(1 + r), where r = c m - 1 is exact. The high parts of the first two terms add up
// exactly, and on either side of 1 they cancel.
#pragma once
#include "reduce.hpp"

namespace fastmath {

// The kernel, given Base::combine(k, eighth, r).
template <class Base> struct TabledLogarithm {
  static KERNEL Attempt<f32> apply(F32 x) { return {of(x, exponent(x)), not_positive_normal(x)}; }

  static KERNEL F32 cold(F32 x, Errors<f32>& errors) {
    const F32 special = log_special(x, errors), raised = x * 0x1p60f;
    const Mask<f32> subnormal = (x > 0) & (x < Format<f32>::smallest_normal);
    return any(subnormal) ? select(subnormal, of(raised, exponent(raised) - 60), special) : special;
  }

 private:
  static KERNEL F32 of(F32 x, F32 k) {
    const U32 eighth = bits(x) >> 20;
    return Base::combine(k, eighth, mul_add(mantissa(x), lookup(log_inverses, eighth), -1));
  }
};

}  // namespace fastmath
