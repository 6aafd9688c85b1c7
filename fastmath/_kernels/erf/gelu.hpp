// gelu(x) = x P(x), where P is the normal distribution function. Since P(x) = 1 - P(-x), that is max(x, 0) - a P(-a)
// with a = |x|, in which nothing cancels. a P(-a) is exp(-a^2 / 2), with the square taken exactly, times a factor that
// varies slowly: eight polynomials in float32, and one polynomial in a quotient in float64.
//
// The worst errors found, in ULP, as tools/accuracy/worst.py writes them:
//   gelu float32: 1.606 at -0x1.5cd386p-2
//   gelu float64: 1.278 at -0x1.f636ef81c55f1p+4
#pragma once
#include "../exp/reduce.hpp"
#include "coefficients.hpp"
#include "subnormal.hpp"

namespace fastmath {

// exp(r) times a erfc(a / sqrt(2)) exp(a^2 / 2). In the first piece, a stands in for the value.
KERNEL F32 times_gelu_factor(ExpReduced<f32> e, F32 a) {
  const U32 piece = bits(a + 1) >> 22;
  const F32 t = a - lookup(gelu_pieces.centres, piece), value = min(lookup(gelu_pieces.values, piece), a);
  const F32 change = t * gelu_pieces.slope(piece, t), factor = value + change;
  return value + mul_add(factor, e.head, mul_add(factor, e.tail(), change));
}

// The factor is a / (1 + a) (1 + excess), and the excess is small enough to need no low part.
KERNEL F64 times_gelu_factor(ExpReduced<f64> reduced, F64 a) {
  const Pair<f64> e = reduced.precise();
  const F64 v = a / (a + gelu_pole), excess = v * gelu_tail(v - 0.5);
  const F64 sum = a + 1, sum_lo = (1 - sum) + a, reciprocal = 1 / sum, ratio = a * reciprocal;
  const F64 ratio_lo = mul_add(ratio, -sum_lo, mul_add(ratio, -sum, a)) * reciprocal;
  const F64 rest = mul_add(e.hi, excess, e.lo);
  return mul_add(ratio, e.hi, mul_add(ratio, rest, ratio_lo * (e.hi + rest)));
}

// Both forms of gelu are x / 2 near zero, and vanish far to the left.
template <class T> KERNEL void raise_if_gelu_underflows(Lanes<T> x, Lanes<T> y, Errors<T>& errors) {
  errors.raise(underflow, (abs(y) < Format<T>::smallest_normal) & is_finite(x) & (x != 0));
}

template <class T> struct Gelu {
  using V = Lanes<T>;
  static constexpr int unroll = has_few_registers ? 3 : 2;

  static KERNEL Attempt<T> apply(V x) {
    Tail tail(min(V(last_normal), abs(x)));
    const Mask<T> rare = (x < -last_normal) | between_zero_and(abs(x), 2 * Format<T>::smallest_normal);
    return {mul_add(tail.fraction, tail.reduced.power.times(-0.5), max(V(0), x)), rare};
  }

  static KERNEL V cold(V x, Errors<T>& errors) {
    V value = select(x < -1, V(-0.0), x * T(0.5));
    const Mask<T> fading = (x < -1) & (x > -vanishing);
    if (any(fading & errors.rare)) {
      Tail tail(-x);
      value = select(fading, -times_any_power_of_two(tail.fraction, tail.reduced.power.k - 1), value);
    }
    raise_if_gelu_underflows(x, value, errors);
    return value;
  }

 private:
  // a P(-a) is normal up to the first, and rounds to zero from the second.
  static constexpr T last_normal = by_precision<T>(13, 37.5), vanishing = by_precision<T>(14.5, 38.75);

  // 2 a P(-a) = fraction 2^k. Never const: GCC would then keep it in memory, and copy it in halves.
  struct Tail {
    ExpReduced<T> reduced;
    V fraction;

    KERNEL explicit Tail(V a)
        : reduced(exact_product(a, a * T(-0.5))), fraction(times_gelu_factor(reduced, a)) {}
  };
};

}  // namespace fastmath
