// Signs, special values, polynomials and error-free sums, built on the lane operations.
#pragma once
#include "lanes/lanes.hpp"

namespace fastmath {

template <class T> KERNEL Lanes<T> infinity() { return from_bits(Lanes<Unsigned<T>>(Format<T>::infinity)); }
template <class T> KERNEL Lanes<T> not_a_number() {
  return from_bits(Lanes<Unsigned<T>>(Format<T>::infinity | Format<T>::quiet));
}

template <class T> KERNEL Lanes<Unsigned<T>> sign_bit(Lanes<T> x) { return bits(x) & Format<T>::sign; }
template <class T> KERNEL Lanes<T> abs(Lanes<T> x) { return from_bits(bits(x) & (Format<T>::sign - 1)); }
template <class T> KERNEL Lanes<T> copysign(Lanes<T> x, Lanes<T> sign) {
  return from_bits(bits(abs(x)) | sign_bit(sign));
}

// |x|, which for an integer is unsigned, so that the minimum has one too.
template <class T> KERNEL auto magnitude(Lanes<T> x) {
  if constexpr (is_float<T>) return abs(x);
  else if constexpr (is_signed<T>) return bits(max(x, -x));
  else return x;
}

// x, negated where the sign bit of `sign` is set.
template <class T> KERNEL Lanes<T> flip_sign(Lanes<T> x, Lanes<T> sign) { return from_bits(bits(x) ^ sign_bit(sign)); }

template <class T> KERNEL Mask<T> is_nan(Lanes<T> x) { return x != x; }
template <class T> KERNEL Mask<T> is_infinite(Lanes<T> x) { return abs(x) == infinity<T>(); }
template <class T> KERNEL Mask<T> is_finite(Lanes<T> x) { return abs(x) < infinity<T>(); }
template <class T> KERNEL Mask<T> has_sign_bit(Lanes<T> x) { return signed_bits(x) < 0; }

// The lanes not in [low, high], NaN among them, for 0 <= low. It takes one addition and one signed
// comparison of the bits, which is all that AVX2 has.
template <class T> KERNEL Mask<T> outside(Lanes<T> x, typename Lanes<T>::Element low, typename Lanes<T>::Element high) {
  const auto to_most_negative = Format<T>::sign - bits(Lanes<T>(low));
  return signed_bits(bits(x) + to_most_negative) > signed_bits(bits(Lanes<T>(high)) + to_most_negative);
}

template <class T> KERNEL Mask<T> not_positive_normal(Lanes<T> x) {
#if defined(FASTMATH_HAS_CLASSIFY)
  return {native::not_positive_normal(x.raw)};
#else
  return outside(x, Format<T>::smallest_normal, Format<T>::largest);
#endif
}

// m and k of a positive normal x = 2^k m, with m in [1, 2). For any other x, targets differ.
template <class T> KERNEL Lanes<T> mantissa(Lanes<T> x) {
#if defined(FASTMATH_HAS_PARTS)
  return Lanes<T>::of(native::mantissa(x.raw));
#else
  return from_bits((bits(x) & Format<T>::fraction) | bits(Lanes<T>(1)));
#endif
}
KERNEL F32 exponent(F32 x) {
#if defined(FASTMATH_HAS_PARTS)
  return F32::of(native::exponent(x.raw));
#else
  // The caller has the mantissa anyway, and a shift would compete with its look-ups.
  return to_float(reinterpret<i32>(bits(x) - bits(mantissa(x)))) * 0x1p-23f;
#endif
}

// The first for float32 and the second for float64.
template <class T> KERNEL constexpr T by_precision(f32 single, f64 twice) {
  if constexpr (is_same<T, f32>) return single;
  else return twice;
}

// c0 + c1 x + c2 x^2 + ...
template <class T> KERNEL Lanes<T> horner(Lanes<T>, T c0) { return c0; }
template <class T, class... Rest> KERNEL Lanes<T> horner(Lanes<T> x, T c0, Rest... rest) {
  return mul_add(horner(x, rest...), x, c0);
}

// (c0 + c1 x) + x^2 (c2 + c3 x + ...)
template <class T, class... Rest> KERNEL Lanes<T> pairs(Lanes<T> x, Lanes<T> square, T c0, T c1, Rest... rest) {
  if constexpr (sizeof...(rest) < 2) return horner(x, c0, c1, rest...);
  else return mul_add(pairs(x, square, rest...), square, mul_add(x, c1, c0));
}

// Horner's polynomial with half its chain of dependent operations, for one more multiplication.
// The leading term is added last and alone, since its rounding matters most.
template <class T, class... Rest> KERNEL Lanes<T> in_pairs(Lanes<T> x, T c0, Rest... rest) {
  return mul_add(pairs(x, x * x, rest...), x, c0);
}

// A float32 function as a polynomial for each of a few intervals: f(centre + t) = value + t slope(t). Each row fits a
// register, so a coefficient costs one shuffle. Each centre is a point at which the value is almost exactly a float.
template <int Count, int Terms> struct Pieces {
  f32 centres[Count], values[Count], slopes[Terms][Count];

  template <int Power = 0> KERNEL F32 slope(U32 piece, F32 t) const {
    if constexpr (Power + 1 == Terms) return lookup(slopes[Power], piece);
    else return mul_add(slope<Power + 1>(piece, t), t, lookup(slopes[Power], piece));
  }
};

// An unevaluated sum, in which lo is much the smaller.
template <class T> struct Pair {
  Lanes<T> hi, lo;
};

// The pair at index % (Size / 2) of a table of pairs.
template <int Size> KERNEL Pair<f64> lookup_pair(const f64 (&table)[Size], U64 index) {
#if defined(FASTMATH_HAS_PAIR_LOADS)
  Pair<f64> pair;
  native::load_pairs<Size / 2>(table, index.raw, pair.hi.raw, pair.lo.raw);
  return pair;
#else
  return {lookup(table, index + index), lookup(table, index + index + 1)};
#endif
}

// In float32 the table has a row for each part.
template <int Count> KERNEL Pair<f32> lookup_pair(const f32 (&rows)[2][Count], U32 index) {
  return {lookup(rows[0], index), lookup(rows[1], index)};
}

// a + b exactly, for |a| >= |b| or a == 0.
template <class T> KERNEL Pair<T> ordered_sum(Lanes<T> a, Lanes<T> b) {
  const Lanes<T> hi = a + b;
  return {hi, (a - hi) + b};
}

// a + b exactly.
template <class T> KERNEL Pair<T> exact_sum(Lanes<T> a, Lanes<T> b) {
  const Lanes<T> hi = a + b, from_b = hi - a;
  return {hi, (a - (hi - from_b)) + (b - from_b)};
}

// a * b exactly, unless it underflows.
template <class T> KERNEL Pair<T> exact_product(Lanes<T> a, Lanes<T> b) {
  const Lanes<T> hi = a * b;
  return {hi, mul_add(a, b, -hi)};
}

}  // namespace fastmath
