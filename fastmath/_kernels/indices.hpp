// An element's index along each axis, from its place in C order. A GPU has no instruction that divides integers.
#pragma once
#include "lanes/types.hpp"

namespace fastmath {

// The reciprocal is 2^64 / length, rounded up. A quotient is exact while the place times the length is below 2^64.
struct InnerAxis {
  u64 length, reciprocal;
};

template <int Count> struct Indices {
  i64 along[Count];

  // The first axis needs no length, and its entry is not read.
  KERNEL Indices(u64 place, const InnerAxis (&axes)[Count]) {
    UNROLLED for (int axis = Count - 1; axis > 0; axis--) {
      const u64 quotient = __umul64hi(place, axes[axis].reciprocal);
      along[axis] = place - quotient * axes[axis].length;
      place = quotient;
    }
    along[0] = place;
  }
};

}  // namespace fastmath
