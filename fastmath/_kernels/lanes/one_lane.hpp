// The primitives shared by the two targets whose vector is one element: a plain CPU and a GPU thread.
#pragma once
#include "types.hpp"

namespace fastmath::native {

template <class T> using Register = T;
template <int Size> using Flags = bool;
template <class T> constexpr int width = 1;

template <class To, class From> KERNEL To reinterpret(From x) { return bit_cast<To>(x); }
template <class T> KERNEL T splat(T value) { return value; }
template <class T> KERNEL T lane(T x, int) { return x; }
template <class T> KERNEL void set_lane(T& x, int, T value) { x = value; }

// Integers wrap, so they are computed as unsigned, and too wide to be promoted to int.
template <class T> using Wrapping = Either<is_float<T>, T, Either<sizeof(T) == 8, u64, u32>>;
template <class T> KERNEL T add(T a, T b) { return T(Wrapping<T>(a) + Wrapping<T>(b)); }
template <class T> KERNEL T subtract(T a, T b) { return T(Wrapping<T>(a) - Wrapping<T>(b)); }
template <class T> KERNEL T multiply(T a, T b) { return T(Wrapping<T>(a) * Wrapping<T>(b)); }
template <class T> KERNEL T negate(T a) { return T(-Wrapping<T>(a)); }
template <class T> KERNEL T divide(T a, T b) { return a / b; }

template <class T> KERNEL bool less(T a, T b) { return a < b; }
template <class T> KERNEL bool less_equal(T a, T b) { return a <= b; }
template <class T> KERNEL bool equal(T a, T b) { return a == b; }
template <class T> KERNEL bool not_equal(T a, T b) { return !equal<T>(a, b); }
template <int Size> KERNEL bool both(bool a, bool b) { return a & b; }
template <int Size> KERNEL bool either(bool a, bool b) { return a | b; }
template <int Size> KERNEL bool invert(bool flag) { return !flag; }
template <int Size> KERNEL bool any(bool flag) { return flag; }
template <class T> KERNEL T select(bool flag, T a, T b) { return flag ? a : b; }
template <class T> KERNEL T min(T a, T b) { return less<T>(a, b) ? a : b; }
template <class T> KERNEL T max(T a, T b) { return less<T>(b, a) ? a : b; }

KERNEL u32 low_words(const f64* wide) { return u32(bit_cast<u64>(*wide)); }
template <class T, int Size> KERNEL T lookup(const T* table, Unsigned<T> index) { return table[index & (Size - 1)]; }
template <int Size> KERNEL bool load_flags(const u8* bools) { return *bools != 0; }
template <int Size> KERNEL void store_flags(u8* bools, bool flag) { *bools = flag; }

}  // namespace fastmath::native
