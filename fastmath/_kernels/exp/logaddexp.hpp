// logaddexp(x, y) = larger + log(1 + exp(smaller - larger)), with the difference taken exactly.
#pragma once
#include "log1p_exp.hpp"

namespace fastmath {

template <class T> struct Logaddexp {
  using V = Lanes<T>;

  static KERNEL Attempt<T> apply(V x, V y) {
    const V larger = max(x, y);
    const Pair<T> difference = exact_sum(min(y, x), -larger);  // in this order either NaN reaches it
    return {add_pair(larger, log1p_exp(ExpReduced<T>(difference))), magnitude_above(difference.hi, -exp_lowest<T>)};
  }

  // The two are so far apart that the logarithm is its argument, or one is not finite.
  static KERNEL V cold(V x, V y, Errors<T>& errors) {
    const V larger = max(x, y);
    const Pair<T> difference = exact_sum(min(y, x), -larger);
    const ExpReduced<T> reduced(difference);
    const Mask<T> counts = difference.hi > 2 * exp_lowest<T>;
    V sum = larger + 0;
    if (any(counts)) sum = select(counts, larger + times_any_power_of_two(reduced.rounded(), reduced.power.k), sum);
    errors.raise(underflow, (abs(sum) < Format<T>::smallest_normal) & is_finite(difference.hi));
    return select(is_nan(x) | is_nan(y), x + y, sum);
  }
};

}  // namespace fastmath
