// The logarithms, mostly by log(1 + f) = 2 atanh(f / (2 + f)), and the inverse hyperbolic functions made of them.
#pragma once
#include "../log/reduce.hpp"
#include "../undivided.hpp"
#include "short.hpp"

namespace fastmath {

struct ShortLog2 {
  // With x = 2^k (1 + f) for f in [0, 1), nothing but k + f cancels on either side of x = 1, and there that is exact.
  static KERNEL F32 of(F32 x) {
    const F32 f = mantissa(x) - 1;
    return mul_add(mul_add(f, f, -f), short_log2_bulge(f), exponent(x) + f);
  }

  static KERNEL F64 of(F64 x) {
    auto [k, f] = log_reduce(x);  // if const, GCC would keep it in memory
    const F64 s = f / (f + 2);
    return k.times_plus(1, s * short_log2_slope(s * s));
  }
};

struct ShortLog {
  template <class T> static KERNEL Lanes<T> of(Lanes<T> x) { return ShortLog2::of(x) * ln2<T>; }
};

struct ShortLog10 {
  template <class T> static KERNEL Lanes<T> of(Lanes<T> x) {
    return ShortLog2::of(x) * (log10_2_hi<T> + log10_2_lo<T>);
  }
};

// As in log1p.hpp, f comes from x itself, and -0 stays -0.
struct ShortLog1p {
  template <class T> static KERNEL Lanes<T> of(Lanes<T> x) {
    const Exponent<T> k(x + 1, 0.75);
    const Lanes<T> scale = k.divide(1), f = mul_add(x, scale, -(1 - scale)), s = f / (f + 2), square = s * s;
    return k.times_plus(ln2<T>, s * mul_add(square, short_log_tail(square), 2));
  }
};

// Near zero the logarithm's argument has lost too much, and two terms of the series are enough.
struct ShortArcsinh {
  template <class T> static KERNEL Lanes<T> of(Lanes<T> x) {
    const Lanes<T> a = abs(x), logarithm = ShortLog::of(a + balanced_sqrt(mul_add(x, x, 1)));
    return flip_sign(select(a < T(0x1p-9), a * mul_add(a * a, T(-1.0 / 6), 1), logarithm), x);
  }
};

struct ShortArccosh {
  template <class T> static KERNEL Lanes<T> of(Lanes<T> x) {
    return ShortLog::of(x + balanced_sqrt(mul_add(x, x, -1)));
  }
};

struct ShortArctanh {
  template <class T> static KERNEL Lanes<T> of(Lanes<T> x) {
    const Lanes<T> a = abs(x);
    return ShortLog1p::of((a + a) / (1 - a)) * flip_sign(Lanes<T>(0.5), x);
  }
};

}  // namespace fastmath
