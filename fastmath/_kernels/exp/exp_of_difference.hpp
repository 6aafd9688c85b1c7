// exp(x - y), with what rounding the difference lost. That would otherwise cost as many ULP as the difference is large.
//
// The worst errors found, in ULP, as tools/accuracy/worst.py writes them:
//   exp_of_difference float32: 0.882 at 0x1.6316dap-18, 0x1.ff997p-1
//   exp_of_difference float64: 0.871 at -0x1.3f0252101daa7p+7, 0x1.e82a3d7d916d7p-1
#pragma once
#include "reduce.hpp"

namespace fastmath {

template <class T> struct ExpOfDifference {
  using V = Lanes<T>;

  static KERNEL Attempt<T> apply(V x, V y) {
    const Pair<T> difference = exact_sum(x, -y);
    const ExpReduced<T> reduced(difference);
    return {reduced.power.times(reduced.rounded()), magnitude_above(difference.hi, -exp_lowest<T>)};
  }

  // A term of a softmax that underflows is no error of the result.
  static KERNEL V cold(V x, V y, Errors<T>& errors) {
    const Pair<T> difference = exact_sum(x, -y);
    const ExpReduced<T> reduced(difference);
    errors.raise(overflow, (difference.hi > exp_highest<T>) & is_finite(x) & is_finite(y));
    errors.raise(invalid, is_infinite(x) & (x == y));
    return exponential_of_any(difference.hi, reduced.rounded(), reduced.power, exp_lowest<T>, exp_highest<T>);
  }
};

}  // namespace fastmath
