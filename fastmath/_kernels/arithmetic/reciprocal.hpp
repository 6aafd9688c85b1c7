// 1 / x, which for integers is truncated.
#pragma once
#include "../kernel.hpp"
#include "../undivided.hpp"

namespace fastmath {

template <class T> struct FloatReciprocal : IeeeErrors {
  static KERNEL Lanes<T> apply(Lanes<T> x) { return Lanes<T>(1) / x; }

  static constexpr int undivided_share = 2;
  static KERNEL Lanes<T> undivided(Lanes<T> x) { return undivided_quotient(Lanes<T>(1), x); }
};

template <class T> struct IntegerReciprocal {
  static KERNEL Attempt<T> apply(Lanes<T> x) {
    return {select((x == 1) | (x == T(is_signed<T> ? -1 : 1)), x, 0), x == 0};
  }

  // NumPy converts an infinity, so its value depends on the CPU. Ours is that of 1 // 0.
  static KERNEL Lanes<T> cold(Lanes<T> x, Errors<T>& errors) {
    errors.raise(divide_by_zero, x == 0);
    errors.raise(invalid, x == 0);
    return 0;
  }
};

template <class T> struct Reciprocal : Either<is_float<T>, FloatReciprocal<T>, IntegerReciprocal<T>> {};

}  // namespace fastmath
