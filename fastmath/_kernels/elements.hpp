// What a GPU thread needs around a kernel: casts, calls on plain elements, and wide loads.
// A float32 passes only through lane operations, which do not flush subnormals.
#pragma once
#include "complex/numbers.hpp"
#include "halves.hpp"

namespace fastmath {

// Rounded so that rounding it again to a half gives what rounding once would: an inexact result is odd.
KERNEL f32 narrow_to_odd(f64 x) {
  const f32 nearest = native::narrow(&x);
  const F64 back = Widened(F32(nearest))[0];
  if (!any((back < x) | (back > x))) return nearest;
  return from_bits((bits(F32(nearest)) - u32(any(abs(back) > abs(F64(x))))) | 1).raw;
}

template <class From, class To> KERNEL Stored<To> convert(Stored<From> x) {
  if constexpr (is_same<From, To>) {
    return x;
  } else if constexpr (is_complex<From>) {
    return {convert<decltype(x.re), decltype(To::re)>(x.re), convert<decltype(x.re), decltype(To::re)>(x.im)};
  } else if constexpr (is_complex<To>) {
    return {convert<From, decltype(To::re)>(x), 0};
  } else if constexpr (is_same<From, b8>) {
    return To(x != 0);
  } else if constexpr (is_same<From, bf16>) {
    return from_bfloat16(x);
  } else if constexpr (is_same<To, bf16>) {
    return to_bfloat16(x);
  } else if constexpr (is_same<From, f64> && is_same<To, f16>) {
    return convert<f32, f16>(narrow_to_odd(x));
  } else if constexpr (is_same<From, f16>) {
#if defined(FASTMATH_HAS_FLOAT16)
    return native::load_float16(&x);
#else
    return from_float16(x);
#endif
  } else if constexpr (is_same<To, f16>) {
    u16 half;
#if defined(FASTMATH_HAS_FLOAT16)
    native::store_float16(&half, x);
#else
    int ignored = 0;
    half = to_float16(x, ignored);
#endif
    return half;
  } else if constexpr (is_same<To, b8>) {
    return any(Lanes<From>(x) != 0);
  } else if constexpr (is_same<From, f32>) {
    return To(Widened(F32(x))[0].raw);
  } else if constexpr (is_same<From, f64> && is_same<To, f32>) {
    return native::narrow(&x);
  } else {
    return To(x);
  }
}

// Between floats. A GPU's own conversion may drop the sign of a NaN, which signbit and copysign can see.
template <class From, class To> KERNEL Stored<To> convert_with_sign(Stored<From> x) {
  using Source = Unsigned<Stored<From>>;
  using Word = Unsigned<Stored<To>>;
  const Word sign = Word(native::reinterpret<Source>(x) >> (8 * sizeof(Source) - 1)) << (8 * sizeof(Word) - 1);
  const Word magnitude = native::reinterpret<Word>(convert<From, To>(x)) & (Format<To>::sign - 1);
  return bit_cast<Stored<To>>(Word(magnitude | sign));
}

// A float32 kernel of one input, on a half. A short formula may need a NaN's low bits to be zero, and a GPU sets them.
template <class Kernel, class Half> KERNEL Lanes<u16> evaluate_half(u16 x) {
  const F32 wide = convert<Half, f32>(x);
  return convert<f32, Half>(select(is_nan(wide), wide, evaluate<Kernel>(wide)).raw);
}

// A float64 kernel of one input, whose result is rounded to a half only once.
template <class Kernel, class Half> KERNEL Lanes<u16> evaluate_half_in_float64(u16 x) {
  return convert<f32, Half>(narrow_to_odd(evaluate<Kernel>(Widened(F32(convert<Half, f32>(x)))[0]).raw));
}

template <class T> KERNEL T element_of(Lanes<T> x) { return x.raw; }
template <class T> KERNEL Complex<T> element_of(ComplexLanes<T> z) { return {z.re.raw, z.im.raw}; }
template <class Element, class T> KERNEL Element element_of(Resized<Element, T> x) { return x.lanes.raw; }
template <int Size> KERNEL u8 element_of(LaneMask<Size> x) { return x.flags; }

// An element's bits, from a variable of the same size whose type is CuPy's.
template <class T, class Theirs> KERNEL Stored<T>& as_stored(const Theirs& x) {
  static_assert(sizeof(Stored<T>) == sizeof x, "an element keeps its size");
  return *reinterpret_cast<Stored<T>*>(const_cast<Theirs*>(&x));
}

// Elements that one instruction loads or stores.
template <class T, int Count> struct alignas(sizeof(Stored<T>) * Count) Pack {
  Stored<T> elements[Count];

  static KERNEL Pack& at(Stored<T>* data, i64 index) { return reinterpret_cast<Pack*>(data)[index]; }
};

}  // namespace fastmath
