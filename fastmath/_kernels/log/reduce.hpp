// What the logarithms share: x = 2^k (1 + f), with 1 + f near 1.
#pragma once
#include "../kernel.hpp"
#include "coefficients.hpp"

namespace fastmath {

// The k for which x / 2^k is in [low, 2 low), of a positive normal x.
template <class T> struct Exponent {
  // Added to a float's bits, this divides it by 2^k.
  Lanes<Unsigned<T>> field;

  // -k / unit. Converting the field as it stands saves a shift, and its scale goes into the constants.
  Lanes<T> negated;

#if defined(FASTMATH_ISA_AVX2)
  static constexpr bool converts_field = is_same<T, f32>;
#else
  static constexpr bool converts_field = true;
#endif
  static constexpr T unit = converts_field ? T(1) / (1ull << Format<T>::fraction_bits) : 1;

  KERNEL Exponent(Lanes<T> x, T low) {
    field = (bits(Lanes<T>(low)) + Format<T>::fraction - bits(x)) & ~Format<T>::fraction;
    // AVX2 cannot convert 64-bit integers, so there -k is read from the fraction of 2^52.
    if constexpr (converts_field) negated = to_float(signed_bits(field));
    else negated = from_bits((field >> 52) ^ 0x4330000000000800) - (0x1p52 + 2048);
  }

  KERNEL Lanes<T> divide(Lanes<T> x) const { return from_bits(bits(x) + field); }
  KERNEL Lanes<T> times(T factor) const { return negated * (-factor * unit); }

  // k factor + addend, rounded once. For k = 0 and a positive factor, a zero addend keeps its sign.
  KERNEL Lanes<T> times_plus(T factor, Lanes<T> addend) const { return mul_add(negated, -factor * unit, addend); }

  KERNEL void add(Lanes<T> change) { negated = mul_add(change, -1 / unit, negated); }
};

template <class T> struct LogReduced {
  Exponent<T> k;
  Lanes<T> f;
};

// 1 + f is in [sqrt(1/2), sqrt(2)).
template <class T> KERNEL LogReduced<T> log_reduce(Lanes<T> x) {
  const Exponent<T> k(x, by_precision<T>(0x1.6a09e6p-1f, 0x1.6a09e667f3bcdp-1));
  return {k, k.divide(x) - 1};
}

// The same for a positive x that may be subnormal.
template <class T> KERNEL LogReduced<T> log_reduce_any(Lanes<T> x) {
  const Mask<T> subnormal = x < Format<T>::smallest_normal;
  LogReduced<T> reduced = log_reduce(select(subnormal, x * T(0x1p60), x));
  reduced.k.add(select(subnormal, Lanes<T>(-60), 0));
  return reduced;
}

// log(1 + f) = 2 atanh(f / (2 + f)). With s the rounded quotient, that is 2 atanh(s) - excess (1 - s).
struct LogQuotient {
  F64 s, square, excess;

  KERNEL explicit LogQuotient(F64 f) : s(f / (f + 2)), square(s * s), excess(mul_add(s, f, mul_add(s, 2, -f))) {}
};

// C99's logarithm of zero, negative numbers, infinity and NaN.
template <class T> KERNEL Lanes<T> log_special(Lanes<T> x, Errors<T>& errors) {
  const Mask<T> zero = x == 0, negative = x < 0;
  errors.raise(divide_by_zero, zero);
  errors.raise(invalid, negative);
  return select(zero, -infinity<T>(), select(negative, not_a_number<T>(), x + x));
}

// A logarithm's kernel, given Base::combine(k, f) = log_base(2^k (1 + f)). Each adds the multiple of k
// last. Where the two terms cancel most, that sum is exact.
template <class T, class Base> struct Logarithm {
  static KERNEL Attempt<T> apply(Lanes<T> x) { return {Base::combine(log_reduce(x)), not_positive_normal(x)}; }

  static KERNEL Lanes<T> cold(Lanes<T> x, Errors<T>& errors) {
    const Lanes<T> special = log_special(x, errors);
    const Mask<T> subnormal = (x > 0) & (x < Format<T>::smallest_normal);
    return any(subnormal) ? select(subnormal, Base::combine(log_reduce_any(x)), special) : special;
  }
};

}  // namespace fastmath
