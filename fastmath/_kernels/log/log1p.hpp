// log1p(x): k comes from the rounded 1 + x, and f = (1 + x) / 2^k - 1 from x itself.
#pragma once
#include "log.hpp"

namespace fastmath {

template <class T> struct Log1p {
  using V = Lanes<T>;

  // Above this, 2^-k would be subnormal.
  static constexpr T huge = Format<T>::largest / 8;

  static KERNEL Attempt<T> apply(V x) {
    const V one_plus_x = x + 1;
    const auto field = log_exponent_field(one_plus_x);
    const V k = exponent_of_field(field), scale = from_bits(bits(V(1)) - field), offset = scale - 1;
    const V f = mul_add(x, scale, offset);

    // f is rounded only for x in [sqrt(2) - 1, 1/2), where the logarithm's slope is near 1.375.
    const V lost = mul_add(x, scale, offset - f);
    const V y = BaseE::combine(LogReduced<T>{k, f}, mul_add(lost, T(1.375), k * ln2_lo<T>));
    return {from_bits(bits(y) | sign_bit(x)), outside(one_plus_x, Format<T>::smallest_normal, huge)};
  }

  static KERNEL V cold(V x, Errors<T>& errors) {
    const V special = log_special(x + 1, errors);
    const Mask<T> large = (x > huge) & (x < infinity<T>());
    return any(large) ? select(large, BaseE::combine(log_reduce(x)), special) : special;
  }
};

}  // namespace fastmath
