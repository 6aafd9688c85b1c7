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

// The angle x + QuarterTurns pi/2, for a moderate x (Cody and Waite).
template <int QuarterTurns, class T> KERNEL Angle<T> reduce_moderate_angle(Lanes<T> x) {
  constexpr T shifter = quadrant_shifter<T> + QuarterTurns;
  const Lanes<T> shifted = mul_add(x, two_over_pi<T>, shifter), n = shifted - shifter;
  // The product is rounded apart from the sum, which makes `exact - hi` exact as well.
  const Lanes<T> exact = mul_add(n, -half_pi_hi<T>, x), hi = exact - n * half_pi_lo<T>;
  return {bits(shifted), {hi, mul_add(n, -half_pi_rest<T>, mul_add(n, -half_pi_lo<T>, exact - hi))}};
}

}  // namespace fastmath
