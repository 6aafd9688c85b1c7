// sigmoid(x) = 1 / (1 + exp(-x)), with the divisor in two parts and the quotient corrected once.
//
// The worst errors found, in ULP, as tools/accuracy/worst.py writes them:
//   sigmoid float32: 0.902 at -0x1.763ceep+2
//   sigmoid float64: 0.864 at -0x1.50aeeb1c9cf8p+6
#pragma once
#include "../exp/exp.hpp"

namespace fastmath {

// dividend / divisor, from a rough quotient and inverse. In this form a zero keeps its sign.
template <class T>
KERNEL Lanes<T> refine_quotient(Lanes<T> dividend, Pair<T> divisor, Lanes<T> quotient, Lanes<T> inverse) {
  return mul_add(-mul_add(quotient, divisor.lo, mul_add(quotient, divisor.hi, -dividend)), inverse, quotient);
}

template <class T> struct Sigmoid {
  using V = Lanes<T>;

  // From here on the result is 1.
  static constexpr T saturation = by_precision<T>(18, 38);

  static KERNEL Attempt<T> apply(V x) {
    const auto reduced = ExpReduced<T>::of_minus(min(V(saturation), x));
    const Pair<T> base = reduced.power.plus(1);
    const V step = reduced.power.value() * reduced.r, slope = reduced.slope();
    const V hi = mul_add(step, slope, base.hi), lo = mul_add(step, slope, base.hi - hi) + base.lo;
    const V inverse = 1 / hi;
    return {refine_quotient(V(1), {hi, lo}, inverse, inverse), x < exp_lowest<T>};
  }

  static KERNEL V cold(V x, Errors<T>& errors) { return Exp<T>::cold(x, errors); }
};

}  // namespace fastmath
