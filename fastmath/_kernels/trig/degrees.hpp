// Degrees and radians. The factor is NumPy's, a quotient rounded twice, so that the bits are NumPy's too.
#pragma once
#include "../kernel.hpp"
#include "coefficients.hpp"

namespace fastmath {

template <class T> struct Deg2rad : IeeeErrors {
  static constexpr T factor = 2 * half_pi_hi<T> / 180;
  static KERNEL Lanes<T> apply(Lanes<T> x) { return x * factor; }
};

template <class T> struct Rad2deg : IeeeErrors {
  static constexpr T factor = 180 / (2 * half_pi_hi<T>);
  static KERNEL Lanes<T> apply(Lanes<T> x) { return x * factor; }
};

template <class T> struct Radians : Deg2rad<T> {};
template <class T> struct Degrees : Rad2deg<T> {};

}  // namespace fastmath
