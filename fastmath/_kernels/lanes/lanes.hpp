// Lanes<T>, a vector of T, and every operation that a kernel may use on it.
// Each operation gives the same bits on every target (NaN payloads aside), and so does every kernel.
#pragma once

#if defined(__CUDACC__)
#include "cuda.hpp"
#elif defined(FASTMATH_ISA_AVX512)
#include "avx512.hpp"
#elif defined(FASTMATH_ISA_AVX2)
#include "avx2.hpp"
#elif defined(FASTMATH_ISA_NEON)
#include "neon.hpp"
#elif defined(FASTMATH_ISA_EMULATED64)
#include "emulated64.hpp"
#else
#include "scalar.hpp"
#endif

namespace fastmath {

// One truth value for each lane of Size bytes.
template <int Size> struct LaneMask {
  native::Flags<Size> flags;

  friend KERNEL LaneMask operator&(LaneMask a, LaneMask b) { return {native::both<Size>(a.flags, b.flags)}; }
  friend KERNEL LaneMask operator|(LaneMask a, LaneMask b) { return {native::either<Size>(a.flags, b.flags)}; }
  friend KERNEL LaneMask operator^(LaneMask a, LaneMask b) { return {native::Flags<Size>(a.flags ^ b.flags)}; }
  friend KERNEL LaneMask operator!(LaneMask a) { return {native::invert<Size>(a.flags)}; }
  friend KERNEL bool any(LaneMask a) { return native::any<Size>(a.flags); }
  friend KERNEL bool all(LaneMask a) { return !any(!a); }
};

template <class T> constexpr int lane_size = sizeof(T);
template <class T> using Mask = LaneMask<lane_size<T>>;

template <class T> struct Lanes {
  using Element = T;
  using Register = native::Register<T>;
  static constexpr int width = native::width<T>;

  Register raw;

  Lanes() = default;
  KERNEL Lanes(T value) : raw(native::splat<T>(value)) {}
  static KERNEL Lanes of(Register raw) {
    Lanes lanes;
    lanes.raw = raw;
    return lanes;
  }

  friend KERNEL Lanes operator+(Lanes a, Lanes b) { return of(native::add<T>(a.raw, b.raw)); }
  friend KERNEL Lanes operator-(Lanes a, Lanes b) { return of(native::subtract<T>(a.raw, b.raw)); }
  friend KERNEL Lanes operator*(Lanes a, Lanes b) { return of(native::multiply<T>(a.raw, b.raw)); }
  friend KERNEL Lanes operator/(Lanes a, Lanes b) { return of(native::divide<T>(a.raw, b.raw)); }
  friend KERNEL Lanes operator-(Lanes a) { return of(native::negate<T>(a.raw)); }

  // Integers only. A shift must be less than the lane's bits; shift left only what is unsigned.
  friend KERNEL Lanes operator&(Lanes a, Lanes b) { return of(a.raw & b.raw); }
  friend KERNEL Lanes operator|(Lanes a, Lanes b) { return of(a.raw | b.raw); }
  friend KERNEL Lanes operator^(Lanes a, Lanes b) { return of(a.raw ^ b.raw); }
  friend KERNEL Lanes operator~(Lanes a) { return of(~a.raw); }
  friend KERNEL Lanes operator<<(Lanes a, int count) { return of(a.raw << count); }
  friend KERNEL Lanes operator>>(Lanes a, int count) { return of(a.raw >> count); }
  friend KERNEL Lanes operator<<(Lanes a, Lanes counts) { return of(a.raw << counts.raw); }
  friend KERNEL Lanes operator>>(Lanes a, Lanes counts) { return of(a.raw >> counts.raw); }

  friend KERNEL Mask<T> operator<(Lanes a, Lanes b) { return {native::less<T>(a.raw, b.raw)}; }
  friend KERNEL Mask<T> operator<=(Lanes a, Lanes b) { return {native::less_equal<T>(a.raw, b.raw)}; }
  friend KERNEL Mask<T> operator>(Lanes a, Lanes b) { return b < a; }
  friend KERNEL Mask<T> operator>=(Lanes a, Lanes b) { return b <= a; }
  friend KERNEL Mask<T> operator==(Lanes a, Lanes b) { return {native::equal<T>(a.raw, b.raw)}; }
  friend KERNEL Mask<T> operator!=(Lanes a, Lanes b) { return {native::not_equal<T>(a.raw, b.raw)}; }

  friend KERNEL Lanes select(Mask<T> mask, Lanes a, Lanes b) { return of(native::select<T>(mask.flags, a.raw, b.raw)); }

  // b when the two are equal or either is NaN.
  friend KERNEL Lanes min(Lanes a, Lanes b) { return of(native::min<T>(a.raw, b.raw)); }
  friend KERNEL Lanes max(Lanes a, Lanes b) { return of(native::max<T>(a.raw, b.raw)); }

  // a * b + c, rounded once.
  friend KERNEL Lanes mul_add(Lanes a, Lanes b, Lanes c) { return of(native::mul_add(a.raw, b.raw, c.raw)); }
};

using F32 = Lanes<f32>;
using F64 = Lanes<f64>;
using I32 = Lanes<i32>;
using I64 = Lanes<i64>;
using U32 = Lanes<u32>;
using U64 = Lanes<u64>;

template <class To, class From> KERNEL Lanes<To> reinterpret(Lanes<From> x) {
  static_assert(sizeof(To) == sizeof(From), "lanes keep their width");
  return Lanes<To>::of(native::reinterpret<To, From>(x.raw));
}
template <class T> KERNEL Lanes<Unsigned<T>> bits(Lanes<T> x) { return reinterpret<Unsigned<T>>(x); }
template <class T> KERNEL Lanes<Signed<T>> signed_bits(Lanes<T> x) { return reinterpret<Signed<T>>(x); }
template <class T> KERNEL Lanes<Float<T>> from_bits(Lanes<T> x) { return reinterpret<Float<T>>(x); }

template <class T> KERNEL Lanes<Unsigned<T>> ones_where(Mask<T> mask) {
#if defined(FASTMATH_ISA_AVX2) || defined(FASTMATH_ISA_NEON)
  return bits(Lanes<Signed<T>>::of(mask.flags));
#else
  return select(mask, ~Lanes<Unsigned<T>>(0), 0);
#endif
}

// The same register, cut into lanes of another width. Only for real vectors.
template <class To, class From> KERNEL Lanes<To> recut(Lanes<From> x) {
  return Lanes<To>::of(native::reinterpret<To, From>(x.raw));
}

// Conversions between signed integers and floats of one width. On AVX2, 64-bit values must lie within ±2^51.
template <class T> KERNEL Lanes<Float<T>> to_float(Lanes<T> x) { return Lanes<Float<T>>::of(native::to_float(x.raw)); }
template <class T> KERNEL Lanes<Signed<T>> to_integer(Lanes<T> x) {
  return Lanes<Signed<T>>::of(native::to_integer(x.raw));
}

template <class T> KERNEL Lanes<T> sqrt(Lanes<T> x) { return Lanes<T>::of(native::sqrt(x.raw)); }
template <class T> KERNEL Lanes<T> rint(Lanes<T> x) { return Lanes<T>::of(native::round<Rounding::nearest>(x.raw)); }
template <class T> KERNEL Lanes<T> floor(Lanes<T> x) { return Lanes<T>::of(native::round<Rounding::down>(x.raw)); }
template <class T> KERNEL Lanes<T> ceil(Lanes<T> x) { return Lanes<T>::of(native::round<Rounding::up>(x.raw)); }
template <class T> KERNEL Lanes<T> trunc(Lanes<T> x) {
  return Lanes<T>::of(native::round<Rounding::toward_zero>(x.raw));
}

// table[index % Size]. Tables of up to 64 bytes stay in registers on AVX2, and 256 on AVX-512.
// On NEON those of four or eight 32-bit entries do.
template <class T, int Size> KERNEL Lanes<T> lookup(const T (&table)[Size], Lanes<Unsigned<T>> index) {
  static_assert((Size & (Size - 1)) == 0, "a table's size is a power of two");
  return Lanes<T>::of(native::lookup<T, Size>(table, index.raw));
}

// The lanes of an F32 as float64: two vectors on a CPU, one on a GPU.
struct Widened {
  static constexpr int count = F32::width / F64::width;
  native::Register<f64> parts[count];

  KERNEL Widened() {}
  KERNEL explicit Widened(F32 x) { native::widen(x.raw, parts); }
  KERNEL F64 operator[](int part) const { return F64::of(parts[part]); }
  KERNEL F32 narrowed() const { return F32::of(native::narrow(parts)); }

  // The last 32 bits of each.
  KERNEL U32 low_words() const { return U32::of(native::low_words(parts)); }
};

// function(x...) computed in float64.
template <class Function, class... Arguments> KERNEL Widened each_part(Function function, Arguments... x) {
  Widened y;
  y.parts[0] = function(Widened(x)[0]...).raw;
  if constexpr (Widened::count == 2) y.parts[Widened::count - 1] = function(Widened(x)[1]...).raw;
  return y;
}

// The same, rounded once.
template <class Function, class... Arguments> KERNEL F32 in_float64(Function function, Arguments... x) {
  return each_part(function, x...).narrowed();
}

// function(x...) on one element at a time, for cold paths that vectors cannot express.
template <class Function, class T, class... Rest>
KERNEL Lanes<T> each_lane(Function function, Lanes<T> x, Lanes<Rest>... rest) {
  for (int i = 0; i < Lanes<T>::width; i++) {
    native::set_lane<T>(x.raw, i, function(native::lane<T>(x.raw, i), native::lane<Rest>(rest.raw, i)...));
  }
  return x;
}

}  // namespace fastmath
