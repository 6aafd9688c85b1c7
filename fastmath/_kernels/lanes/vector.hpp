// The primitives that the compiler's vector extensions give on every CPU.
// An instruction set defines FASTMATH_VECTOR_BYTES, includes this, and adds the rest.
#pragma once
#include "types.hpp"

namespace fastmath::native {

template <class T, int Bytes = FASTMATH_VECTOR_BYTES> struct Vector {
  typedef T Type __attribute__((vector_size(Bytes)));
};
template <class T> using Register = typename Vector<T>::Type;
template <class T> constexpr int width = FASTMATH_VECTOR_BYTES / sizeof(T);

template <class To, class From> KERNEL Register<To> reinterpret(Register<From> x) { return (Register<To>)x; }

template <class T> KERNEL Register<T> splat(T value) {
  return (Register<T>)(Register<Unsigned<T>>{} + bit_cast<Unsigned<T>>(value));
}

// Signed integers wrap, so they are computed as unsigned.
template <class T> using Wrapping = Register<Either<is_float<T>, T, Unsigned<T>>>;
template <class T> KERNEL Register<T> add(Register<T> a, Register<T> b) {
  return (Register<T>)((Wrapping<T>)a + (Wrapping<T>)b);
}
template <class T> KERNEL Register<T> subtract(Register<T> a, Register<T> b) {
  return (Register<T>)((Wrapping<T>)a - (Wrapping<T>)b);
}
template <class T> KERNEL Register<T> multiply(Register<T> a, Register<T> b) {
  return (Register<T>)((Wrapping<T>)a * (Wrapping<T>)b);
}
template <class T> KERNEL Register<T> negate(Register<T> a) { return (Register<T>)(-(Wrapping<T>)a); }
template <class T> KERNEL Register<T> divide(Register<T> a, Register<T> b) { return a / b; }

template <class T> KERNEL T lane(Register<T> x, int index) { return x[index]; }
template <class T> KERNEL void set_lane(Register<T>& x, int index, T value) { x[index] = value; }

// For tables too large for a register: on AMD this beats the gather instructions.
template <class T> KERNEL Register<T> load_each(const T* table, Register<Unsigned<T>> index) {
  Register<T> entries = {};
#pragma GCC unroll 16
  for (int i = 0; i < width<T>; i++) entries[i] = table[index[i]];
  return entries;
}

}  // namespace fastmath::native
