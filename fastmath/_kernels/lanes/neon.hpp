// NEON, as every 64-bit Arm CPU has it.
#pragma once
#include <arm_neon.h>

#define FASTMATH_VECTOR_BYTES 16
#include "vector_portable.hpp"

namespace fastmath::native {

template <int Size> KERNEL bool any(Flags<Size> flags) {
  return vgetq_lane_u64((uint64x2_t)vpmaxq_u32((uint32x4_t)flags, (uint32x4_t)flags), 0) != 0;
}

KERNEL Register<f32> mul_add(Register<f32> a, Register<f32> b, Register<f32> c) { return vfmaq_f32(c, a, b); }
KERNEL Register<f64> mul_add(Register<f64> a, Register<f64> b, Register<f64> c) { return vfmaq_f64(c, a, b); }
KERNEL Register<f32> sqrt(Register<f32> x) { return vsqrtq_f32(x); }
KERNEL Register<f64> sqrt(Register<f64> x) { return vsqrtq_f64(x); }

template <Rounding Mode> KERNEL Register<f32> round(Register<f32> x) {
  if constexpr (Mode == Rounding::nearest) return vrndnq_f32(x);
  else if constexpr (Mode == Rounding::down) return vrndmq_f32(x);
  else if constexpr (Mode == Rounding::up) return vrndpq_f32(x);
  else return vrndq_f32(x);
}

template <Rounding Mode> KERNEL Register<f64> round(Register<f64> x) {
  if constexpr (Mode == Rounding::nearest) return vrndnq_f64(x);
  else if constexpr (Mode == Rounding::down) return vrndmq_f64(x);
  else if constexpr (Mode == Rounding::up) return vrndpq_f64(x);
  else return vrndq_f64(x);
}

KERNEL void widen(Register<f32> x, Register<f64>* halves) {
  halves[0] = vcvt_f64_f32(vget_low_f32(x));
  halves[1] = vcvt_high_f64_f32(x);
}
KERNEL Register<f32> narrow(const Register<f64>* halves) {
  return vcvt_high_f32_f64(vcvt_f32_f64(halves[0]), halves[1]);
}
KERNEL Register<u32> low_words(const Register<f64>* halves) {
  return vuzp1q_u32((uint32x4_t)halves[0], (uint32x4_t)halves[1]);
}

template <class T, int Size> KERNEL Register<T> lookup(const T* table, Register<Unsigned<T>> index) {
  if constexpr (sizeof(T) == 4 && (Size == 4 || Size == 8)) {
    // The shuffle takes an index for each byte.
    const auto at = (uint8x16_t)((index & (Size - 1)) * 0x04040404 + 0x03020100);
    const u8* const bytes = reinterpret_cast<const u8*>(table);
    if constexpr (Size == 4) return (Register<T>)vqtbl1q_u8(vld1q_u8(bytes), at);
    else return (Register<T>)vqtbl2q_u8(uint8x16x2_t{{vld1q_u8(bytes), vld1q_u8(bytes + 16)}}, at);
  } else {
    return load_each<T>(table, index & (Size - 1));
  }
}

#define FASTMATH_HAS_FLOAT16
KERNEL Register<f32> load_float16(const u16* halves) { return vcvt_f32_f16(vreinterpret_f16_u16(vld1_u16(halves))); }
KERNEL void store_float16(u16* halves, Register<f32> x) { vst1_u16(halves, vreinterpret_u16_f16(vcvt_f16_f32(x))); }
KERNEL Register<u16> pack_float16(Register<f32> first, Register<f32> second) {
  return vreinterpretq_u16_f16(vcvt_high_f16_f32(vcvt_f16_f32(first), second));
}

}  // namespace fastmath::native
