// float16 and bfloat16, which are computed in float32. Both are held as their bits.
#pragma once
#include "kernel.hpp"

namespace fastmath {

// Names for the dtypes that no kernel computes in.
struct b8;
struct f16;
struct bf16;
template <class T> using Stored = Either<is_same<T, b8>, u8, Either<is_same<T, f16> || is_same<T, bf16>, u16, T>>;

template <> struct Format<f16> {
  static constexpr int fraction_bits = 10;
  static constexpr u16 sign = 0x8000, infinity = 0x7c00, quiet = 0x0200;
};

template <> struct Format<bf16> {
  static constexpr int fraction_bits = 7;
  static constexpr u16 sign = 0x8000, infinity = 0x7f80, quiet = 0x0040;
};

KERNEL f32 from_bfloat16(u16 x) { return bit_cast<f32>(u32(x) << 16); }

// In integers, because the instruction that x86 has for this flushes subnormals.
KERNEL u16 to_bfloat16(f32 x) {
  const u32 word = bit_cast<u32>(x);
  const bool nan = i32(word & 0x7fffffff) > i32(Format<f32>::infinity);
  return (nan ? word | Format<f32>::quiet : word + 0x7fff + (word >> 16 & 1)) >> 16;
}

#if !defined(FASTMATH_HAS_FLOAT16)
KERNEL f32 from_float16(u16 x) {
  const u32 sign = u32(x & 0x8000) << 16, shifted = u32(x & 0x7fff) << 13;
  const f32 magnitude = (x & 0x7c00) == 0x7c00 ? bit_cast<f32>(shifted | Format<f32>::infinity)
                        : x & 0x7c00           ? bit_cast<f32>(shifted + (112 << 23))
                                               : (x & 0x3ff) * 0x1p-24f;
  return bit_cast<f32>(bit_cast<u32>(magnitude) | sign);
}

KERNEL u16 to_float16(f32 x, int& raised) {
  const u32 word = bit_cast<u32>(x), magnitude = word & 0x7fffffff;
  const u16 sign = word >> 16 & 0x8000;
  if (magnitude > Format<f32>::infinity) return sign | 0x7e00 | (magnitude >> 13 & 0x3ff);
  if (magnitude >= 0x477ff000) {  // 65520, which rounds to infinity
    if (magnitude != Format<f32>::infinity) raised |= 1 << overflow;
    return sign | 0x7c00;
  }
  if (magnitude >= 0x38800000) return sign | (magnitude - (112 << 23) + 0xfff + (magnitude >> 13 & 1)) >> 13;

  // Beside 1/2, float32 has the spacing of float16's subnormals.
  const f32 tiny = bit_cast<f32>(magnitude), rounded = tiny + 0.5f;
  if (rounded - 0.5f != tiny && magnitude < 0x387ff000) raised |= 1 << underflow;
  return sign | (bit_cast<u32>(rounded) & 0x7ff);
}
#endif

}  // namespace fastmath
