// The quotient of unsigned integers. No vector unit has it, so it is computed in floats wide enough to be exact.
#pragma once
#include "../kernel.hpp"

namespace fastmath {

// For operands below 2^16 in 32-bit lanes, or below 2^51 in 64-bit lanes.
template <class T> KERNEL Lanes<T> quotient_in_floats(Lanes<T> a, Lanes<T> b) {
  return bits(to_integer(to_float(signed_bits(a)) / to_float(signed_bits(b))));
}

// Where b is 0 the result is of no use, and nothing traps.
template <class T> KERNEL Lanes<T> unsigned_quotient(Lanes<T> a, Lanes<T> b) {
  const auto one_by_one = [](T x, T y) { return T(y ? x / y : 0); };
  if constexpr (Lanes<T>::width == 1) {
    return each_lane(one_by_one, a, b);
  } else if constexpr (sizeof(T) == 8) {
    return any(((a | b) >> 51) != 0) ? each_lane(one_by_one, a, b) : quotient_in_floats(a, b);
  } else {
    using Wide = Either<sizeof(T) == 4, u64, u32>;
    constexpr Wide field = T(-1);
    Lanes<Wide> packed = 0;
    UNROLLED for (int shift = 0; shift < int(8 * sizeof(Wide)); shift += 8 * sizeof(T)) {
      const Lanes<Wide> x = recut<Wide>(a) >> shift & field, y = recut<Wide>(b) >> shift & field;
      packed = packed | (quotient_in_floats(x, y) & field) << shift;
    }
    return recut<T>(packed);
  }
}

// Rounded down. A negative quotient is the complement of (|a| - 1) / |b|.
template <class T> KERNEL Lanes<T> floor_quotient(Lanes<T> a, Lanes<T> b) {
  if constexpr (is_signed<T>) {
    const auto negative = ones_where<T>(((a ^ b) < 0) & (a != 0));
    return reinterpret<T>(unsigned_quotient(magnitude(a) + negative, magnitude(b)) ^ negative);
  } else {
    return unsigned_quotient(a, b);
  }
}

enum class Division { quotient, remainder, both };

template <Division Gives, class T> KERNEL auto given(Lanes<T> quotient, Lanes<T> remainder) {
  if constexpr (Gives == Division::both) return Results<Lanes<T>, Lanes<T>>{quotient, {remainder}};
  else return Gives == Division::quotient ? quotient : remainder;
}

}  // namespace fastmath
