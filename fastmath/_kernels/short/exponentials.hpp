// The exponentials, and the functions that are a quotient of them.
#pragma once
#include "../activation/sigmoid.hpp"
#include "short.hpp"

namespace fastmath {

// 2^(x factor) = 2^k (1 + r slope)
template <class T> struct ShortPower {
  PowerOfTwo<T> power;
  Lanes<T> r, slope;

  KERNEL ShortPower(Lanes<T> x, T factor)
      : power(PowerOfTwo<T>::nearest(x, factor)), r(mul_add(x, factor, -power.k)), slope(short_exp2_slope(r)) {}

  KERNEL Lanes<T> value() const { return power.times(mul_add(r, slope, 1)); }
  KERNEL Lanes<T> minus_one() const { return mul_add(power.value() * r, slope, power.value() - 1); }
};

struct ShortExp {
  template <class T> static KERNEL Lanes<T> of(Lanes<T> x) { return ShortPower<T>(x, log2e_hi<T>).value(); }
};

struct ShortExp2 {
  template <class T> static KERNEL Lanes<T> of(Lanes<T> x) { return ShortPower<T>(x, 1).value(); }
};

struct ShortExpm1 {
  template <class T> static KERNEL Lanes<T> of(Lanes<T> x) { return ShortPower<T>(x, log2e_hi<T>).minus_one(); }
};

struct ShortSinh {
  template <class T> static KERNEL Lanes<T> of(Lanes<T> x) {
    const Lanes<T> e = ShortExpm1::of(abs(x));
    return (e + e / (e + 1)) * flip_sign(Lanes<T>(0.5), x);
  }
};

struct ShortCosh {
  template <class T> static KERNEL Lanes<T> of(Lanes<T> x) {
    const Lanes<T> e = ShortExp::of(abs(x));
    return mul_add(e, 0.5, T(0.5) / e);
  }
};

// From 10 on, it rounds to 1 even in float32.
struct ShortTanh {
  template <class T> static KERNEL Lanes<T> of(Lanes<T> x) {
    const Lanes<T> e = ShortPower<T>(min(Lanes<T>(10), abs(x)), 2 * log2e_hi<T>).minus_one();
    return flip_sign(e / (e + 2), x);
  }
};

struct ShortSigmoid {
  template <class T> static KERNEL Lanes<T> of(Lanes<T> x) {
    return 1 / (1 + ShortPower<T>(min(Lanes<T>(Sigmoid<f32>::saturation), x), -log2e_hi<T>).value());
  }
};

}  // namespace fastmath
