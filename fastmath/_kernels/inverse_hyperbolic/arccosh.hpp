// acosh(x) = log(u), where u = x + sqrt(x^2 - 1).
//
// The worst errors found, in ULP, as tools/accuracy/worst.py writes them:
//   arccosh float32: 0.885 at 0x1.199c3ap+0
//   arccosh float64: 0.763 at 0x1.199921e9934a3p+0
#pragma once
#include "corrected_log.hpp"

namespace fastmath {

template <class T> struct Arccosh {
  using V = Lanes<T>;

  static constexpr T after_one = 1 + T(1) / (1ull << Format<T>::fraction_bits);

  static KERNEL Attempt<T> apply(V x) {
    const V first_root = balanced_sqrt(mul_add(x, x, -1)), u = x + first_root;
    // The root as the rounded u holds it, so that one residual covers every rounding.
    const Pair<T> square = exact_product(x, x);
    const V root = u - x, residual = mul_add(-root, root, square.hi - 1) + square.lo;
    const V correction = residual / ((root + first_root) * u);
    return {corrected_log(log_reduce(u), correction), outside(x, after_one, inverse_hyperbolic_huge<T>)};
  }

  static KERNEL V cold(V x, Errors<T>& errors) {
    errors.raise(invalid, x < 1);
    return log_of_twice_where_huge(x, select(x < 1, not_a_number<T>(), x - 1));
  }
};

}  // namespace fastmath
