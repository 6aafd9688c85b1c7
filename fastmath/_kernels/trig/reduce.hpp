// What sin, cos and tan share: x = n pi/2 + r, with |r| at most a little over pi/4.
#pragma once
#include "../kernel.hpp"
#include "coefficients.hpp"

namespace fastmath {

template <class T> struct Angle {
  // Its last two bits are those of n.
  Lanes<Unsigned<T>> quadrant;

  // Beside a multiple of pi/2, the low part can be more than a rounding error of the high one.
  Pair<T> r;

  KERNEL Mask<T> in_odd_quadrant() const { return has_sign_bit(quadrant << (8 * sizeof(T) - 1)); }
};

// Adding this rounds to an integer, which the sum's last bits then hold.
template <class T> constexpr T quadrant_shifter = T(3ull << (Format<T>::fraction_bits - 1));

// Up to here, three parts of pi/2 are enough for the float closest to a multiple of it.
template <class T> constexpr T moderate_angle = is_same<T, f32> ? T(0x1p17) : T(0x1p40);

// The angle x + QuarterTurns pi/2, for a moderate x (Cody and Waite). With two Steps in a quadrant, n counts pi/4.
template <int QuarterTurns, int Steps = 1, class T> KERNEL Angle<T> reduce_moderate_angle(Lanes<T> x) {
  constexpr T shifter = quadrant_shifter<T> + QuarterTurns * Steps;
  constexpr T step_hi = half_pi_hi<T> / Steps, step_lo = half_pi_lo<T> / Steps, step_rest = half_pi_rest<T> / Steps;
  const Lanes<T> shifted = mul_add(x, two_over_pi<T> * Steps, shifter), n = shifted - shifter;
  // The product is rounded apart from the sum, which makes `exact - hi` exact as well.
  const Lanes<T> exact = mul_add(n, -step_hi, x), hi = exact - n * step_lo;
  return {bits(shifted), {hi, mul_add(n, -step_rest, mul_add(n, -step_lo, exact - hi))}};
}

}  // namespace fastmath
