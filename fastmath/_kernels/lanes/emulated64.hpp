// 64-byte vectors computed lane by lane, to test AVX-512's shapes on a CPU without it.
#pragma once

#define FASTMATH_VECTOR_BYTES 64
#include "vector_portable.hpp"

namespace fastmath::native {

template <int Size> inline bool any(Flags<Size> flags) {
  const Flags<Size> none = {};
  return __builtin_memcmp(&flags, &none, sizeof flags) != 0;
}

template <class R> inline R mul_add(R a, R b, R c) {
  for (unsigned i = 0; i < sizeof a / sizeof a[0]; i++) {
    a[i] = sizeof a[0] == 4 ? __builtin_fmaf(a[i], b[i], c[i]) : __builtin_fma(a[i], b[i], c[i]);
  }
  return a;
}

template <class R> inline R sqrt(R x) {
  for (unsigned i = 0; i < sizeof x / sizeof x[0]; i++) x[i] = __builtin_sqrt(x[i]);
  return x;
}

template <Rounding Mode, class R> inline R round(R x) {
  for (unsigned i = 0; i < sizeof x / sizeof x[0]; i++) {
    if (Mode == Rounding::nearest) x[i] = __builtin_rint(x[i]);
    if (Mode == Rounding::down) x[i] = __builtin_floor(x[i]);
    if (Mode == Rounding::up) x[i] = __builtin_ceil(x[i]);
    if (Mode == Rounding::toward_zero) x[i] = __builtin_trunc(x[i]);
  }
  return x;
}

inline void widen(Register<f32> x, Register<f64>* halves) {
  for (int i = 0; i < 16; i++) halves[i / 8][i % 8] = x[i];
}

inline Register<f32> narrow(const Register<f64>* halves) {
  Register<f32> x = {};
  for (int i = 0; i < 16; i++) x[i] = f32(halves[i / 8][i % 8]);
  return x;
}

inline Register<u32> low_words(const Register<f64>* halves) {
  Register<u32> x = {};
  for (int i = 0; i < 16; i++) x[i] = u32(bit_cast<u64>(halves[i / 8][i % 8]));
  return x;
}

template <class T, int Size> inline Register<T> lookup(const T* table, Register<Unsigned<T>> index) {
  return load_each<T>(table, index & (Size - 1));
}

}  // namespace fastmath::native
