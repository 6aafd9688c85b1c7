// For the odd functions that begin as x - c x^3.
#pragma once
#include "../kernel.hpp"

namespace fastmath {

// Their value at a tiny x is x. It is not exact, so a subnormal one has underflowed. A NaN comes out quiet.
template <class T> KERNEL Lanes<T> tiny_argument_itself(Lanes<T> x, Errors<T>& errors) {
  errors.raise(underflow, (abs(x) < Format<T>::smallest_normal) & (x != 0));
  return select(is_nan(x), x + x, x);
}

}  // namespace fastmath
