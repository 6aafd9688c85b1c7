// What the exponentials share: x = k log(2) + r, so that exp(x) = 2^k exp(r), with |r| <= log(2) / 2.
#pragma once
#include "../kernel.hpp"
#include "../log/coefficients.hpp"
#include "coefficients.hpp"

namespace fastmath {

// 2^k, for a whole number k. Adding `shifter` to a float rounds it to one, and leaves that in the low bits.
template <class T> struct PowerOfTwo {
  static constexpr T shifter = T(3ull << (Format<T>::fraction_bits - 1));

  Lanes<T> k;
  // Added to a float's bits, this multiplies it by 2^k.
  Lanes<Unsigned<T>> field;

  static KERNEL PowerOfTwo nearest(Lanes<T> x) { return of_shifted(x + shifter); }
  static KERNEL PowerOfTwo nearest(Lanes<T> x, T factor) { return of_shifted(mul_add(x, factor, shifter)); }
  static KERNEL PowerOfTwo of_shifted(Lanes<T> sum) { return {sum - shifter, bits(sum) << Format<T>::fraction_bits}; }

  // The operand and the result must both be normal.
  KERNEL Lanes<T> times(Lanes<T> y) const { return from_bits(bits(y) + field); }
  KERNEL Lanes<T> divide(Lanes<T> y) const { return from_bits(bits(y) - field); }
  KERNEL Lanes<T> value() const { return times(1); }

  // 2^k + c, for c = ±1. It is exact, except that a 2^k below a quarter of an ULP of 1 is dropped.
  KERNEL Pair<T> plus(T c) const { return ordered_sum(value(), Lanes<T>(c)); }
};

// y 2^k for any whole k and a y of moderate size. It overflows and underflows as a product would.
template <class T> KERNEL Lanes<T> times_any_power_of_two(Lanes<T> y, Lanes<T> k) {
  constexpr T most = 2 * (Format<T>::bias - 2);
  const Lanes<T> clamped = min(max(k, Lanes<T>(-most)), Lanes<T>(most));
  const auto half = PowerOfTwo<T>::nearest(clamped, 0.5);
  return y * half.value() * PowerOfTwo<T>::nearest(clamped - half.k).value();
}

// For |x| up to 4 exp_highest. Beyond that the members mean nothing.
template <class T> struct ExpReduced {
  using V = Lanes<T>;

  PowerOfTwo<T> power;
  // The head is exact, and r is head + low rounded.
  V head, low, r;

  KERNEL ExpReduced(V x, PowerOfTwo<T> power)
      : power(power), head(mul_add(power.k, -ln2<T>, x)), low(power.k * -ln2_rest<T>),
        r(mul_add(power.k, -ln2_rest<T>, head)) {}
  KERNEL explicit ExpReduced(V x) : ExpReduced(x, PowerOfTwo<T>::nearest(x, log2e_hi<T>)) {}
  KERNEL explicit ExpReduced(Pair<T> x) : ExpReduced(x.hi) {
    low = mul_add(power.k, -ln2_rest<T>, x.lo);
    r = head + low;
  }

  // The reduction of -x, with the negation inside the multiply-adds.
  static KERNEL ExpReduced of_minus(V x) { return {-x, PowerOfTwo<T>::nearest(x, -log2e_hi<T>)}; }

  // (exp(r) - 1) / r
  KERNEL V slope() const { return mul_add(exp_tail(r), r, 1); }

  // exp(r), within 0.95 ULP.
  KERNEL V rounded() const { return mul_add(slope(), r, 1); }

  // exp(r) - 1 - head, within a quarter of an ULP of exp(r).
  KERNEL V tail() const { return mul_add(exp_tail(r), r * r, low); }

  // exp(r), as closely as the tail.
  KERNEL Pair<T> precise() const {
    const V rest = tail(), hi = (head + rest) + 1;
    return {hi, ((1 - hi) + head) + rest};
  }

  // exp(x) + c, given 2^k + c and a tail. The low part can be a third of the high one.
  KERNEL Pair<T> plus(Pair<T> power_plus_c, V tail) const {
    const V scale = power.value(), hi = mul_add(scale, head, power_plus_c.hi);
    return {hi, mul_add(scale, tail, mul_add(scale, head, power_plus_c.hi - hi) + power_plus_c.lo)};
  }
};

// The lanes whose magnitude is above the limit, NaN among them.
template <class T> KERNEL Mask<T> magnitude_above(Lanes<T> x, typename Lanes<T>::Element limit) {
  return signed_bits(abs(x)) > signed_bits(Lanes<T>(limit));
}

// Completes y 2^k, an exponential of x that is normal from `lowest` to `highest`, for every x.
// Subnormals are made from bits, because many CPUs take a hundred cycles to round a product to one.
template <class T>
KERNEL Lanes<T> exponential_of_any(Lanes<T> x, Lanes<T> y, PowerOfTwo<T> power, T lowest, T highest) {
  using V = Lanes<T>;
  const V normal = power.times(y);
  const V in_smallest_normals = from_bits(bits(normal) + (bits(V(1)) - bits(V(Format<T>::smallest_normal))));
  const V subnormal = from_bits(bits(select(x < T(1.5) * lowest, V(0), in_smallest_normals) + 1) - bits(V(1)));
  return select(x <= highest, select(x < lowest, subnormal, normal), x + infinity<T>());
}

}  // namespace fastmath
