// log2(x) = k + log2(1 + f), which is exact at powers of two.
#pragma once
#include "reduce.hpp"

namespace fastmath {

struct Base2 {
  static KERNEL F32 combine(LogReduced<f32> x) {
    return x.k.times_plus(1, mul_add(x.f, log2e_hi<f32>, log2_tail(x.f) * x.f));
  }

  // Taking the excess without its factor of 1 - s saves an operation, for a tenth of a unit.
  static KERNEL F64 combine(LogReduced<f64> x) {
    const LogQuotient q(x.f);
    const F64 low = mul_add(q.s, log2_tail(q.square), q.excess * -log2e_hi<f64>);
    return x.k.times_plus(1, mul_add(q.s, 2 * log2e_hi<f64>, low));
  }
};

template <class T> struct Log2 : Logarithm<T, Base2> {};

}  // namespace fastmath
