// The cube root without its last step. Only the halves use it.
#pragma once
#include "../roots/cbrt.hpp"
#include "short.hpp"

namespace fastmath {

struct ShortCbrt {
  static KERNEL F32 of(F32 x) { return x * Cbrt<f32>::inverse_square_of_root(x); }
};

}  // namespace fastmath
