// The kernel of a trigonometric function, given Function::of(angle) and whether it is odd.
#pragma once
#include "near_zero.hpp"
#include "reduce_huge.hpp"

namespace fastmath {

// The function at x + QuarterTurns pi/2.
template <class T, class Function, int QuarterTurns = 0> struct Periodic {
  using V = Lanes<T>;
  static constexpr bool is_odd = QuarterTurns == 0;

  static KERNEL Attempt<T> apply(V x) { return {Function::of(reduce_moderate_angle<QuarterTurns>(x)), is_rare(x)}; }

  static KERNEL Mask<T> is_rare(V x) {
    if constexpr (is_odd) return outside(abs(x), Format<T>::smallest_normal, moderate_angle<T>);
    else return signed_bits(abs(x)) > signed_bits(V(moderate_angle<T>));
  }

  static KERNEL V cold(V x, Errors<T>& errors) {
    const Mask<T> infinite = is_infinite(x), large = (abs(x) > moderate_angle<T>) & !infinite;
    errors.raise(invalid, infinite);
    const V special = select(infinite, not_a_number<T>(), is_odd ? tiny_argument_itself(x, errors) : x + x);
    if (!any(large)) return special;
    if constexpr (is_same<T, f32>) return select(large, in_float64(AnySize(), x), special);
    else return select(large, of_huge(x), special);
  }

 private:
  static OUT_OF_LINE F64 of_huge(F64 x) { return Function::of(reduce_huge_angle<QuarterTurns>(x)); }

  struct AnySize {
    KERNEL F64 operator()(F64 x) const {
      const F64 moderate = Function::of(reduce_moderate_angle<QuarterTurns>(x));
      const Mask<f64> huge = abs(x) > moderate_angle<f64>;
      return any(huge) ? select(huge, of_huge(x), moderate) : moderate;
    }
  };
};

}  // namespace fastmath
