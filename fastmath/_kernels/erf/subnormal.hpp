// Finding the inputs near zero whose results underflow.
#pragma once
#include "../kernel.hpp"

namespace fastmath {

// The lanes with 0 < a < limit, for an a whose sign bit is clear. The addition wraps all but zero.
template <class T> KERNEL Mask<T> between_zero_and(Lanes<T> a, typename Lanes<T>::Element limit) {
  constexpr Unsigned<T> wrap = Format<T>::sign - 1;
  return signed_bits(bits(a) + wrap) < signed_bits(bits(Lanes<T>(limit)) + wrap);
}

}  // namespace fastmath
