// silu(x) = x / (1 + exp(-x)).
#pragma once
#include "sigmoid.hpp"

namespace fastmath {

template <class T> struct Silu {
  using V = Lanes<T>;

  static KERNEL Attempt<T> apply(V x) {
    // The division waits only for 1 + 2^k exp(head). The low part of r joins in the correction.
    const auto reduced = ExpReduced<T>::of_minus(x);
    const Pair<T> base = reduced.power.plus(1);
    const V step = reduced.power.value() * reduced.head, square = step * reduced.head, tail = exp_tail(reduced.head);
    const V hi = base.hi + step, rough = mul_add(square, tail, hi), inverse = 1 / rough;
    const V lo = mul_add(reduced.low, rough - 1, mul_add(square, tail, ((base.hi - hi) + step) + base.lo));
    return {refine_quotient(x, {hi, lo}, x * inverse, inverse), magnitude_above(x, -exp_lowest<T>)};
  }

  // Far to the left it is x exp(x), which is still normal for a while after exp(x) is not.
  static KERNEL V cold(V x, Errors<T>& errors) {
    const V clamped = max(x, V(2 * exp_lowest<T>));
    const ExpReduced<T> reduced(clamped);
    const Pair<T> factor = reduced.precise();
    const V y = times_any_power_of_two(mul_add(clamped, factor.hi, clamped * factor.lo), reduced.power.k);
    errors.raise(underflow, (x < 0) & (x > -infinity<T>()) & (y > -Format<T>::smallest_normal));
    return select(x < 0, y, x);
  }
};

}  // namespace fastmath
