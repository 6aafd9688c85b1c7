// log2(x) = k + log2(1 + f), which is exact at powers of two. float32 takes f from a table of eight and has a short
// polynomial. float64 has the series of atanh, for one division.
//
// The worst errors found, in ULP, as tools/accuracy/worst.py writes them:
//   log2 float32: 0.802 at 0x1.bd2a0cp-1
//   log2 float64: 0.889 at 0x1.6a09e667eb439p-1
#pragma once
#include "tabled.hpp"

namespace fastmath {

struct Base2 {
  static KERNEL F32 combine(F32 k, U32 eighth, F32 r) {
    const Pair<f32> entry = lookup_pair(log2_of_eighths, eighth);
    return (k + entry.hi) + mul_add(r, log2e_hi<f32>, mul_add(r, log2_tail(r), entry.lo));
  }

  // Taking the excess without its factor of 1 - s saves an operation, for a tenth of a unit.
  static KERNEL F64 combine(LogReduced<f64> x) {
    const LogQuotient q(x.f);
    const F64 low = mul_add(q.s, log2_tail(q.square), q.excess * -log2e_hi<f64>);
    return x.k.times_plus(1, mul_add(q.s, 2 * log2e_hi<f64>, low));
  }
};

template <class T> struct Log2 : Either<is_same<T, f32>, TabledLogarithm<Base2>, Logarithm<T, Base2>> {};

}  // namespace fastmath
