// Python's // and %. An integer divided by zero gives 0, as in NumPy.
#pragma once
#include "by_constant.hpp"
#include "floats.hpp"

namespace fastmath {

template <class T, bool GivesRemainder> struct IntegerDivision {
  static KERNEL Attempt<T> apply(Lanes<T> a, Lanes<T> b) {
    const Lanes<T> quotient = floor_quotient(a, b);
    return {GivesRemainder ? a - quotient * b : quotient, (b == 0) | overflows(a, b)};
  }

  static KERNEL Lanes<T> cold(Lanes<T> a, Lanes<T> b, Errors<T>& errors) {
    errors.raise(divide_by_zero, b == 0);
    errors.raise(overflow, overflows(a, b));
    return select(b == 0, 0, a);
  }

  static KERNEL Mask<T> overflows(Lanes<T> a, Lanes<T> b) {
    if constexpr (is_signed<T> && !GivesRemainder) return (a == T(1ull << (8 * sizeof(T) - 1))) & (b == -1);
    else return Mask<T>();
  }

#if defined(FASTMATH_VECTOR_BYTES)
  template <class Run> static bool for_uniform(T b, Run run) { return divide_by_constant<GivesRemainder>(b, run); }
#endif
};

template <class T> struct FloorDivide : Either<is_float<T>, FloatFloorDivide<T>, IntegerDivision<T, false>> {};
template <class T> struct Remainder : Either<is_float<T>, FloatRemainder<T>, IntegerDivision<T, true>> {};

}  // namespace fastmath
