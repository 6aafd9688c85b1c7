// exp(x) = 2^k exp(r), with one polynomial for exp(r).
//
// The worst errors found, in ULP, as tools/accuracy/worst.py writes them:
//   exp float32: 0.892 at -0x1.765026p+2
//   exp float64: 0.868 at -0x1.0a2b23617ef3ap+0
#pragma once
#include "reduce.hpp"

namespace fastmath {

template <class T> struct Exp {
  using V = Lanes<T>;

  static KERNEL Attempt<T> apply(V x) {
    const ExpReduced<T> reduced(x);
    return {reduced.power.times(reduced.rounded()), magnitude_above(x, -exp_lowest<T>)};
  }

  // This repeats nothing that `apply` has done, once both are inlined.
  static KERNEL V cold(V x, Errors<T>& errors) {
    const ExpReduced<T> reduced(x);
    errors.raise(overflow, (x > exp_highest<T>) & (x < infinity<T>()));
    errors.raise(underflow, (x < exp_lowest<T>) & (x > -infinity<T>()));
    return exponential_of_any(x, reduced.rounded(), reduced.power, exp_lowest<T>, exp_highest<T>);
  }
};

}  // namespace fastmath
