// log(1 + exp(x)) for x <= 0, which logaddexp, logsigmoid and softplus share.
#pragma once
#include "reduce.hpp"

namespace fastmath {

// Down to here, the low parts in `log1p_exp` are normal too.
template <class T> constexpr T log1p_exp_lowest = by_precision<T>(-68, -668);

// The larger of the two, or a NaN in x.
template <class T> KERNEL Pair<T> at_least(Pair<T> x, T lowest) {
  return {max(Lanes<T>(lowest), x.hi), select(x.hi > lowest, x.lo, Lanes<T>(0))};
}

// With e = exp(x) normal, it is 2 atanh(v / 2) for v = e / (1 + e / 2). The sum is within half an ULP.
template <class T> KERNEL Pair<T> log1p_exp(const ExpReduced<T>& x) {
  using V = Lanes<T>;
  const Pair<T> near_one = x.precise();
  const V scale = x.power.value(), e = near_one.hi * scale;
  const V v = e / mul_add(e, 0.5, 1), minus_half_v = v * T(-0.5);
  // The addend is too small to count. It keeps the products from turning subnormal, which is slow.
  const V square = mul_add(v, v, by_precision<T>(0x1p-36f, 0x1p-64));
  const V remainder = mul_add(near_one.lo, mul_add(minus_half_v, scale, scale), mul_add(minus_half_v, e, e - v));
  // The remainder's weight is (1 + e / 2) / (1 + e), of which two digits are enough.
  return {v, mul_add(v, square * atanh_half_tail(square), remainder * mul_add(v, T(-0.39), 1))};
}

// a + b, with little more than the last rounding unless the two cancel.
template <class T> KERNEL Lanes<T> add_pair(Lanes<T> a, Pair<T> b) {
  const Pair<T> sum = exact_sum(a, b.hi);
  return sum.hi + (sum.lo + b.lo);
}

}  // namespace fastmath
