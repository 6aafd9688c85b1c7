// sigmoid(x) = 1 / (1 + exp(-x)), with the divisor in two parts and the quotient corrected once.
#pragma once
#include "../exp/exp.hpp"

namespace fastmath {

// 1 + exp(-x), for |x| <= -exp_lowest.
template <class T> struct SigmoidDivisor {
  using V = Lanes<T>;

  Pair<T> sum;
  V inverse;

  KERNEL explicit SigmoidDivisor(V x) {
    const auto reduced = ExpReduced<T>::of_minus(x);
    // Where the 1 is the larger, this drops only a 2^k too small to move the result by an ULP.
    sum = reduced.plus(ordered_sum(reduced.power.value(), V(1)), reduced.tail());
    inverse = 1 / (sum.hi + sum.lo);
  }

  // In this form a zero keeps its sign.
  KERNEL V refine(V dividend, V quotient) const {
    return mul_add(-mul_add(quotient, sum.lo, mul_add(quotient, sum.hi, -dividend)), inverse, quotient);
  }
};

template <class T> struct Sigmoid {
  using V = Lanes<T>;

  // From here on the result is 1.
  static constexpr T saturation = by_precision<T>(18, 38);

  static KERNEL Attempt<T> apply(V x) {
    const SigmoidDivisor<T> divisor(min(V(saturation), x));
    return {divisor.refine(1, divisor.inverse), x < exp_lowest<T>};
  }

  static KERNEL V cold(V x, Errors<T>& errors) { return Exp<T>::cold(x, errors); }
};

}  // namespace fastmath
