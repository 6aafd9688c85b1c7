// Integer division by one divisor throughout, as a multiplication and a shift (Granlund and Montgomery, 1994).
#pragma once
#include "quotient.hpp"

#if defined(FASTMATH_VECTOR_BYTES)
namespace fastmath {

// The products of the lanes' low halves.
KERNEL U64 multiply_halves(U64 a, U64 b) {
#if defined(FASTMATH_ISA_AVX512)
  return U64::of((U64::Register)_mm512_mul_epu32((__m512i)a.raw, (__m512i)b.raw));
#elif defined(FASTMATH_ISA_AVX2)
  return U64::of((U64::Register)_mm256_mul_epu32((__m256i)a.raw, (__m256i)b.raw));
#elif defined(FASTMATH_ISA_NEON)
  return U64::of((U64::Register)vmull_u32(vmovn_u64((uint64x2_t)a.raw), vmovn_u64((uint64x2_t)b.raw)));
#else
  return (a & 0xffffffff) * (b & 0xffffffff);
#endif
}

// The high half of each product. Every lane of `factor` is the same.
template <class T> KERNEL Lanes<T> multiply_high(Lanes<T> x, Lanes<T> factor) {
  if constexpr (sizeof(T) == 8) {
    const U64 cross = multiply_halves(x >> 32, factor) + (multiply_halves(x, factor) >> 32);
    const U64 other_cross = multiply_halves(x, factor >> 32) + (cross & 0xffffffff);
    return multiply_halves(x >> 32, factor >> 32) + (cross >> 32) + (other_cross >> 32);
  } else if constexpr (sizeof(T) == 4) {
    const U64 pairs = recut<u64>(x), by = recut<u64>(factor);
    const U64 even = multiply_halves(pairs, by) >> 32, odd = multiply_halves(pairs >> 32, by);
#if defined(FASTMATH_ISA_AVX2)
    return Lanes<T>::of((native::Register<T>)_mm256_blend_epi32((__m256i)even.raw, (__m256i)odd.raw, 0xaa));
#else
    return recut<T>(even | (odd & 0xffffffff00000000));
#endif
#if defined(FASTMATH_ISA_AVX512)
  } else if constexpr (sizeof(T) == 2) {
    return Lanes<T>::of((native::Register<T>)_mm512_mulhi_epu16((__m512i)x.raw, (__m512i)factor.raw));
#elif defined(FASTMATH_ISA_AVX2)
  } else if constexpr (sizeof(T) == 2) {
    return Lanes<T>::of((native::Register<T>)_mm256_mulhi_epu16((__m256i)x.raw, (__m256i)factor.raw));
#endif
  } else {
    using Wide = typename Integers<2 * sizeof(T)>::Unsigned;
    constexpr int size = 8 * sizeof(T);
    constexpr Wide low = T(-1);
    const Lanes<Wide> pairs = recut<Wide>(x), by = recut<Wide>(factor) & low;
    return recut<T>(((pairs & low) * by) >> size | ((pairs >> size) * by & Wide(~low)));
  }
}

// Every lane of `count` is the same. No instruction shifts bytes, so those are shifted in pairs.
template <class T> KERNEL Lanes<T> shift_right(Lanes<T> x, Lanes<T> count) {
  const int by = count.raw[0];
  if constexpr (sizeof(T) == 1) return recut<T>(recut<u16>(x) >> by) & T(0xff >> by);
  else return sizeof(T) == 2 ? x >> by : x >> count;
}

template <class T, bool NegativeDivisor, Division Gives> struct ByConstant {
  using Bits = Lanes<Unsigned<T>>;

  static KERNEL auto apply(Lanes<T> a, Lanes<T> b, Bits factor, Bits shift) {
    const Lanes<T> quotient = reinterpret<T>(floor_of(a, factor, shift));
    return given<Gives>(quotient, a - quotient * b);
  }

  // A magnitude leaves the top bit free. An unsigned number does not, so its factor has one more bit, which is implied.
  static KERNEL Bits floor_of(Lanes<T> a, Bits factor, Bits shift) {
    if constexpr (is_signed<T>) {
      const Bits negative = ones_where<T>(NegativeDivisor ? a > 0 : a < 0);
      return shift_right(multiply_high(bits(NegativeDivisor ? -a : a) ^ negative, factor), shift) ^ negative;
    } else {
      const Bits high = multiply_high(a, factor);
      return shift_right(high + ((a - high) >> 1), shift);
    }
  }
};

template <Division Gives, class T, class Run> bool divide_by_constant(T divisor, Run run) {
  using Bits = Unsigned<T>;
  using Twice = Either<sizeof(T) == 8, unsigned __int128, u64>;
  constexpr int size = 8 * sizeof(T);
  const Bits by = divisor > 0 ? Bits(divisor) : Bits(0 - Bits(divisor));
  if (by < 2) return false;
  const Bits shift = 63 - __builtin_clzll(u64(by) - 1);
  const Twice scaled_one = is_signed<T> ? Twice(1) << (size + shift) : ((Twice(2) << shift) - by) << size;
  const Bits factor = Bits(scaled_one / by + 1);
  if constexpr (is_signed<T>) {
    if (divisor < 0) return run(ByConstant<T, true, Gives>(), divisor, factor, shift);
  }
  return run(ByConstant<T, false, Gives>(), divisor, factor, shift);
}

}  // namespace fastmath
#endif
