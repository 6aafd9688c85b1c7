// Shifts. A count that is negative or too large shifts every bit out, as in NumPy.
#pragma once
#include "../kernel.hpp"

namespace fastmath {

template <class T> constexpr int last_bit = 8 * sizeof(T) - 1;

// x86 shifts narrow lanes only all by one count.
template <class T> constexpr bool shifts_each_lane =
#if defined(FASTMATH_ISA_AVX2)
    sizeof(T) > 2;
#elif defined(FASTMATH_ISA_AVX512)
    sizeof(T) > 1;
#else
    true;
#endif

template <bool Left, class T, class Count> KERNEL Lanes<T> shifted(Lanes<T> x, Count count) {
  if constexpr (Left) return reinterpret<T>(bits(x) << count);
  else return x >> count;
}

// For unsigned lanes.
template <bool Left, class T> KERNEL Lanes<T> shifted_each(Lanes<T> x, Lanes<T> count) {
#if defined(FASTMATH_ISA_AVX2)
  if constexpr (shifts_each_lane<T>) return Lanes<T>::of(native::shift<Left, T>(x.raw, count.raw));
#endif
  if constexpr (shifts_each_lane<T>) {
    x = shifted<Left>(x, count & last_bit<T>);
  } else {
    UNROLLED for (int by = 1; by < last_bit<T>; by *= 2) x = select((count & by) == 0, x, shifted<Left>(x, by));
  }
  return select((count & T(~last_bit<T>)) == 0, x, 0);
}

// The complement of a negative number shifts right as an unsigned one does.
template <bool Left, class T> KERNEL Lanes<Unsigned<T>> complement_for(Lanes<T> x) {
  if constexpr (Left || !is_signed<T>) return 0;
  else return ones_where<T>(x < 0);
}

template <class T, bool Left> struct Shift {
  using V = Lanes<T>;

  static KERNEL V apply(V x, V count) {
    const auto complement = complement_for<Left>(x);
    return reinterpret<T>(shifted_each<Left>(bits(x) ^ complement, bits(count)) ^ complement);
  }

#if defined(FASTMATH_VECTOR_BYTES)
  struct AllAlike {
    static KERNEL V apply(V x, V count) {
      const int by = count.raw[0];
      if constexpr (sizeof(T) > 1) {
        return shifted<Left>(x, by);
      } else {  // in pairs, less the bits that crossed
        const auto moved = recut<u8>(shifted<Left>(recut<u16>(bits(x) ^ complement_for<Left>(x)), by));
        return reinterpret<T>((moved & u8(Left ? 0xff << by : 0xff >> by)) ^ complement_for<Left>(x));
      }
    }
  };

  template <class Run> static bool for_uniform(T count, Run run) {
    if constexpr (shifts_each_lane<T>) return false;
    else return Unsigned<T>(count) <= last_bit<T> && run(AllAlike(), count);
  }
#endif
};

template <class T> struct LeftShift : Shift<T, true> {};
template <class T> struct RightShift : Shift<T, false> {};

}  // namespace fastmath
