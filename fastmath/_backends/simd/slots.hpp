// Finds the slots of a batch of values. The method is in _kernels/histogram/binning.hpp.
#pragma once
#include <cmath>
#include <type_traits>

#include "_kernels/histogram/binning.hpp"
#include "memory.hpp"

namespace fastmath {

// Values are binned a batch at a time, in groups that are a multiple of every vector width.
constexpr int batch = 128, group = 16;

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

// Returns whether any guess is in doubt. Vector units would idle during the scalar work of tallying, so that is
// woven in: `meanwhile(i)` is called for each group of values.
template <bool Logarithmic, class Real, class Meanwhile>
KERNEL bool guess_slots(const Binning<Real> binning, const Real* values, i32* slots, Meanwhile meanwhile) {
  const Unsigned<Real> kept = binning.magnitudes ? Format<Real>::sign - 1 : Unsigned<Real>(-1);
  const I32 shift = binning.fraction_bits;
  I32 least_fraction = fraction_mask(binning);
  for (std::ptrdiff_t first = 0; first < batch; first += group) {
    prefetch<group * sizeof(Real)>(values + first, prefetch_distance);
#pragma GCC unroll 4
    for (std::ptrdiff_t i = first; i < first + group; i += F32::width) {
      const I32 at = position<Logarithmic>(binning, load_coordinates(binning, values + i, kept));
      least_fraction = min(at & fraction_mask(binning), least_fraction);
      Memory<I32>::store(slots + i, at >> shift);
    }
    meanwhile(first);
  }
  return any(least_fraction < binning.doubt);
}

// One step of a binary search down from the guesses. Slot k begins at thresholds[k - 1]. The compiler makes
// vectors of all but the look-up.
template <class T>
KERNEL void step_down(i32 step, const T* thresholds, const T* __restrict values, i32* __restrict slots) {
  const i32 first = slots[0];
  i32 lower[batch], differences = 0;
#pragma GCC unroll 4
  for (int i = 0; i < batch; i++) lower[i] = std::max(slots[i] - step, 0), differences |= slots[i] ^ first;
  if (!differences) {
    const i32 below = lower[0];
    const T threshold = thresholds[below];
#pragma GCC unroll 4
    for (int i = 0; i < batch; i++) slots[i] = values[i] >= threshold ? first : below;
    return;
  }

  T met[batch];
  const volatile i32* const indices = lower;  // or they are picked out of vectors, which is slower
#pragma GCC unroll 16
  for (int i = 0; i < batch; i++) met[i] = thresholds[u32(indices[i])];
#pragma GCC unroll 4
  for (int i = 0; i < batch; i++) slots[i] = lower[i] + ((slots[i] - lower[i]) & -i32(values[i] >= met[i]));
}

template <class T>
OUT_OF_LINE void settle(i32 first_step, const T* thresholds, const T* __restrict values, i32* __restrict slots) {
  for (i32 step = first_step; step; step /= 2) step_down(step, thresholds, values, slots);
}

// The magnitudes of signed integers are compared with unsigned thresholds.
template <class T, class Real>
OUT_OF_LINE void settle_slots(const Binning<Real>& binning, const void* thresholds, const T* values, i32* slots) {
  const i32 step = binning.first_step;
  if (!binning.magnitudes || !is_signed<T>) return settle(step, static_cast<const T*>(thresholds), values, slots);
  using Size = Either<std::is_integral_v<T>, u64, T>;
  Size sizes[batch];
  for (int i = 0; i < batch; i++) {
    if constexpr (std::is_integral_v<T>) sizes[i] = values[i] < 0 ? -Size(values[i]) : Size(values[i]);
    else sizes[i] = std::fabs(values[i]);
  }
  settle(step, static_cast<const Size*>(thresholds), sizes, slots);
}

template <class T> OUT_OF_LINE void omit_nonfinite(const T* __restrict values, i32* __restrict slots, i32 omitted) {
  for (int i = 0; i < batch; i++) slots[i] += (omitted - slots[i]) & -i32(!(values[i] - values[i] == 0));
}

template <class T, class Real, class Meanwhile>
KERNEL void find_slots(const Binning<Real>& binning, const void* thresholds, const T* values, i32* slots,
                       Meanwhile meanwhile) {
  const auto guess = [&](const Real* reals) __attribute__((always_inline)) {
    if (binning.per_octave) return guess_slots<true>(binning, reals, slots, meanwhile);
    return guess_slots<false>(binning, reals, slots, meanwhile);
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
  if (binning.omits_nonfinite) omit_nonfinite(values, slots, binning.last_slot + 1);
}

}  // namespace fastmath
