// What the inverse hyperbolic functions share. Each is the logarithm of some u, which is computed plainly.
// How far that u misses the equation that defines it then gives the logarithm's correction.
#pragma once
#include "../log/log.hpp"
#include "../undivided.hpp"

namespace fastmath {

// log(x) + correction, for a correction of a few roundings of 1.
KERNEL F32 corrected_log(LogReduced<f32> x, F32 correction) {
  return x.k.times_plus(ln2<f32>, x.f + mul_add(log_tail(x.f), x.f * x.f, correction));
}

KERNEL F64 corrected_log(LogReduced<f64> x, F64 correction) {
  const LogQuotient q(x.f);
  const F64 small_terms = x.k.times_plus(ln2_lo<f64>, correction - q.excess);
  const F64 low = mul_add(q.s, mul_add(q.square, log_tail(q.square), q.excess), small_terms);
  return x.k.times_plus(ln2_hi<f64>, mul_add(q.s, 2, low));
}

// Below this, the correction would be too large a part of the result, and asinh(x) and atanh(x) round to x.
template <class T> constexpr T inverse_hyperbolic_tiny = is_same<T, f32> ? T(0x1p-15) : T(0x1p-30);

// Above this, x^2 could overflow, and asinh(x) and acosh(x) round to log(2x).
template <class T> constexpr T inverse_hyperbolic_huge = is_same<T, f32> ? T(0x1p62) : T(0x1p510);

// log(2x) in the lanes where x is huge and finite, and `otherwise` in the rest.
template <class T> KERNEL Lanes<T> log_of_twice_where_huge(Lanes<T> x, Lanes<T> otherwise) {
  const Mask<T> huge = (x > inverse_hyperbolic_huge<T>) & (x < infinity<T>());
  if (!any(huge)) return otherwise;
  LogReduced<T> reduced = log_reduce(x);
  reduced.k.add(1);
  return select(huge, BaseE::combine(reduced), otherwise);
}

}  // namespace fastmath
