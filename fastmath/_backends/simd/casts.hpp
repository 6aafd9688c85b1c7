// The casts worth vectorising. The generic backend has the rest.
#pragma once
#include "_kernels/halves.hpp"
#include "loops.hpp"

namespace fastmath {

template <class From, class To, class Convert> KERNEL void convert_each(const Tile& tile, Convert convert) {
  const auto* from = reinterpret_cast<const From*>(tile.inputs[0]);
  auto* to = reinterpret_cast<To*>(tile.outputs[0]);
  for (std::ptrdiff_t i = 0, count = tile.count; i < count; i++) to[i] = convert(from[i]);
}

template <class From, class To> OUT_OF_LINE int cast(const Tile& tile) {
  if constexpr (is_same<From, b8>) {
    convert_each<u8, To>(tile, [](u8 x) { return To(x != 0); });
  } else if constexpr (is_same<To, b8>) {
    convert_each<From, u8>(tile, [](From x) { return x != 0; });
  } else if constexpr (is_complex<From>) {
    Tile parts = tile;
    parts.count *= 2;
    return cast<decltype(From::re), decltype(To::re)>(parts);
  } else if constexpr (is_complex<To>) {
    clear_hardware_errors();
    convert_each<From, To>(tile, [](From x) { return To{decltype(To::re)(x), 0}; });
    return is_same<From, f64> && is_same<To, c64> ? hardware_errors() : 0;
  } else if constexpr (is_same<From, bf16>) {
    convert_each<u16, f32>(tile, [](u16 x) { return from_bfloat16(x); });
  } else if constexpr (is_same<To, bf16>) {
    u32 overflowed = 0;
    convert_each<f32, u16>(tile, [&](f32 x) {
      overflowed |= (bit_cast<u32>(x) & 0x7fffffff) - 0x7f7f8000 < 0x8000;  // finite, and rounds to infinity
      return to_bfloat16(x);
    });
    return overflowed << overflow;
  } else {
    constexpr bool may_fail = is_same<From, f64> && is_same<To, f32>;
    if (may_fail) clear_hardware_errors();
    convert_each<From, To>(tile, [](From x) { return To(x); });
    if (may_fail) return hardware_errors();
  }
  return 0;
}

// An inexact result gets an odd last bit, so that rounding it again to a half is rounding once.
inline int narrow_to_odd(const Tile& tile) {
  clear_hardware_errors();
  convert_each<f64, u32>(tile, [](f64 x) {
    constexpr u64 magnitude = Format<f64>::sign - 1;
    const f32 nearest = f32(x);
    const i64 excess = i64(bit_cast<u64>(f64(nearest)) & magnitude) - i64(bit_cast<u64>(x) & magnitude);
    // A NaN only loses the end of its payload, unless it was signalling.
    return (bit_cast<u32>(nearest) - ((excess > 0) & (x == x))) | (excess != 0);
  });
  return hardware_errors() & ~(1 << invalid);
}

#if defined(FASTMATH_HAS_FLOAT16)
template <> inline OUT_OF_LINE int cast<f16, f32>(const Tile& tile) {
  const auto* from = reinterpret_cast<const u16*>(tile.inputs[0]);
  auto* to = reinterpret_cast<f32*>(tile.outputs[0]);
  std::ptrdiff_t left = tile.count;
#pragma GCC unroll 4
  for (; left >= F32::width; left -= F32::width, from += F32::width, to += F32::width) {
    Memory<F32>::store(to, F32::of(native::load_float16(from)));
  }
  if (left) {
    u16 padded[F32::width];
    copy_padded(padded, from, left, F32::width);
    store_some(to, F32::of(native::load_float16(padded)), left);
  }
  return 0;
}

template <> inline OUT_OF_LINE int cast<f32, f16>(const Tile& tile) {
  const auto* from = reinterpret_cast<const f32*>(tile.inputs[0]);
  auto* to = reinterpret_cast<u16*>(tile.outputs[0]);
  std::ptrdiff_t left = tile.count;
  clear_hardware_errors();
#pragma GCC unroll 4
  for (; left >= F32::width; left -= F32::width, from += F32::width, to += F32::width) {
    native::store_float16(to, Memory<F32>::load(from).raw);
  }
  if (left) {
    u16 whole[F32::width];
    native::store_float16(whole, load_padded<F32>(from, left).raw);
    copy_padded(to, whole, left, left);
  }
  return hardware_errors();
}
#else
template <> inline OUT_OF_LINE int cast<f16, f32>(const Tile& tile) {
  convert_each<u16, f32>(tile, [](u16 x) { return from_float16(x); });
  return 0;
}

template <> inline OUT_OF_LINE int cast<f32, f16>(const Tile& tile) {
  int raised = 0;
  convert_each<f32, u16>(tile, [&](f32 x) { return to_float16(x, raised); });
  return raised;
}
#endif

}  // namespace fastmath
