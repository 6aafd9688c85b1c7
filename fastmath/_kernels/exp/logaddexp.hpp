// logaddexp(x, y) = larger + log(1 + exp(smaller - larger)), with the difference taken exactly.
#pragma once
#include "log1p_exp.hpp"

namespace fastmath {

template <class T> struct Logaddexp {
  using V = Lanes<T>;

  // Raising a difference to log1p_exp_lowest changes only results below this.
  static constexpr T tiny = by_precision<T>(0x1p-70f, 0x1p-900);

  static KERNEL Attempt<T> apply(V x, V y) {
    const V sum = add_pair(max(x, y), log1p_exp(ExpReduced<T>(at_least(difference(x, y), log1p_exp_lowest<T>))));
    return {sum, outside(abs(sum), tiny, Format<T>::largest)};
  }

  // Where the two are far apart, the logarithm is its argument. The sum is tiny, and is made 2^60 times too large.
  static KERNEL V cold(V x, V y, Errors<T>& errors) {
    const Pair<T> gap = difference(x, y);
    const ExpReduced<T> reduced(at_least(gap, 2 * exp_lowest<T>));
    const Pair<T> factor = reduced.precise();
    const V larger = max(x, y), scale = times_any_power_of_two(V(1), reduced.power.k + 60);
    const V sum = add_pair(larger * T(0x1p60), {factor.hi * scale, factor.lo * scale}) * T(0x1p-60);
    const Mask<T> far = gap.hi < log1p_exp_lowest<T>;
    errors.raise(underflow, far & is_finite(gap.hi) & (abs(sum) < Format<T>::smallest_normal));
    return select(is_nan(gap.hi), x + y, select(is_infinite(larger), larger, select(far, sum, apply(x, y).value)));
  }

  // In this order a NaN on either side reaches the result.
  static KERNEL Pair<T> difference(V x, V y) { return exact_sum(min(y, x), -max(x, y)); }
};

}  // namespace fastmath
