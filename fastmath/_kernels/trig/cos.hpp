// cos(x) = sin(x + pi/2), where the quarter turn is added to the quadrant and so costs no accuracy.
//
// The worst errors found, in ULP, as tools/accuracy/worst.py writes them:
//   cos float32: 0.899 at 0x1.6f81d6p+6
//   cos float64: 0.898 at 0x1.869f4018f2f0dp+16
#pragma once
#include "sin.hpp"

namespace fastmath {

template <class T> struct Cos : Periodic<T, Sine, 1> {};

}  // namespace fastmath
