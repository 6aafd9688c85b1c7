// log(x) = k log(2) + log(1 + f). The high part of log(2) is short, so its product with k is exact.
#pragma once
#include "reduce.hpp"

namespace fastmath {

struct BaseE {
  // log(1 + f) + low + k ln2_hi, for a small `low`.
  static KERNEL F32 combine(LogReduced<f32> x, F32 low) {
    return mul_add(x.k, ln2_hi<f32>, x.f + mul_add(log_tail(x.f) * x.f, x.f, low));
  }

  static KERNEL F64 combine(LogReduced<f64> x, F64 low) {
    const LogSeries series = log_series(x.f);
    return mul_add(x.k, ln2_hi<f64>, series.twice_s + (series.rest + low));
  }

  template <class T> static KERNEL Lanes<T> combine(LogReduced<T> x) { return combine(x, x.k * ln2_lo<T>); }
};

template <class T> struct Log : Logarithm<T, BaseE> {};

}  // namespace fastmath
