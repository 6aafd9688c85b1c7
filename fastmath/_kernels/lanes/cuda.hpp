// A GPU thread. CuPy always compiles with -ftz=true, which flushes float32 subnormals in every
// operation that the compiler can see, so each one on float32 is inline PTX.
#pragma once
#include "one_lane.hpp"

#define FASTMATH_PTX_UNARY(instruction, Result, result_kind, x_kind) \
  Result y;                                                          \
  asm(instruction " %0, %1;" : "=" result_kind(y) : x_kind(x));      \
  return y

#define FASTMATH_PTX_BINARY(instruction)                     \
  f32 y;                                                     \
  asm(instruction " %0, %1, %2;" : "=f"(y) : "f"(a), "f"(b)); \
  return y

#define FASTMATH_PTX_TEST(test)                                                                              \
  u32 y;                                                                                                     \
  asm("{ .reg .pred p; setp." test ".f32 p, %1, %2; selp.u32 %0, 1, 0, p; }" : "=r"(y) : "f"(a), "f"(b)); \
  return y

namespace fastmath::native {

// Opaque, or the compiler turns operations on the sign bit back into a flushing abs or neg.
template <> KERNEL u32 reinterpret<u32, f32>(f32 x) { FASTMATH_PTX_UNARY("mov.b32", u32, "r", "f"); }
template <> KERNEL i32 reinterpret<i32, f32>(f32 x) { FASTMATH_PTX_UNARY("mov.b32", i32, "r", "f"); }
// The same for float64, whose abs and neg may leave the sign of a NaN as it was.
template <> KERNEL u64 reinterpret<u64, f64>(f64 x) { FASTMATH_PTX_UNARY("mov.b64", u64, "l", "d"); }
template <> KERNEL i64 reinterpret<i64, f64>(f64 x) { FASTMATH_PTX_UNARY("mov.b64", i64, "l", "d"); }

// PTX does not say which NaN its neg gives.
template <> KERNEL f32 negate<f32>(f32 x) {
  f32 y;
  asm("xor.b32 %0, %1, 0x80000000;" : "=f"(y) : "f"(x));
  return y;
}
template <> KERNEL f64 negate<f64>(f64 x) {
  f64 y;
  asm("xor.b64 %0, %1, 0x8000000000000000;" : "=d"(y) : "d"(x));
  return y;
}

// Bytes are computed in 32 bits, behind a barrier. If NVRTC 13.5 finds an absolute value of 8 bits in them, however it
// is written, it negates a register that holds a second byte above the first.
KERNEL u32 hidden(u32 x) {
  asm("" : "+r"(x));
  return x;
}

#define FASTMATH_BYTE_ARITHMETIC(T)                                       \
  template <> KERNEL T add<T>(T a, T b) { return T(hidden(a + b)); }      \
  template <> KERNEL T subtract<T>(T a, T b) { return T(hidden(a - b)); } \
  template <> KERNEL T multiply<T>(T a, T b) { return T(hidden(a * b)); } \
  template <> KERNEL T negate<T>(T a) { return T(hidden(-a)); }

FASTMATH_BYTE_ARITHMETIC(i8)
FASTMATH_BYTE_ARITHMETIC(u8)

template <> KERNEL f32 add<f32>(f32 a, f32 b) { FASTMATH_PTX_BINARY("add.rn.f32"); }
template <> KERNEL f32 subtract<f32>(f32 a, f32 b) { FASTMATH_PTX_BINARY("sub.rn.f32"); }
template <> KERNEL f32 multiply<f32>(f32 a, f32 b) { FASTMATH_PTX_BINARY("mul.rn.f32"); }
template <> KERNEL f32 divide<f32>(f32 a, f32 b) { FASTMATH_PTX_BINARY("div.rn.f32"); }
template <> KERNEL bool less<f32>(f32 a, f32 b) { FASTMATH_PTX_TEST("lt"); }
template <> KERNEL bool less_equal<f32>(f32 a, f32 b) { FASTMATH_PTX_TEST("le"); }
template <> KERNEL bool equal<f32>(f32 a, f32 b) { FASTMATH_PTX_TEST("eq"); }

KERNEL f32 mul_add(f32 a, f32 b, f32 c) {
  f32 y;
  asm("fma.rn.f32 %0, %1, %2, %3;" : "=f"(y) : "f"(a), "f"(b), "f"(c));
  return y;
}

KERNEL f64 mul_add(f64 a, f64 b, f64 c) {
  f64 y;
  asm("fma.rn.f64 %0, %1, %2, %3;" : "=d"(y) : "d"(a), "d"(b), "d"(c));
  return y;
}

KERNEL f32 sqrt(f32 x) { FASTMATH_PTX_UNARY("sqrt.rn.f32", f32, "f", "f"); }
KERNEL f64 sqrt(f64 x) { FASTMATH_PTX_UNARY("sqrt.rn.f64", f64, "d", "d"); }

template <Rounding Mode> KERNEL f32 round(f32 x) {
  if constexpr (Mode == Rounding::nearest) { FASTMATH_PTX_UNARY("cvt.rni.f32.f32", f32, "f", "f"); }
  else if constexpr (Mode == Rounding::down) { FASTMATH_PTX_UNARY("cvt.rmi.f32.f32", f32, "f", "f"); }
  else if constexpr (Mode == Rounding::up) { FASTMATH_PTX_UNARY("cvt.rpi.f32.f32", f32, "f", "f"); }
  else { FASTMATH_PTX_UNARY("cvt.rzi.f32.f32", f32, "f", "f"); }
}

template <Rounding Mode> KERNEL f64 round(f64 x) {
  if constexpr (Mode == Rounding::nearest) { FASTMATH_PTX_UNARY("cvt.rni.f64.f64", f64, "d", "d"); }
  else if constexpr (Mode == Rounding::down) { FASTMATH_PTX_UNARY("cvt.rmi.f64.f64", f64, "d", "d"); }
  else if constexpr (Mode == Rounding::up) { FASTMATH_PTX_UNARY("cvt.rpi.f64.f64", f64, "d", "d"); }
  else { FASTMATH_PTX_UNARY("cvt.rzi.f64.f64", f64, "d", "d"); }
}

KERNEL f32 to_float(i32 x) { FASTMATH_PTX_UNARY("cvt.rn.f32.s32", f32, "f", "r"); }
KERNEL f64 to_float(i64 x) { return f64(x); }
KERNEL i32 to_integer(f32 x) { FASTMATH_PTX_UNARY("cvt.rzi.s32.f32", i32, "r", "f"); }
KERNEL i64 to_integer(f64 x) { FASTMATH_PTX_UNARY("cvt.rzi.s64.f64", i64, "l", "d"); }

KERNEL void widen(f32 x, f64* wide) { asm("cvt.f64.f32 %0, %1;" : "=d"(*wide) : "f"(x)); }
KERNEL f32 narrow(const f64* wide) {
  const f64 x = *wide;
  FASTMATH_PTX_UNARY("cvt.rn.f32.f64", f32, "f", "d");
}

#define FASTMATH_HAS_FLOAT16
KERNEL f32 load_float16(const u16* half) {
  const u16 x = *half;
  FASTMATH_PTX_UNARY("cvt.f32.f16", f32, "f", "h");
}
KERNEL void store_float16(u16* half, f32 x) { asm("cvt.rn.f16.f32 %0, %1;" : "=h"(*half) : "f"(x)); }

}  // namespace fastmath::native
