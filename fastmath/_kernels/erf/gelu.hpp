// x P(x), where P is the normal distribution function or its likeness made of tanh. Since P(x) = 1 - P(-x),
// that is max(x, 0) - a P(-a) with a = |x|, in which nothing cancels.
#pragma once
#include "../exp/reduce.hpp"
#include "coefficients.hpp"
#include "subnormal.hpp"

namespace fastmath {

// a P(-a) = fraction 2^k
template <class T> struct GeluTail {
  Lanes<T> fraction;
  PowerOfTwo<T> power;
};

// Distribution::tail(a) is normal up to a = last_normal, and rounds to zero from a = vanishing.
template <class T, class Distribution> struct Gated {
  using V = Lanes<T>;

  static KERNEL Attempt<T> apply(V x) {
    GeluTail<T> tail = Distribution::tail(min(V(Distribution::last_normal), abs(x)));
    const Mask<T> rare = (x < -Distribution::last_normal) | between_zero_and(abs(x), 2 * Format<T>::smallest_normal);
    return {mul_add(tail.fraction, -tail.power.value(), max(V(0), x)), rare};
  }

  static KERNEL V cold(V x, Errors<T>& errors) {
    V value = select(x < -1, V(-0.0), x * T(0.5));
    const Mask<T> fading = (x < -1) & (x > -Distribution::vanishing);
    if (any(fading & errors.rare)) {
      GeluTail<T> tail = Distribution::tail(-x);
      value = select(fading, -times_any_power_of_two(tail.fraction, tail.power.k), value);
    }
    errors.raise(underflow, (abs(value) < Format<T>::smallest_normal) & is_finite(x));
    return value;
  }
};

template <class T> struct NormalDistribution {
  using V = Lanes<T>;
  static constexpr T last_normal = is_same<T, f32> ? 13 : 37.5, vanishing = is_same<T, f32> ? 14.5 : 38.75;

  // 2 a P(-a) = exp(-a^2 / 2) a / (1 + a) (1 + excess), and the excess is small enough to need no low part.
  static KERNEL GeluTail<T> tail(V a) {
    // Not const: GCC would then keep the struct in memory, and copy it in halves.
    ExpReduced<T> reduced(exact_product(a, a * T(-0.5)));
    const Pair<T> e = reduced.precise();
    const V v = a / (a + gelu_pole<T>), excess = v * gelu_tail(v - T(0.5));

    // The quotient is halved, by way of the reciprocal.
    const V sum = a + 1, sum_lo = (1 - sum) + a, half_reciprocal = T(0.5) / sum, ratio = a * half_reciprocal;
    const V residual = mul_add(ratio, -sum_lo, mul_add(ratio, -sum, a * T(0.5)));
    const V ratio_lo = residual * (half_reciprocal + half_reciprocal);
    const V rest = mul_add(e.hi, excess, e.lo);
    return {mul_add(ratio, e.hi, mul_add(ratio, rest, ratio_lo * (e.hi + rest))), reduced.power};
  }
};

// (1 + tanh(z / 2)) / 2 = 1 / (1 + exp(-z))
template <class T> struct TanhDistribution {
  using V = Lanes<T>;
  static constexpr T last_normal = is_same<T, f32> ? 9.875 : 21.125, vanishing = is_same<T, f32> ? 11 : 21.75;

  static KERNEL GeluTail<T> tail(V a) {
    const Pair<T> square = exact_product(a, a);
    const V factor = mul_add(square.hi, -gelu_cubic_hi<T>, -gelu_linear_hi<T>);
    const V lost = mul_add(square.hi, -gelu_cubic_hi<T>, -gelu_linear_hi<T> - factor);
    const V rest = mul_add(square.lo, -gelu_cubic_hi<T>, mul_add(square.hi, -gelu_cubic_lo<T>, -gelu_linear_lo<T>));
    const Pair<T> z = exact_product(a, factor);
    ExpReduced<T> reduced(Pair<T>{z.hi, mul_add(a, lost + rest, z.lo)});
    const Pair<T> e = reduced.precise();

    // Past last_normal the bits of 2^k wrap, and the exponential is nothing beside 1 anyway.
    const V scale = select(a > last_normal, 0, reduced.power.value());
    const V sum = mul_add(e.hi, scale, 1), sum_lo = mul_add(e.hi, scale, 1 - sum);
    const V reciprocal = 1 / sum, ratio = e.hi * reciprocal;
    const V residual = mul_add(ratio, -sum_lo, mul_add(ratio, -sum, e.hi) + e.lo);
    return {mul_add(a, ratio, a * reciprocal * residual), reduced.power};
  }
};

template <class T> struct Gelu : Gated<T, NormalDistribution<T>> {};
template <class T> struct GeluTanh : Gated<T, TanhDistribution<T>> {};

}  // namespace fastmath
