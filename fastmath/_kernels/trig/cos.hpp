// cos(x) = sin(x + pi/2), where the quarter turn is added to the quadrant and so costs no accuracy.
#pragma once
#include "sin.hpp"

namespace fastmath {

template <class T> struct Cos : Periodic<T, Sine, 1> {};

}  // namespace fastmath
