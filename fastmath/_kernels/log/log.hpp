// log(x) = k log(2) + log(1 + f). float32 has one polynomial, and float64 the series of atanh, for one division.
//
// The worst errors found, in ULP, as tools/accuracy/worst.py writes them:
//   log float32: 0.920 at 0x1.91059cp+0
//   log float64: 0.764 at 0x1.46c7b0c980a9bp-1
#pragma once
#include "reduce.hpp"

namespace fastmath {

struct BaseE {
  // log(2) rounded to float32 is so close that it needs no low part.
  static KERNEL F32 combine(LogReduced<f32> x, F32 tail) {
    return x.k.times_plus(ln2<f32>, mul_add(tail, x.f * x.f, x.f));
  }

  static KERNEL F64 combine(Exponent<f64> k, LogQuotient q, F64 tail) {
    const F64 low = mul_add(q.s, mul_add(q.square, tail, q.excess), k.times_plus(ln2_lo<f64>, -q.excess));
    return k.times_plus(ln2_hi<f64>, mul_add(q.s, 2, low));
  }

  static KERNEL F32 combine(LogReduced<f32> x) { return combine(x, log_tail(x.f)); }

  static KERNEL F64 combine(LogReduced<f64> x) {
    const LogQuotient q(x.f);
    return combine(x.k, q, log_tail(q.square));
  }
};

template <class T> struct Log : Logarithm<T, BaseE> {};

}  // namespace fastmath
