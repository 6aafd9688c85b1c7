// Finds the slots of a batch of values. The method is in _kernels/histogram/binning.hpp.
#pragma once
#include <cmath>
#include <type_traits>

#include "_kernels/histogram/binning.hpp"
#include "memory.hpp"

namespace fastmath {

// Values are binned this many at a time: a multiple of every vector width.
constexpr int batch = 128;

// The coordinates of F32::width values, of which only the bits in `kept` count.
template <class Real> KERNEL F32 load_coordinates(const Binning<Real>& binning, const Real* from, Unsigned<Real> kept) {
  const auto one_vector = [&](const Real* values) __attribute__((always_inline)) {
    return coordinate(binning, from_bits(bits(Memory<Lanes<Real>>::load(values)) & kept));
  };
  if constexpr (is_same<Real, f32>) {
    return one_vector(from);
  } else {
    Widened wide;
    wide.parts[0] = one_vector(from).raw;
    if constexpr (Widened::count == 2) wide.parts[Widened::count - 1] = one_vector(from + F64::width).raw;
    return F32::of(native::narrow(wide.parts));
  }
}

// Returns whether any guess is in doubt.
template <bool Logarithmic, class Real>
KERNEL bool guess_slots(const Binning<Real> binning, const Real* values, i32* slots) {
  const Unsigned<Real> kept = binning.magnitudes ? Format<Real>::sign - 1 : Unsigned<Real>(-1);
  const I32 shift = binning.fraction_bits;
  I32 least_fraction = fraction_mask(binning);
#pragma GCC unroll 4
  for (int i = 0; i < batch; i += F32::width) {
    const I32 at = position<Logarithmic>(binning, load_coordinates(binning, values + i, kept));
    least_fraction = min(at & fraction_mask(binning), least_fraction);
    Memory<I32>::store(slots + i, at >> shift);
  }
  return any(least_fraction < binning.doubt);
}

// A step for every value before the next for any, so that no step waits for another.
template <class T, class Real> KERNEL void settle(const Binning<Real>& binning, const T* thresholds, const T* values, i32* slots) {
  for (i32 step = binning.first_step; step; step /= 2) {
#pragma GCC unroll 4
    for (int i = 0; i < batch; i++) slots[i] = step_down(thresholds, values[i], slots[i], step);
  }
}

// The magnitudes of signed integers are compared with unsigned thresholds.
template <class T, class Real>
OUT_OF_LINE void settle_slots(const Binning<Real>& binning, const void* thresholds, const T* values, i32* slots) {
  if (!binning.magnitudes || !is_signed<T>) return settle(binning, static_cast<const T*>(thresholds), values, slots);
  using Size = Either<std::is_integral_v<T>, u64, T>;
  Size sizes[batch];
  for (int i = 0; i < batch; i++) {
    if constexpr (std::is_integral_v<T>) sizes[i] = values[i] < 0 ? -Size(values[i]) : Size(values[i]);
    else sizes[i] = std::fabs(values[i]);
  }
  settle(binning, static_cast<const Size*>(thresholds), sizes, slots);
}

template <class T, class Real>
OUT_OF_LINE void find_slots(const Binning<Real>& binning, const void* thresholds, const T* values, i32* slots) {
  const auto guess = [&](const Real* reals) __attribute__((always_inline)) {
    return binning.per_octave ? guess_slots<true>(binning, reals, slots) : guess_slots<false>(binning, reals, slots);
  };
  bool in_doubt;
  if constexpr (is_same<T, Real>) {
    in_doubt = guess(values);
  } else {
    Real rounded[batch];
    std::copy_n(values, batch, rounded);
    in_doubt = guess(rounded);
  }
  if (in_doubt) settle_slots(binning, thresholds, values, slots);
  if constexpr (std::is_floating_point_v<T>) {
    if (!binning.omits_nonfinite) return;
    const i32 omitted = binning.last_slot + 1;
    for (int i = 0; i < batch; i++) slots[i] = std::isfinite(values[i]) ? slots[i] : omitted;
  }
}

}  // namespace fastmath
