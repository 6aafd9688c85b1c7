// A value's slot is the number of ordered thresholds that it reaches; NaN reaches none.
//
// Arithmetic only guesses the slot. The guess never falls as the value rises, so trying it on both sides of
// every threshold (_backends/simd/calibration.hpp) shows how far off it can be for any value at all. Where
// that leaves doubt, comparisons with the thresholds settle it.
#pragma once
#include "../floats.hpp"

namespace fastmath {

// What a guess for a T is computed in.
template <class T> using Guessing = Either<is_same<T, f32>, f32, f64>;

// A position is a slot in fixed point. Its whole part is never below the true slot.
template <class Real> struct Binning {
  Real origin, stretch;  // a value's coordinate is (value - origin) * stretch
  f32 per_octave;        // if not 0, the position follows the coordinate's logarithm
  i32 offset, fraction_bits;
  i32 last_slot;         // the number of thresholds
  i32 doubt;             // a position whose fraction is at least this has the true slot
  i32 first_step;        // the guess is less than twice this power of two above the true slot
  i32 magnitudes;        // whether to bin |value|
  i32 omits_nonfinite;   // whether NaN and infinities go to a slot of their own, after the last
};

// A tally's parameters are a Binning in 64 bytes, and then the thresholds.
template <class T> KERNEL Binning<Guessing<T>> binning_in(const void* parameters) {
  return *static_cast<const Binning<Guessing<T>>*>(parameters);
}
KERNEL const void* thresholds_in(const void* parameters) { return static_cast<const u8*>(parameters) + 64; }

constexpr int position_bits = 29;

// About 2e-6 from log2, by three terms of the series for atanh. It never falls: m + 1 is exact, each later
// operation is monotonic, and a series cut short leaves a step upwards where the exponent changes.
KERNEL F32 rough_log2(F32 x) {
  constexpr u32 root_half = 0x3f3504f4;
  constexpr f32 twice_log2_e = 2.88539008f;
  const U32 shifted = bits(max(x, Format<f32>::smallest_normal)) - root_half;
  const F32 m = from_bits((shifted & (Format<f32>::fraction - 1)) + root_half);
  const F32 s = (m - 1) / (m + 1);
  const F32 exponent = to_float(reinterpret<i32>(shifted) >> Format<f32>::fraction_bits);
  return mul_add(s, horner(s * s, twice_log2_e, twice_log2_e / 3, twice_log2_e / 5), exponent);
}

template <class Real> KERNEL Lanes<Real> coordinate(const Binning<Real>& binning, Lanes<Real> x) {
  return (x - binning.origin) * binning.stretch;
}

// The position before its offset and limits. NaN gets the lowest.
template <bool Logarithmic, class Real> KERNEL I32 raw_position(const Binning<Real>& binning, F32 coordinate) {
  constexpr f32 limit = 1 << position_bits;
  if constexpr (Logarithmic) coordinate = rough_log2(coordinate) * binning.per_octave;
  return to_integer(min(max(coordinate, -limit), limit));
}

template <class Real> KERNEL i32 fraction_mask(const Binning<Real>& binning) {
  return (1 << binning.fraction_bits) - 1;
}

// Values beyond the thresholds get the largest fraction, and so are in no doubt.
template <bool Logarithmic, class Real> KERNEL I32 position(const Binning<Real>& binning, F32 coordinate) {
  const i32 lowest = fraction_mask(binning), highest = (binning.last_slot << binning.fraction_bits) + lowest;
  return min(max(raw_position<Logarithmic>(binning, coordinate) + binning.offset, lowest), highest);
}

}  // namespace fastmath
