// What the logarithms share: x = 2^k (1 + f), with 1 + f in [sqrt(1/2), sqrt(2)).
#pragma once
#include "../kernel.hpp"
#include "coefficients.hpp"

namespace fastmath {

template <class T> struct LogReduced {
  Lanes<T> k, f;
};

// The bits of 2^k, less those of 1, for the k of a positive normal x.
template <class T> KERNEL Lanes<Unsigned<T>> log_exponent_field(Lanes<T> x) {
  const Lanes<T> sqrt_half = by_precision<T>(0x1.6a09e6p-1f, 0x1.6a09e667f3bcdp-1);
  return (bits(x) - bits(sqrt_half)) & ~Format<T>::fraction;
}

KERNEL F32 exponent_of_field(U32 field) { return to_float(signed_bits(field) >> 23); }

// AVX2 has neither a signed 64-bit shift nor a conversion, so k is read from the fraction of 2^52.
KERNEL F64 exponent_of_field(U64 field) {
#if defined(FASTMATH_ISA_AVX2)
  return from_bits((field >> 52) ^ 0x4330000000000800) - (0x1p52 + 2048);
#else
  return to_float(signed_bits(field) >> 52);
#endif
}

template <class T> KERNEL LogReduced<T> log_reduce(Lanes<T> x) {
  const auto field = log_exponent_field(x);
  return {exponent_of_field(field), from_bits(bits(x) - field) - 1};
}

// The same for a positive x that may be subnormal.
template <class T> KERNEL LogReduced<T> log_reduce_any(Lanes<T> x) {
  const Mask<T> subnormal = x < Format<T>::smallest_normal;
  const LogReduced<T> reduced = log_reduce(select(subnormal, x * T(0x1p60), x));
  return {select(subnormal, reduced.k - 60, reduced.k), reduced.f};
}

// log(1 + f) = 2s + rest, where s = f / (2 + f). `rest` takes in the rounding error of s, and is at
// most 1% of the whole, so the sum is good to a few hundredths of a unit in the last place.
struct LogSeries {
  F64 s, twice_s, rest;
};

KERNEL LogSeries log_series(F64 f) {
  const F64 s = f / (f + 2), twice_s = s + s, square = s * s;
  const F64 residual = mul_add(-s, f, f - twice_s);
  return {s, twice_s, mul_add(s, mul_add(square, atanh_tail(square), -residual), residual)};
}

// C99's logarithm of zero, negative numbers, infinity and NaN.
template <class T> KERNEL Lanes<T> log_special(Lanes<T> x, Errors<T>& errors) {
  const Mask<T> zero = x == 0, negative = x < 0;
  errors.raise(divide_by_zero, zero);
  errors.raise(invalid, negative);
  return select(zero, -infinity<T>(), select(negative, not_a_number<T>(), x + x));
}

// A logarithm's kernel, given Base::combine(k, f) = log_base(2^k (1 + f)).
template <class T, class Base> struct Logarithm {
  static KERNEL Attempt<T> apply(Lanes<T> x) {
    return {Base::combine(log_reduce(x)), outside(x, Format<T>::smallest_normal, Format<T>::largest)};
  }

  static KERNEL Lanes<T> cold(Lanes<T> x, Errors<T>& errors) {
    const Lanes<T> special = log_special(x, errors);
    const Mask<T> subnormal = (x > 0) & (x < Format<T>::smallest_normal);
    return any(subnormal) ? select(subnormal, Base::combine(log_reduce_any(x)), special) : special;
  }
};

}  // namespace fastmath
