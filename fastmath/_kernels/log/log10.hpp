// log10(x) = k log10(2) + log10(1 + f), by the methods of log2.hpp.
//
// The worst errors found, in ULP, as tools/accuracy/worst.py writes them:
//   log10 float32: 0.807 at 0x1.7ffa26p-1
//   log10 float64: 0.864 at 0x1.511dc76b0fdafp-1
#pragma once
#include "tabled.hpp"

namespace fastmath {

struct Base10 {
  static KERNEL F32 combine(F32 k, U32 eighth, F32 r) {
    const Pair<f32> entry = lookup_pair(log10_of_eighths, eighth);
    const F32 low = mul_add(r, log10_tail(r), mul_add(k, log10_2_lo<f32>, entry.lo));
    return mul_add(k, log10_2_hi<f32>, entry.hi) + mul_add(r, log10e_hi<f32>, low);
  }

  // As in log2, the excess goes without its factor of 1 - s.
  static KERNEL F64 combine(LogReduced<f64> x) {
    const LogQuotient q(x.f);
    const F64 low = mul_add(q.s, log10_tail(q.square), x.k.times_plus(log10_2_lo<f64>, q.excess * -log10e_hi<f64>));
    return x.k.times_plus(log10_2_hi<f64>, mul_add(q.s, 2 * log10e_hi<f64>, low));
  }
};

template <class T> struct Log10 : Either<is_same<T, f32>, TabledLogarithm<Base10>, Logarithm<T, Base10>> {};

}  // namespace fastmath
