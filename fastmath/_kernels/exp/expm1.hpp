// expm1(x) = (2^k - 1) + 2^k r + 2^k (expm1(r) - r), with the first two terms summed exactly.
//
// The worst errors found, in ULP, as tools/accuracy/worst.py writes them:
//   expm1 float32: 0.937 at 0x1.93dbdep-2
//   expm1 float64: 0.927 at 0x1.9f31ae7be6c6bp-2
#pragma once
#include "exp.hpp"

namespace fastmath {

// exp(r) is in [3/4, 3/2), so where subtracting 1 cancels most, the result is just above a power of two.
template <class T> struct Expm1Reduced : ExpReduced<T> {
  static constexpr T middle = T(0.05889151782819173);  // log(3/2) - log(2) / 2

  KERNEL explicit Expm1Reduced(Lanes<T> x) : ExpReduced<T>(x, PowerOfTwo<T>::nearest(x - middle, log2e_hi<T>)) {}

  KERNEL Pair<T> minus_one(Pair<T> power_minus_one) const {
    const Lanes<T> r = this->r;
    return this->plus(power_minus_one, mul_add(expm1_tail(r), r * r, this->low));
  }
};

// C99's errors for a function that is x to within rounding near zero.
template <class T> KERNEL void raise_if_subnormal(Lanes<T> x, Errors<T>& errors) {
  errors.raise(underflow, (abs(x) < Format<T>::smallest_normal) & (x != 0));
}

template <class T> struct Expm1 {
  using V = Lanes<T>;

  static KERNEL Attempt<T> apply(V x) {
    const Expm1Reduced<T> reduced(x);
    const Pair<T> y = reduced.minus_one(reduced.power.plus(-1));
    return {y.hi + y.lo, outside(abs(x), Format<T>::smallest_normal, -exp_lowest<T>)};
  }

  static KERNEL V cold(V x, Errors<T>& errors) {
    raise_if_subnormal(x, errors);
    const V y = max(V(-1), x);
    const Mask<T> large = x > -exp_lowest<T>;
    return any(large) ? select(large, Exp<T>::cold(y, errors), y) : y;
  }
};

}  // namespace fastmath
