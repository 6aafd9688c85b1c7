// The reducing loop that finds the range of the values. Its state is the least and the greatest so far.
#pragma once
#include <cmath>
#include <type_traits>

#include "_kernels/histogram/extremes.hpp"
#include "memory.hpp"

namespace fastmath {

using long_double = long double;

template <class T> KERNEL void widen_range(T* range, T low, T high) {
  if constexpr (std::is_floating_point_v<T>) {
    if (low < range[0] || low != low || (low == range[0] && std::signbit(low))) range[0] = low;
    if (high > range[1] || high != high || (high == range[1] && !std::signbit(high))) range[1] = high;
  } else {
    range[0] = std::min(range[0], low), range[1] = std::max(range[1], high);
  }
}

template <bool Magnitudes, bool FiniteOnly> int find_long_range(const Tile& tile) {
  const auto* values = reinterpret_cast<const long double*>(tile.inputs[0]);
  for (std::ptrdiff_t i = 0; i < tile.count; i++) {
    const long double x = Magnitudes ? std::fabs(values[i]) : values[i];
    if (!FiniteOnly || std::isfinite(x)) widen_range(reinterpret_cast<long double*>(tile.output), x, x);
  }
  return 0;
}

template <class T, bool Magnitudes, bool FiniteOnly> int find_range(const Tile& tile) {
  using Value = Either<Magnitudes, Magnitude<T>, T>;
  constexpr int width = Lanes<T>::width;
  const auto add = [](Extremes<Value>& extremes, Lanes<T> loaded) __attribute__((always_inline)) {
    Lanes<Value> x;
    if constexpr (Magnitudes) x = magnitude(loaded);
    else x = loaded;
    if constexpr (FiniteOnly) extremes.add_if_finite(x);
    else extremes.add(x);
  };

  const T* values = reinterpret_cast<const T*>(tile.inputs[0]);
  std::ptrdiff_t left = tile.count;
  Extremes<Value> even, odd;
#pragma GCC unroll 2
  for (; left >= 2 * width; left -= 2 * width, values += 2 * width) {
    prefetch<2 * width * sizeof(T)>(values, prefetch_distance);
    add(even, Memory<Lanes<T>>::load(values));
    add(odd, Memory<Lanes<T>>::load(values + width));
  }
  even.add(odd);
  for (; left > 0; left -= width, values += width) {
    add(even, left >= width ? Memory<Lanes<T>>::load(values) : load_padded<Lanes<T>>(values, left));
  }

  // Most tiles change nothing.
  Value* const range = reinterpret_cast<Value*>(tile.output);
  const Lanes<Value> lows = even.lows(), highs = even.highs();
  if (all(((lows > range[0]) | (bits(lows) == bits(Lanes<Value>(range[0])))) &
          ((highs < range[1]) | (bits(highs) == bits(Lanes<Value>(range[1])))))) {
    return 0;
  }
  for (int i = 0; i < width; i++) {
    widen_range(range, native::lane<Value>(lows.raw, i), native::lane<Value>(highs.raw, i));
  }
  return 0;
}

}  // namespace fastmath
