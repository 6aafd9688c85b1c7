// The bits of sin and of cos, from one reduction and one pair of polynomials. Each is within 1 ULP.
//
// cos rounds x 2/pi + 1 where sin rounds x 2/pi. Only a tie could round otherwise, and no moderate angle gives one.
#pragma once
#include "cos.hpp"

namespace fastmath {

template <class T> struct Sincos {
  using V = Lanes<T>;

  static KERNEL Attempt<T, Results<V, V>> apply(V x) {
    const Angle<T> angle = reduce_moderate_angle<0>(x), turned = {angle.quadrant + 1, angle.r};
    const Results<V, V> near_zero = Sine::near_zero(angle.r);
    return {{Sine::in_quadrant(angle, near_zero), {Sine::in_quadrant(turned, near_zero)}}, Sin<T>::is_rare(x)};
  }

  static KERNEL Results<V, V> cold(V x, Errors<T>& errors) {
    return {Sin<T>::cold(x, errors), {select(Cos<T>::is_rare(x), Cos<T>::cold(x, errors), 1)}};
  }
};

}  // namespace fastmath
