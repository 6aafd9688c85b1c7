// Python's //, % and divmod, and C's fmod. An integer divided by zero gives 0, as in NumPy.
#pragma once
#include "by_constant.hpp"
#include "floats.hpp"

namespace fastmath {

template <class T, Division Gives> struct IntegerDivision {
  using V = Lanes<T>;
  using Value = decltype(given<Gives>(V(), V()));

  static KERNEL Attempt<T, Value> apply(V a, V b) {
    const V quotient = floor_quotient(a, b);
    return {given<Gives>(quotient, a - quotient * b), (b == 0) | overflows(a, b)};
  }

  static KERNEL Value cold(V a, V b, Errors<T>& errors) {
    errors.raise(divide_by_zero, b == 0);
    errors.raise(overflow, overflows(a, b));
    return given<Gives>(select(b == 0, 0, a), V(0));
  }

  static KERNEL Mask<T> overflows(V a, V b) {
    if constexpr (!is_signed<T> || Gives == Division::remainder) return Mask<T>();
    else return (a == T(1ull << (8 * sizeof(T) - 1))) & (b == -1);
  }

#if defined(FASTMATH_VECTOR_BYTES)
  template <class Run> static bool for_uniform(T b, Run run) { return divide_by_constant<Gives>(b, run); }
#endif
};

// C's %, which has the dividend's sign.
template <class T> struct IntegerFmod {
  static KERNEL Attempt<T> apply(Lanes<T> a, Lanes<T> b) {
    const Lanes<T> size = reinterpret<T>(magnitude(a) - unsigned_quotient(magnitude(a), magnitude(b)) * magnitude(b));
    return {is_signed<T> ? select(a < 0, -size, size) : size, b == 0};
  }

  static KERNEL Lanes<T> cold(Lanes<T>, Lanes<T> b, Errors<T>& errors) {
    errors.raise(divide_by_zero, b == 0);
    return 0;
  }
};

template <class T, class OfFloats, Division Gives>
using Floored = Either<is_float<T>, OfFloats, IntegerDivision<T, Gives>>;
template <class T> struct FloorDivide : Floored<T, FloatFloorDivide<T>, Division::quotient> {};
template <class T> struct Remainder : Floored<T, FloatRemainder<T>, Division::remainder> {};
template <class T> struct Divmod : Floored<T, FloatDivmod<T>, Division::both> {};
template <class T> struct Fmod : Either<is_float<T>, FloatFmod<T>, IntegerFmod<T>> {};

}  // namespace fastmath
