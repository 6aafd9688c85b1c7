// CuPy's own operators, which flush float32 subnormals. Accelerated code fuses these, so that its values stay CuPy's.
#pragma once
#include "kernel.hpp"

namespace fastmath {

#define FASTMATH_FLUSHED(Name, instruction, symbol)                       \
  template <class T> struct Name {                                        \
    static KERNEL f32 of(f32 a, f32 b) { FASTMATH_PTX_BINARY(instruction); } \
    static KERNEL Lanes<T> apply(Lanes<T> a, Lanes<T> b) {                \
      if constexpr (is_same<T, f32>) return of(a.raw, b.raw);             \
      else return a symbol b;                                             \
    }                                                                     \
  }

FASTMATH_FLUSHED(FlushedAdd, "add.rn.ftz.f32", +);
FASTMATH_FLUSHED(FlushedSubtract, "sub.rn.ftz.f32", -);
FASTMATH_FLUSHED(FlushedMultiply, "mul.rn.ftz.f32", *);
FASTMATH_FLUSHED(FlushedDivide, "div.rn.ftz.f32", /);

// The compiler sees this negation, and so makes of it what it makes of CuPy's.
template <class T> struct FlushedNegative {
  static KERNEL Lanes<T> apply(Lanes<T> x) { return -x.raw; }
};

}  // namespace fastmath
