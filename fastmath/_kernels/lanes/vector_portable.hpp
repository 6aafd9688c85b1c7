// The remaining primitives that vector extensions express well enough without intrinsics.
#pragma once
#include "vector_flags.hpp"

namespace fastmath::native {

template <class T> KERNEL Register<T> select(Flags<sizeof(T)> flags, Register<T> a, Register<T> b) {
  using Bits = Flags<sizeof(T)>;
  return (Register<T>)(((Bits)a & flags) | ((Bits)b & ~flags));
}

// Not NEON's own minimum and maximum, which treat NaN and signed zeros unlike x86's.
template <class T> KERNEL Register<T> min(Register<T> a, Register<T> b) { return a < b ? a : b; }
template <class T> KERNEL Register<T> max(Register<T> a, Register<T> b) { return a > b ? a : b; }

KERNEL Register<f32> to_float(Register<i32> x) { return __builtin_convertvector(x, Register<f32>); }
KERNEL Register<f64> to_float(Register<i64> x) { return __builtin_convertvector(x, Register<f64>); }
KERNEL Register<i32> to_integer(Register<f32> x) { return __builtin_convertvector(x, Register<i32>); }
KERNEL Register<i64> to_integer(Register<f64> x) { return __builtin_convertvector(x, Register<i64>); }

template <int Size> using Bools = typename Vector<i8, FASTMATH_VECTOR_BYTES / Size>::Type;

template <int Size> KERNEL Flags<Size> load_flags(const u8* bools) {
  Bools<Size> bytes;
  __builtin_memcpy(&bytes, bools, sizeof bytes);
  return (Flags<Size>)(__builtin_convertvector(bytes, Flags<Size>) != 0);
}

template <int Size> KERNEL void store_flags(u8* bools, Flags<Size> flags) {
  const Bools<Size> bytes = __builtin_convertvector(flags & 1, Bools<Size>);
  __builtin_memcpy(bools, &bytes, sizeof bytes);
}

}  // namespace fastmath::native
