// log2(x) = k + log2(1 + f), which is exact at powers of two.
#pragma once
#include "reduce.hpp"

namespace fastmath {

struct Base2 {
  static KERNEL F32 combine(LogReduced<f32> x) { return x.k + mul_add(x.f, log2e_hi<f32>, log2_tail(x.f) * x.f); }

  static KERNEL F64 combine(LogReduced<f64> x) {
    const LogSeries series = log_series(x.f);
    const F64 low = mul_add(series.rest, log2e_hi<f64>, series.twice_s * log2e_lo<f64>);
    return x.k + mul_add(series.twice_s, log2e_hi<f64>, low);
  }
};

template <class T> struct Log2 : Logarithm<T, Base2> {};

}  // namespace fastmath
