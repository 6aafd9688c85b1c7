// Fits a guess to thresholds, and measures how far it can be trusted.
#pragma once
#include <limits>

#include "slots.hpp"

namespace fastmath {

// The bits of `calibrate`'s flags, as histograms/binning.py has them.
enum BinningFlags { bins_magnitudes = 1, omits_nonfinite = 2, values_are_whole = 4 };

// The greatest value that does not reach the threshold, or the threshold if there is none.
template <class T> KERNEL T just_below(T threshold, bool whole) {
  if constexpr (std::is_integral_v<T>) return threshold - (threshold != std::numeric_limits<T>::min());
  else return whole ? threshold - 1 : std::nextafter(threshold, -std::numeric_limits<T>::infinity());
}

// Sets the offset, doubt and first step. Returns the most by which a position overshoots the end of its true slot.
template <bool Logarithmic, class T, class Real> i64 measure(Binning<Real>& binning, const T* thresholds, bool whole) {
  constexpr int width = F32::width;
  i64 least_at = std::numeric_limits<i64>::max(), most_below = std::numeric_limits<i64>::min();
  for (i32 first = 0; first < binning.last_slot; first += width) {
    const int count = std::min(width, binning.last_slot - first);
    Real at[width] = {}, below[width] = {};
    for (int i = 0; i < count; i++) {
      at[i] = Real(thresholds[first + i]);
      below[i] = Real(just_below(thresholds[first + i], whole));
    }
    const I32 raw_at = raw_position<Logarithmic>(binning, load_coordinates(binning, at, -1));
    const I32 raw_below = raw_position<Logarithmic>(binning, load_coordinates(binning, below, -1));
    for (int i = 0; i < count; i++) {
      const i64 ideal = i64(first + i + 1) << binning.fraction_bits;
      least_at = std::min(least_at, native::lane<i32>(raw_at.raw, i) - ideal);
      most_below = std::max(most_below, native::lane<i32>(raw_below.raw, i) - ideal);
    }
  }
  const i64 excess = most_below - least_at, one_slot = i64(1) << binning.fraction_bits;
  const i64 reach = std::clamp<i64>(excess / one_slot + 1, 1, binning.last_slot);
  binning.offset = i32(-least_at);
  binning.doubt = i32(std::clamp<i64>(excess + 1, 0, one_slot));
  binning.first_step = 1 << (63 - __builtin_clzll(reach));
  return excess;
}

// A factor that keeps every value's order: positive, finite and not subnormal.
template <class Real> KERNEL Real as_factor(f64 factor) {
  return Real(factor > Format<Real>::smallest_normal ? std::min<f64>(factor, Format<Real>::largest)
                                                     : Format<Real>::smallest_normal);
}

// `first` and `last` are about where the first and last of the `count` thresholds lie. They decide only the speed.
template <class T> void calibrate(void* result, const void* untyped, i32 count, f64 first, f64 last, int flags) {
  using Real = Guessing<T>;
  const T* const thresholds = static_cast<const T*>(untyped);
  const bool whole = flags & values_are_whole;
  const auto finite = [](f64 x) { return std::clamp<f64>(x, -Format<Real>::largest, Format<Real>::largest); };
  first = finite(first), last = finite(last);

  Binning<Real> linear = {};
  linear.last_slot = count;
  linear.fraction_bits = position_bits - (32 - __builtin_clz(count | 1));
  linear.magnitudes = (flags & bins_magnitudes) != 0;
  linear.omits_nonfinite = (flags & omits_nonfinite) != 0;
  const i64 one_slot = i64(1) << linear.fraction_bits;
  const f64 length = f64(std::max(count - 1, 1) * one_slot);
  linear.origin = Real(first / 2 + last / 2);
  linear.stretch = as_factor<Real>(length / 2 / (last / 2 - first / 2));
  Binning<Real> logarithmic = linear;
  const i64 excess = count ? measure<false>(linear, thresholds, whole) : 0;
  *static_cast<Binning<Real>*>(result) = linear;
  if (excess < one_slot / 256 || first <= 0) return;

  logarithmic.origin = 0;
  logarithmic.stretch = as_factor<Real>(1 / (std::sqrt(first) * std::sqrt(last)));
  logarithmic.per_octave = as_factor<f32>(length / (std::log2(last) - std::log2(first)));
  if (measure<true>(logarithmic, thresholds, whole) < excess) *static_cast<Binning<Real>*>(result) = logarithmic;
}

}  // namespace fastmath

#define FASTMATH_CALIBRATION(element)                                                                              \
  FASTMATH_EXPORT void fastmath_calibrate_##element(void* binning, const void* thresholds, int count, double first, \
                                                    double last, int flags) {                                      \
    fastmath::calibrate<element>(binning, thresholds, count, first, last, flags);                                  \
  }
