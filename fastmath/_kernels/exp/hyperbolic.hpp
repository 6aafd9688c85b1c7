// What sinh and cosh share. With a = k log(2), and f' the other of the two,
// f(a + r) = f(a) cosh(r) + f'(a) sinh(r), and f(a) = (2^k ± 2^-k) / 2.
#pragma once
#include "reduce.hpp"

namespace fastmath {

// The largest x for `hyperbolic`, which needs 2^-k / 2 to be normal.
template <class T> constexpr T hyperbolic_limit = -exp_lowest<T> - 1;

// (exp(x) + Sign exp(-x)) / 2, for x >= 0.
template <int Sign, class T> KERNEL Lanes<T> hyperbolic(Lanes<T> x) {
  using V = Lanes<T>;
  const ExpReduced<T> reduced(x);
  const V rising = reduced.power.times(0.5), falling = reduced.power.divide(0.5);
  // Both sums keep all of `falling` or none of it.
  const V cosh_a = rising + falling, kept = cosh_a - rising, sinh_a = rising - kept;
  const V value = Sign > 0 ? cosh_a : sinh_a, slope = Sign > 0 ? sinh_a : cosh_a;
  const V lost = Sign > 0 ? falling - kept : kept - falling;

  const V head = reduced.head, r = head + reduced.low, square = r * r;
  if constexpr (is_same<T, f32>) {
    // The leading terms can do without an exact sum. The margin is slim, and only float32 can be swept.
    const V odd = mul_add(r * square, sinh_tail(square), reduced.low);
    const V base = Sign > 0 ? rising : sinh_a, rest = Sign > 0 ? falling : mul_add(lost, -r, lost);
    const V factor = Sign > 0 ? rising - falling : cosh_a;
    return base + mul_add(factor, head, mul_add(factor, odd, mul_add(value * square, cosh_tail(square), rest)));
  }
  const V hi = mul_add(slope, head, value), lo = mul_add(slope, head, value - hi);
  const V small = mul_add(slope, reduced.low, lo + mul_add(lost, -r, lost));
  return hi + mul_add(square, mul_add(value, cosh_tail(square), slope * r * sinh_tail(square)), small);
}

// exp(x) / 2, for x above the limit or NaN.
template <class T> KERNEL Lanes<T> hyperbolic_of_large(Lanes<T> x, Errors<T>& errors) {
  const ExpReduced<T> reduced(min(Lanes<T>(2 * exp_highest<T>), x));
  const Lanes<T> y = times_any_power_of_two(reduced.rounded(), reduced.power.k - 1);
  errors.raise(overflow, (y == infinity<T>()) & (x < infinity<T>()));
  return y;
}

}  // namespace fastmath
