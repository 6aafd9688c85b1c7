// x^y for integers, by squaring. The result wraps, and a negative y counts as unsigned.
#pragma once
#include "../kernel.hpp"

namespace fastmath {

template <class T> struct IntegerPower {
  static KERNEL Lanes<T> apply(Lanes<T> x, Lanes<T> y) {
    Lanes<Unsigned<T>> left = bits(y);
    Lanes<T> product = select((left & 1) == 0, 1, x);
    while (any((left = left >> 1) != 0)) {
      x = x * x;
      product = select((left & 1) == 0, product, product * x);
    }
    return product;
  }

  template <class Run> static KERNEL bool for_uniform(T y, Run run) {
    if (y == 2) return run(ToThe<2>());
    if (y == 3) return run(ToThe<3>());
    return false;
  }

 private:
  template <int Y> struct ToThe {
    static KERNEL Lanes<T> apply(Lanes<T> x) { return Y == 2 ? x * x : x * x * x; }
  };
};

}  // namespace fastmath
