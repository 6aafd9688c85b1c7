// logaddexp(x, y) = larger + log(1 + exp(smaller - larger)), with the difference taken exactly. In base 2, the
// difference and the logarithm are scaled as pairs. The error is under 1 ULP, of 1/2 where the result is nearer zero.
//
// The worst errors found, in ULP, as tools/accuracy/worst.py writes them:
//   logaddexp float32: 0.646 at -0x1.ef71cp-22, 0x1.3b6b3cp-2
//   logaddexp float64: 0.587 at -0x1.62e42fefe0007p-2, 0x1.1166127e42366p-617
//   logaddexp2 float32: 0.711 at -0x1.5ca0b8p-2, 0x1.a7cc0ep-4
//   logaddexp2 float64: 0.658 at 0x1.b6cbae2e970a3p-202, -0x1.89b628411226ep-22
#pragma once
#include "log1p_exp.hpp"

namespace fastmath {

template <class T, bool Binary> struct LogOfSum {
  using V = Lanes<T>;

  // Raising a difference to log1p_exp_lowest changes only results below this.
  static constexpr T tiny = by_precision<T>(0x1p-70f, 0x1p-900);

  static KERNEL Attempt<T> apply(V x, V y) {
    const Pair<T> gap = at_least(natural(difference(x, y)), log1p_exp_lowest<T>);
    const Pair<T> excess = in_base(log1p_exp(ExpReduced<T>(gap)));
    const V sum = Binary ? select(x == y, x + 1, add_pair(max(x, y), excess)) : add_pair(max(x, y), excess);
    return {sum, outside(abs(sum), tiny, Format<T>::largest)};
  }

  // Where the two are far apart, the logarithm is its argument. The sum is tiny, and is made 2^60 times too large.
  static KERNEL V cold(V x, V y, Errors<T>& errors) {
    const Pair<T> gap = natural(difference(x, y));
    const ExpReduced<T> reduced(at_least(gap, 2 * exp_lowest<T>));
    const Pair<T> factor = in_base(reduced.precise());
    const V larger = max(x, y), scale = times_any_power_of_two(V(1), reduced.power.k + 60);
    const V sum = add_pair(larger * T(0x1p60), {factor.hi * scale, factor.lo * scale}) * T(0x1p-60);
    const Mask<T> far = gap.hi < log1p_exp_lowest<T>;
    errors.raise(underflow, far & is_finite(gap.hi) & (abs(sum) < Format<T>::smallest_normal));
    return select(is_nan(gap.hi), x + y, select(is_infinite(larger), larger, select(far, sum, apply(x, y).value)));
  }

  // In this order a NaN on either side reaches the result.
  static KERNEL Pair<T> difference(V x, V y) { return exact_sum(min(y, x), -max(x, y)); }

  static KERNEL Pair<T> natural(Pair<T> x) { return Binary ? scaled(x, ln2<T>, ln2_rest<T>) : x; }
  static KERNEL Pair<T> in_base(Pair<T> x) { return Binary ? scaled(x, log2e_hi<T>, log2e_lo<T>) : x; }

  static KERNEL Pair<T> scaled(Pair<T> x, T hi, T lo) {
    const Pair<T> product = exact_product(x.hi, V(hi));
    return {product.hi, mul_add(x.lo, hi, mul_add(x.hi, lo, product.lo))};
  }
};

template <class T> struct Logaddexp : LogOfSum<T, false> {};
template <class T> struct Logaddexp2 : LogOfSum<T, true> {};

}  // namespace fastmath
