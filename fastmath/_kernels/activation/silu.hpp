// silu(x) = x / (1 + exp(-x)).
//
// The worst errors found, in ULP, as tools/accuracy/worst.py writes them:
//   silu float32: 0.829 at -0x1.6f81aap+6
//   silu float64: 0.760 at -0x1.6582b40a8f4f9p+9
#pragma once
#include "sigmoid.hpp"

namespace fastmath {

// x / (1 + exp(u)), given the reduction of u. The division waits only for 1 + 2^k exp(head), and the low part of r
// joins in the correction.
template <class T> KERNEL Lanes<T> times_sigmoid(Lanes<T> x, ExpReduced<T> u) {
  using V = Lanes<T>;
  const Pair<T> base = u.power.plus(1);
  const V step = u.power.value() * u.head, square = step * u.head, tail = exp_tail(u.head);
  const V hi = base.hi + step, rough = mul_add(square, tail, hi), inverse = 1 / rough;
  const V lo = mul_add(u.low, rough - 1, mul_add(square, tail, ((base.hi - hi) + step) + base.lo));
  return refine_quotient(x, {hi, lo}, x * inverse, inverse);
}

// x exp(u), which is still normal for a while after exp(u) is not.
template <class T> KERNEL Lanes<T> times_tiny_exp(Lanes<T> x, ExpReduced<T> u) {
  const Pair<T> factor = u.precise();
  return times_any_power_of_two(mul_add(x, factor.hi, x * factor.lo), u.power.k);
}

template <class T> struct Silu {
  using V = Lanes<T>;

  static KERNEL Attempt<T> apply(V x) {
    return {times_sigmoid(x, ExpReduced<T>::of_minus(x)), magnitude_above(x, -exp_lowest<T>)};
  }

  static KERNEL V cold(V x, Errors<T>& errors) {
    const V clamped = max(x, V(2 * exp_lowest<T>)), y = times_tiny_exp(clamped, ExpReduced<T>(clamped));
    errors.raise(underflow, (x < 0) & (x > -infinity<T>()) & (y > -Format<T>::smallest_normal));
    return select(x < 0, y, x);
  }
};

}  // namespace fastmath
