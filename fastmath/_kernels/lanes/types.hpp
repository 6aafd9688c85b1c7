// Element types and their traits. No system header: NVRTC has none.
#pragma once

#if defined(__CUDACC__)
#define KERNEL __device__ __forceinline__
#define OUT_OF_LINE __device__ __noinline__
#define TABLE __device__ const
#define UNROLLED _Pragma("unroll")
#else
#define KERNEL inline __attribute__((always_inline))
#define OUT_OF_LINE __attribute__((noinline))
#define TABLE alignas(64) constexpr
#define UNROLLED _Pragma("GCC unroll 16")
#endif

namespace fastmath {

using i8 = signed char;
using i16 = short;
using i32 = int;
using i64 = long long;
using u8 = unsigned char;
using u16 = unsigned short;
using u32 = unsigned int;
using u64 = unsigned long long;
using f32 = float;
using f64 = double;

template <class A, class B> constexpr bool is_same = false;
template <class A> constexpr bool is_same<A, A> = true;
template <class T> constexpr bool is_float = is_same<T, f32> || is_same<T, f64>;
template <class T> constexpr bool is_signed = T(-1) < T(0);

template <int Size> struct Integers;
template <> struct Integers<1> { using Signed = i8; using Unsigned = u8; };
template <> struct Integers<2> { using Signed = i16; using Unsigned = u16; };
template <> struct Integers<4> { using Signed = i32; using Unsigned = u32; using Float = f32; };
template <> struct Integers<8> { using Signed = i64; using Unsigned = u64; using Float = f64; };

// The types as wide as T.
template <class T> using Signed = typename Integers<sizeof(T)>::Signed;
template <class T> using Unsigned = typename Integers<sizeof(T)>::Unsigned;
template <class T> using Float = typename Integers<sizeof(T)>::Float;

template <bool Condition, class A, class B> struct Choice { using Type = A; };
template <class A, class B> struct Choice<false, A, B> { using Type = B; };
template <bool Condition, class A, class B> using Either = typename Choice<Condition, A, B>::Type;

// One element's bits as another type.
template <class To, class From> KERNEL To bit_cast(From x) {
  union { From from; To to; } both = {x};
  return both.to;
}

template <class T> struct Format;

template <> struct Format<f32> {
  static constexpr int fraction_bits = 23, bias = 127;
  static constexpr f32 smallest_normal = 0x1p-126f, largest = 0x1.fffffep127f;
  static constexpr u32 sign = 0x80000000, infinity = 0x7f800000, quiet = 0x00400000, fraction = 0x007fffff;
};

template <> struct Format<f64> {
  static constexpr int fraction_bits = 52, bias = 1023;
  static constexpr f64 smallest_normal = 0x1p-1022, largest = 0x1.fffffffffffffp1023;
  static constexpr u64 sign = 1ull << 63, infinity = 0x7ffull << 52, quiet = 1ull << 51, fraction = (1ull << 52) - 1;
};

enum class Rounding { nearest, down, up, toward_zero };  // in the order of x86's immediates

}  // namespace fastmath
