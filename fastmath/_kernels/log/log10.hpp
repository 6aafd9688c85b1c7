// log10(x) = k log10(2) + log10(1 + f). Where the two terms cancel most, their sum is exact.
#pragma once
#include "reduce.hpp"

namespace fastmath {

struct Base10 {
  static KERNEL F32 combine(LogReduced<f32> x) {
    const F32 low = mul_add(log10_tail(x.f), x.f, x.k * log10_2_lo<f32>);
    return mul_add(x.k, log10_2_hi<f32>, mul_add(x.f, log10e_hi<f32>, low));
  }

  static KERNEL F64 combine(LogReduced<f64> x) {
    const LogSeries series = log_series(x.f);
    const F64 low = mul_add(series.rest, log10e_hi<f64>, mul_add(series.twice_s, log10e_lo<f64>, x.k * log10_2_lo<f64>));
    return mul_add(x.k, log10_2_hi<f64>, mul_add(series.twice_s, log10e_hi<f64>, low));
  }
};

template <class T> struct Log10 : Logarithm<T, Base10> {};

}  // namespace fastmath
