// A float taken apart, and put together again. All are exact, unless ldexp leaves the normal range.
#pragma once
#include "../halves.hpp"

namespace fastmath {

template <class T> struct Signbit {
  static KERNEL Mask<Stored<T>> apply(Lanes<Stored<T>> x) { return has_sign_bit(x); }
};

template <class T> struct Modf {
  static KERNEL Results<Lanes<T>, Lanes<T>> apply(Lanes<T> x) {
    const Lanes<T> whole = trunc(x);
    return {copysign(select(x == whole, 0, x - whole), x), {whole}};
  }
};

template <class T> struct Frexp {
  using V = Lanes<T>;
  using Parts = Results<V, Resized<i32, T>>;

  static KERNEL Attempt<T, Parts> apply(V x) {
    const Parts parts = of_normal(x, 0);
    return {select(x == 0, itself(x), parts), not_positive_normal(abs(x)) & (x != 0)};
  }

  static KERNEL Parts cold(V x, Errors<T>&) { return select(is_finite(x), of_normal(x * T(0x1p64), 64), itself(x)); }

  static KERNEL Parts itself(V x) { return {x, {{0}}}; }

  static KERNEL Parts of_normal(V x, int excess) {
    const auto field = signed_bits(bits(abs(x)) >> Format<T>::fraction_bits);
    return {from_bits((bits(x) & ~Format<T>::infinity) | bits(V(0.5))), {{field - (Format<T>::bias - 1 + excess)}}};
  }
};

// x 2^n is one product, so it rounds once and the hardware reports its errors. An n beyond the normal exponents is
// first brought nearer, by products that are exact unless the result is infinite or zero anyway.
template <class T> struct Ldexp : IeeeErrors {
  using V = Lanes<T>;
  using Exponents = Lanes<Signed<T>>;
  static constexpr int highest = Format<T>::bias, lowest = 1 - highest;

  static KERNEL V apply(V x, Resized<i32, T> exponents) {
    Exponents n = exponents.lanes;
    if (__builtin_expect(any((n > highest) | (n < lowest)), 0)) {
      for (int round = 0; round < 2; round++) {
        const Exponents down = select(n < lowest, Exponents(lowest + Format<T>::fraction_bits + 1), 0);
        const Exponents step = select(n > highest, highest, down);
        x = x * power_of_two(step), n = n - step;
      }
      n = min(max(n, lowest), highest);
    }
    return x * power_of_two(n);
  }

  static KERNEL V power_of_two(Exponents n) { return from_bits(bits(n + highest) << Format<T>::fraction_bits); }
};

}  // namespace fastmath
