// Short formulas, for a result that is rounded to a much narrower type. With 13 bits or more to spare, a formula needs
// no low parts, and only a short polynomial. On float32 lanes it serves float16 and bfloat16, and on
// float64 lanes it is the first stage of a correctly rounded float32.
//
//   template <class T> static Lanes<T> of(Lanes<T> x)
//
// is right wherever the function's float32 kernel finds no rare lane.
#pragma once
#include "../kernel.hpp"
#include "coefficients.hpp"

namespace fastmath {

// The float32 kernel that the halves pass through. Each result is within 0.56 ULP of a half.
template <template <class> class Kernel, class Formula> struct ForHalves {
  static KERNEL Attempt<f32> apply(F32 x) { return {Formula::of(x), Kernel<f32>::apply(x).rare}; }
  static KERNEL F32 cold(F32 x, Errors<f32>& errors) { return Kernel<f32>::cold(x, errors); }
};

}  // namespace fastmath
