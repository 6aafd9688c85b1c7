// x^y = 2^(y log2(x)) for a positive finite x, in pairs of the element type and with tables that fit registers.
// The error before the last rounding is about a quarter of an ULP at most, so a result that the format holds is exact.
#pragma once
#include "../exp/reduce.hpp"
#include "coefficients.hpp"

namespace fastmath {

template <class T> struct PositivePower {
  using V = Lanes<T>;

  // Right unless x or the result is not a positive normal number.
  static KERNEL Attempt<T> attempt(V x, V y) {
    // Not const: GCC would then keep the struct in memory.
    Exponential e(y, logarithm(x, 0));
    const auto exponent_field = (bits(e.shifted) << (fraction_bits - exp_bits)) & ~Format<T>::fraction;
    return {from_bits(bits(e.fraction) + exponent_field),
            not_positive_normal(x) | magnitude_above(e.argument, Format<T>::bias - 2)};
  }

  // Right for every positive finite x and every finite y.
  static KERNEL V everywhere(V x, V y) {
    constexpr T far = 2 * Format<T>::bias;
    const Mask<T> subnormal = x < Format<T>::smallest_normal;
    const Pair<T> log = logarithm(select(subnormal, x * T(0x1p60), x), select(subnormal, V(60), 0));
    Exponential e(max(min(y, T(0x1p64)), T(-0x1p64)), log);
    const V k = floor(e.shifted - Exponential::shifter), normal = times_any_power_of_two(e.fraction, k);

    // Beside 1, a number below 1 rounds to the bits that a subnormal has, so it is rounded only once.
    const V hi = times_any_power_of_two(e.hi, k + (Format<T>::bias - 1));
    const Pair<T> raised = exact_sum(V(1), hi);
    const V tiny = ((raised.hi + mul_add(hi, e.excess, raised.lo)) - 1) * Format<T>::smallest_normal;
    const V value = select(mul_add(hi, e.excess, hi) < 1, tiny, normal);
    return select(e.argument > far, infinity<T>(), select(e.argument < -far, 0, value));
  }

 private:
  // The tables have 2^log_bits and 2^exp_bits entries.
  static constexpr int fraction_bits = Format<T>::fraction_bits;
  static constexpr int log_bits = is_same<T, f32> ? 3 : 5, exp_bits = is_same<T, f32> ? 3 : 4;

  // log2(x) - less, to about 35 or 68 bits. With x = 2^k m, and c = m rounded to the table's few bits,
  // log(m / c) = 2 atanh(s) for s = (m - c) / (m + c).
  static KERNEL Pair<T> logarithm(V x, V less) {
    constexpr int dropped = fraction_bits - log_bits;
    constexpr Unsigned<T> half = Unsigned<T>(1) << (dropped - 1);
    const V m = mantissa(x), c = from_bits((bits(m) + half) & -(2 * half));
    const V gap = m - c, inverse = 1 / (m + c), s = gap * inverse, square = s * s;
    const V s_lo = mul_add(-s, gap, mul_add(-s, c + c, gap)) * inverse;

    // The leading bits of x, read as a fraction of this power of two, are k + c - 1 and the bias.
    constexpr T holder = T(1ull << dropped);
    const auto leading = (bits(x) + half) >> dropped;
    Pair<T> entry;
    if constexpr (is_same<T, f32>) entry = lookup_pair(power_logs_f32, leading);
    else entry = lookup_pair(power_logs_f64, leading);
    const V coarse = (from_bits(leading | bits(V(holder))) - (less + (holder + Format<T>::bias))) + entry.hi;

    constexpr T factor = 2 * log2e_hi<T>;
    const V hi = mul_add(s, factor, coarse), lost = mul_add(s, factor, coarse - hi);
    return {hi, mul_add(s, power_log_tail(square), mul_add(s_lo, factor, lost + entry.lo))};
  }

  // 2^(y log) = 2^k fraction, and fraction = hi (1 + excess). `shifted` ends in k and then the table's index.
  struct Exponential {
    static constexpr T shifter = PowerOfTwo<T>::shifter / (1 << exp_bits);
    V argument, shifted, hi, excess, fraction;

    KERNEL Exponential(V y, Pair<T> log) {
      const V low = y * log.lo;
      argument = mul_add(y, log.hi, low);
      shifted = argument + shifter;
      const V r = mul_add(y, log.hi, shifter - shifted) + low;
      Pair<T> entry;
      if constexpr (is_same<T, f32>) entry = lookup_pair(power_exps_f32, bits(shifted));
      else entry = lookup_pair(power_exps_f64, bits(shifted));
      hi = entry.hi, excess = mul_add(r, power_exp_slope(r), entry.lo), fraction = mul_add(hi, excess, hi);
    }
  };
};

}  // namespace fastmath
