// Dividing a rounding error needs only a few bits.
#pragma once
#include "../floats.hpp"

namespace fastmath {

// scale / x within 6%, for a power of two `scale`: a float's bits are nearly its logarithm. It is finite at zero.
template <class T> KERNEL Lanes<T> rough_inverse(Lanes<T> x, typename Lanes<T>::Element scale) {
  return from_bits(bits(Lanes<T>(T(0.9494))) + bits(Lanes<T>(scale)) - bits(x));
}

}  // namespace fastmath
