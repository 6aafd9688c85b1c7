// log1p(x): k comes from the rounded 1 + x, and f = (1 + x) / 2^k - 1 from x itself. With 1 + f in
// [3/4, 3/2), f is exact until x is so large that the 1 no longer matters, but for the float just below 1/2.
//
// The worst errors found, in ULP, as tools/accuracy/worst.py writes them:
//   log1p float32: 0.951 at -0x1.40067ap-1
//   log1p float64: 0.818 at -0x1.7e45fbb31855ep-2
#pragma once
#include "log.hpp"

namespace fastmath {

template <class T> struct Log1p {
  using V = Lanes<T>;

  // Above this, 2^-k would be subnormal.
  static constexpr T huge = Format<T>::largest / 8;

  static KERNEL Attempt<T> apply(V x) {
    const V one_plus_x = x + 1;
    const Exponent<T> k(one_plus_x, 0.75);
    const V scale = k.divide(1), f = mul_add(x, scale, -(1 - scale));  // in this form -0 stays -0
    return {combine({k, f}), outside(one_plus_x, Format<T>::smallest_normal, huge)};
  }

  static KERNEL V cold(V x, Errors<T>& errors) {
    const V special = log_special(x + 1, errors);
    const Mask<T> large = (x > huge) & (x < infinity<T>());
    return any(large) ? select(large, BaseE::combine(log_reduce(x)), special) : special;
  }

  static KERNEL V combine(LogReduced<T> x) {
    if constexpr (is_same<T, f32>) {
      return BaseE::combine(x, log1p_tail(x.f));
    } else {
      const LogQuotient q(x.f);
      return BaseE::combine(x.k, q, log1p_tail(q.square));
    }
  }
};

}  // namespace fastmath
