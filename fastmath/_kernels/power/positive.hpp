// x^y = exp(y log(x)) for a positive finite x. The error before the one rounding is below a tenth of an ULP,
// so a result that the format holds is exact.
#pragma once
#include "../log/reduce.hpp"
#include "coefficients.hpp"

namespace fastmath {

// attempt(x, y) is right unless x or the result is not a positive normal number; everywhere(x, y) is right
// for every positive finite x and every finite y.
template <class T> struct PositivePower;

template <> struct PositivePower<f32> {
  static KERNEL Attempt<f32> attempt(F32 x, F32 y) {
    const F32 value = of_reduced(log_reduce(x), y);
    return {value, not_positive_normal(x) | not_positive_normal(value)};
  }

  static KERNEL F32 everywhere(F32 x, F32 y) { return of_reduced(log_reduce_any(x), y); }

 private:
  struct Wide {
    KERNEL F64 operator()(F64 k, F64 f, F64 y) const {
      const F64 s = f / (f + 2);
      // The limits are beyond float32's range and within float64's. A NaN becomes one of them.
      const F64 t = max(min(y * mul_add(s, power_log2(s * s), k), 200), -200);
      const F64 shifted = t + 0x1.8p52, r = t - (shifted - 0x1.8p52);
      return from_bits(bits(mul_add(r, power_exp2_tail(r), 1)) + (bits(shifted) << 52));
    }
  };

  static KERNEL F32 of_reduced(LogReduced<f32> x, F32 y) { return in_float64(Wide(), x.k.times(1), x.f, y); }
};

template <> struct PositivePower<f64> {
  static KERNEL Attempt<f64> attempt(F64 x, F64 y) {
    // Not const: GCC would then keep the structs in memory.
    Exponent<f64> k(x, lowest_fraction);
    Exponential e(y, logarithm(k, k.divide(x)));
    const U64 exponent_field = (bits(e.shifted) << 47) & ~Format<f64>::fraction;
    return {from_bits(bits(e.hi + e.lo) + exponent_field), not_positive_normal(x) | !(abs(e.argument) < 708)};
  }

  static KERNEL F64 everywhere(F64 x, F64 y) {
    const Mask<f64> subnormal = x < Format<f64>::smallest_normal;
    const F64 normal = select(subnormal, x * 0x1p60, x);
    Exponent<f64> k(normal, lowest_fraction);
    const F64 z = k.divide(normal);
    k.add(select(subnormal, F64(-60), 0));
    Exponential e(max(min(y, 0x1p64), -0x1p64), logarithm(k, z));

    // 2^n is split into a factor that can be applied exactly and one that may overflow or underflow.
    const Mask<f64> small = e.argument < 0;
    const F64 last = select(small, F64(0x1p-1022), 0x1p512);
    const F64 first = from_bits(((bits(e.shifted) << 47) & ~Format<f64>::fraction) + bits(F64(1)) * 2 - bits(last));
    const F64 hi = e.hi * first, lo = e.lo * first, sum = hi + lo;

    // Beside 1, a sum below 1 rounds to the bits that a subnormal has, so it is rounded only once.
    const Pair<f64> raised = exact_sum(F64(1), hi);
    const F64 value = select(small & (sum < 1), (raised.hi + (raised.lo + lo)) - 1, sum) * last;
    return select(e.argument > 710, infinity<f64>(), select(e.argument < -746, 0, value));
  }

 private:
  static constexpr f64 lowest_fraction = 0x1.6a09e667f3bcdp-1;

  // log(2^k z) to about 68 bits. With c the multiple of 1/256 nearest to 1 / z, r = c z - 1 is exact.
  static KERNEL Pair<f64> logarithm(Exponent<f64> k, F64 z) {
    const F64 shifted = 1 / z + 0x1.8p44, r = mul_add(shifted - 0x1.8p44, z, -1), minus_half_r = r * -0.5;
    const Pair<f64> entry = lookup_pair(power_logs, bits(shifted));
    const F64 coarse = k.times_plus(ln2_hi<f64>, entry.hi), coarse_lo = k.times_plus(ln2_lo<f64>, entry.lo);
    const F64 hi = coarse + mul_add(minus_half_r, r, r), lost = mul_add(minus_half_r, r, (coarse - hi) + r);
    return {hi, lost + mul_add(r * r * r, power_log_tail(r), coarse_lo)};
  }

  // exp(y log) = 2^n (hi + lo), where the last bits of `shifted` are 32 n + j and hi is 2^(j / 32).
  struct Exponential {
    F64 argument, shifted, hi, lo;

    KERNEL Exponential(F64 y, Pair<f64> log) : argument(y * log.hi) {
      shifted = mul_add(argument, power_steps_per_unit, 0x1.8p52);
      const F64 steps = shifted - 0x1.8p52;
      const F64 r = mul_add(y, log.lo, mul_add(steps, -power_step_lo, mul_add(y, log.hi, steps * -power_step_hi)));
      const Pair<f64> entry = lookup_pair(power_exps, bits(shifted));
      hi = entry.hi;
      lo = mul_add(hi, mul_add(r * r, power_exp_tail(r), r), entry.lo);
    }
  };
};

}  // namespace fastmath
