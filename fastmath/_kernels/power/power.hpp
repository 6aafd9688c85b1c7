// x^y, by the method of positive.hpp, with C99's special cases.
// The exponents 2, 3, 1/2 and -1 have formulas of their own, in an array of exponents too, so that a scalar can take
// the short way and still give the same bits.
//
// The worst errors found, in ULP, as tools/accuracy/worst.py writes them:
//   power float32: 0.730 at 0x1.0ea762p+0, -0x1.85643cp+10
//   power float64: 0.664 at 0x1.044b35138848fp+0, -0x1.4bc6b96fa8edbp+15
//   float_power float64: 0.664 at 0x1.044b35138848fp+0, -0x1.4bc6b96fa8edbp+15
#pragma once
#include "integer.hpp"
#include "positive.hpp"

namespace fastmath {

template <class T> struct PowerOfFloats {
  using L = Lanes<T>;
  static constexpr int unroll = is_same<T, f32> ? 4 : 3;

  static KERNEL Attempt<T> apply(L x, L y) {
    Attempt<T> general = PositivePower<T>::attempt(x, y);
    const Mask<T> two_or_three = (bits(y) & ~Format<T>::quiet) == bits(L(2));
    return {general.value, general.rare | two_or_three | (y == T(0.5)) | (y == -1)};
  }

  static KERNEL L cold(L x, L y, Errors<T>& errors) {
    const L base = abs(x);
    const Mask<T> whole = rint(y) == y, odd = whole & (rint(y * T(0.5)) * 2 != y);
    const Mask<T> finite = is_finite(x) & is_finite(y), undefined = finite & (x < 0) & !whole;
    const Mask<T> ordinary = finite & (x != 0) & !undefined;

    L value = select((base < 1) ^ (y < 0), 0, infinity<T>());
    if (any(errors.rare & ordinary)) {
      value = select(ordinary, magnitude(base, y, errors.rare & ordinary), value);
      const Mask<T> power_of_two = (bits(x) & Format<T>::fraction) == 0;
      const Mask<T> exact = (y == 1) | (power_of_two & whole & (value != 0));
      errors.raise(overflow, ordinary & (value == infinity<T>()));
      errors.raise(underflow, ordinary & (value < Format<T>::smallest_normal) & !exact);
    }
    errors.raise(divide_by_zero, finite & (x == 0) & (y < 0));
    errors.raise(invalid, undefined);
    value = select(undefined | is_nan(x) | is_nan(y), not_a_number<T>(), select(odd, copysign(value, x), value));
    return select((y == 0) | (x == 1) | ((x == -1) & is_infinite(y)), 1, value);
  }

  template <class Run> static KERNEL bool for_uniform(T y, Run run) {
    if (y == 2) return run(Squared());
    if (y == 3) return run(Cubed());
    if (y == T(0.5)) return run(Root());
    if (y == -1) return run(Inverse());
    if (y == 1) return run(Same());
    if (y == 0) return run(One());
    if (any(rint(L(y)) != y)) return run(Fractional(), y);
    return run(Whole(), y, any(rint(L(y / 2)) != y / 2) ? T(-0.0) : T(0));
  }

 private:
  // Between these, neither the cube nor its low part leaves the normal range.
  static constexpr T least_cubed = is_same<T, f32> ? 0x1p-32 : 0x1p-320;
  static constexpr T most_cubed = is_same<T, f32> ? 0x1p42 : 0x1p341;

  static KERNEL L cube(L x) {
    const Pair<T> square = exact_product(x, x);
    return mul_add(square.hi, x, square.lo * x);
  }

  // x^y in the wanted lanes, where x is positive and both are finite.
  static KERNEL L magnitude(L x, L y, Mask<T> wanted) {
    const Mask<T> cubed = (y == 3) & (x >= least_cubed) & (x <= most_cubed), root = y == T(0.5), inverse = y == -1;
    const Mask<T> general = !(cubed | root | inverse | (y == 2));
    L value = select(cubed, cube(x), x * x);
    if (any(root)) value = select(root, sqrt(x), value);
    if (any(inverse)) value = select(inverse, 1 / x, value);
    return any(wanted & general) ? select(general, PositivePower<T>::everywhere(x, y), value) : value;
  }

  template <int Halves> struct Fixed {
    static KERNEL L cold(L x, Errors<T>& errors) { return PowerOfFloats::cold(x, T(Halves) / 2, errors); }
  };

  struct Squared : Fixed<4> {
    static KERNEL Attempt<T> apply(L x) {
      const L square = x * x;
      return {square, ((square < Format<T>::smallest_normal) & (x != 0)) | (square == infinity<T>())};
    }
  };

  struct Cubed : Fixed<6> {
    static KERNEL Attempt<T> apply(L x) {
      return {cube(x), ((abs(x) < least_cubed) & (x != 0)) | (abs(x) > most_cubed)};
    }
  };

  struct Root : Fixed<1> {
    static KERNEL Attempt<T> apply(L x) { return {sqrt(abs(x)), x < 0}; }
  };

  struct Inverse : Fixed<-2> {
    static KERNEL Attempt<T> apply(L x) {
      return {1 / x, outside(abs(x), Format<T>::smallest_normal, 1 / Format<T>::smallest_normal)};
    }
  };

  struct Same {
    static KERNEL L apply(L x) { return x; }
  };

  struct One {
    static KERNEL L apply(L) { return 1; }
  };

  struct Fractional {
    static KERNEL Attempt<T> apply(L x, L y) { return PositivePower<T>::attempt(x, y); }
    static KERNEL L cold(L x, L y, Errors<T>& errors) { return PowerOfFloats::cold(x, y, errors); }
  };

  // A negative x is not rare here. `odd` is -0 for an odd y and 0 for an even one.
  struct Whole {
    static KERNEL Attempt<T> apply(L x, L y, L odd) {
      Attempt<T> positive = PositivePower<T>::attempt(abs(x), y);
      return {from_bits(bits(positive.value) | (bits(x) & bits(odd))), positive.rare};
    }
    static KERNEL L cold(L x, L y, L, Errors<T>& errors) { return PowerOfFloats::cold(x, y, errors); }
  };
};

template <class T> struct Power : Either<is_float<T>, PowerOfFloats<T>, IntegerPower<T>> {};
template <class T> struct FloatPower : Power<T> {};

}  // namespace fastmath
