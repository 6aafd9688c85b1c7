// Operations on the bits of integers. On bools they are the logical ones.
#pragma once
#include "../halves.hpp"
#include "shifts.hpp"

namespace fastmath {

template <class T> struct LogicalAnd {
  static KERNEL Mask<Stored<T>> apply(Lanes<Stored<T>> a, Lanes<Stored<T>> b) { return !((a == 0) | (b == 0)); }
};

template <class T> struct LogicalOr {
  static KERNEL Mask<Stored<T>> apply(Lanes<Stored<T>> a, Lanes<Stored<T>> b) { return !((a == 0) & (b == 0)); }
};

template <class T> struct LogicalXor {
  static KERNEL Mask<Stored<T>> apply(Lanes<Stored<T>> a, Lanes<Stored<T>> b) { return (a == 0) ^ (b == 0); }
};

template <class T> struct LogicalNot {
  static KERNEL Mask<Stored<T>> apply(Lanes<Stored<T>> x) { return x == 0; }
};

// A bool is any byte that is not 0.
template <> struct LogicalAnd<b8> {
  static KERNEL Lanes<u8> apply(Lanes<u8> a, Lanes<u8> b) { return min(min(a, b), 1); }
};
template <> struct LogicalOr<b8> {
  static KERNEL Lanes<u8> apply(Lanes<u8> a, Lanes<u8> b) { return min(a | b, 1); }
};

template <class T> struct BitwiseAnd {
  static KERNEL Lanes<T> apply(Lanes<T> a, Lanes<T> b) { return a & b; }
};

template <class T> struct BitwiseOr {
  static KERNEL Lanes<T> apply(Lanes<T> a, Lanes<T> b) { return a | b; }
};

template <class T> struct BitwiseXor {
  static KERNEL Lanes<T> apply(Lanes<T> a, Lanes<T> b) { return a ^ b; }
};

template <class T> struct Invert {
  static KERNEL Lanes<T> apply(Lanes<T> x) { return ~x; }
};

template <> struct BitwiseAnd<b8> : LogicalAnd<b8> {};
template <> struct BitwiseOr<b8> : LogicalOr<b8> {};
template <> struct BitwiseXor<b8> : LogicalXor<b8> {};
template <> struct Invert<b8> : LogicalNot<b8> {};

// The ones of |x| are added in pairs, then in fours, then in bytes, and then the bytes are added.
template <class T> struct BitwiseCount {
  using Word = Unsigned<T>;
  static constexpr Word every_byte = Word(-1) / 255;

  static KERNEL Resized<u8, T> apply(Lanes<T> x) {
    Lanes<Word> ones = magnitude(x);
#if defined(FASTMATH_HAS_COUNT_ONES)
    return {signed_bits(Lanes<Word>::of(native::count_ones<Word>(ones.raw)))};
#else
    ones = ones - (ones >> 1 & every_byte * 0x55);
    ones = (ones & every_byte * 0x33) + (ones >> 2 & every_byte * 0x33);
    ones = (ones + (ones >> 4)) & every_byte * 0x0f;
    UNROLLED for (int shift = 8; shift < int(8 * sizeof(T)); shift *= 2) ones = ones + (ones >> shift);
    return {signed_bits(ones & 0x7f)};
#endif
  }
};

}  // namespace fastmath
