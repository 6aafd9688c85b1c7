// 2^x = 2^k 2^r, where r = x - k is exact.
//
// The worst errors found, in ULP, as tools/accuracy/worst.py writes them:
//   exp2 float32: 0.879 at -0x1.f9fc6ap+6
//   exp2 float64: 0.844 at -0x1.ff3745bbc0ccbp+9
#pragma once
#include "reduce.hpp"

namespace fastmath {

template <class T> struct Exp2 {
  using V = Lanes<T>;

  static constexpr T lowest = 1 - Format<T>::bias;
  static constexpr T highest = by_precision<T>(0x1.fffffep6f, 0x1.fffffffffffffp9);

  static KERNEL Attempt<T> apply(V x) {
    const auto power = PowerOfTwo<T>::nearest(x);
    return {power.times(near_zero(x - power.k)), magnitude_above(x, -lowest)};
  }

  static KERNEL V cold(V x, Errors<T>& errors) {
    const auto power = PowerOfTwo<T>::nearest(x);
    const Mask<T> inexact = (x != power.k) | (x < lowest - Format<T>::fraction_bits);
    errors.raise(overflow, (x > highest) & (x < infinity<T>()));
    errors.raise(underflow, (x < lowest) & (x > -infinity<T>()) & inexact);
    return exponential_of_any(x, near_zero(x - power.k), power, lowest, highest);
  }

  static KERNEL V near_zero(V r) { return mul_add(exp2_slope(r), r, 1); }
};

}  // namespace fastmath
