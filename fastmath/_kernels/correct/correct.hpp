// A correctly rounded float32 kernel, in three stages. Each answers unless its result is too near the midpoint of two
// floats to tell which of them is the nearer.
//
// 1. The function's short formula, in float64. It leaves about one input in 4,000 in doubt.
// 2. Its float64 kernel, which leaves a few of all 2^32. It also takes the lanes that the ordinary kernel finds rare.
// 3. `Function::excess(x, m)`, a number with the sign of f(x) - m for that midpoint m, from series.hpp.
//
// Trying every input is the proof: python -m tools.accuracy.correct_rounding
#pragma once
#include "../kernel.hpp"

namespace fastmath {

// The formula's relative error is below 2^-GoodBits.
template <template <class> class Kernel, class Formula, int GoodBits, class Function> struct Correct {
  static constexpr int unroll = 4;

  static KERNEL Attempt<f32> apply(F32 x) {
    const Widened y = each_part(Short(), x);
    constexpr u32 doubt = 1u << (53 - GoodBits);
    const Mask<f32> near_midpoint = ((y.low_words() + (doubt - half_unit)) & (2 * half_unit - 2 * doubt)) == 0;
    return {y.narrowed(), near_midpoint | Kernel<f32>::apply(x).rare};
  }

  // The errors are the ordinary kernel's.
  static KERNEL F32 cold(F32 x, Errors<f32>& errors) {
    const Mask<f32> rare = errors.rare;
    errors.rare = Kernel<f32>::apply(x).rare;
    if (any(errors.rare)) Kernel<f32>::cold(x, errors);
    errors.rare = rare;
    return in_float64(Settled(), x);
  }

 private:
  // Half of a float32's last place, among the bits of a float64.
  static constexpr u32 half_unit = 1u << 28;

  struct Short {
    KERNEL F64 operator()(F64 x) const { return Formula::of(x); }
  };

  // A float64 that rounds to the right float32.
  struct Settled {
    OUT_OF_LINE F64 operator()(F64 x) const {
      const F64 y = evaluate<Kernel<f64>>(x), size = abs(y);
      // The lowest binade of float32 has the spacing of its subnormals.
      const F64 lift = select(size < Format<f32>::smallest_normal, F64(Format<f32>::smallest_normal), 0);
      const F64 midpoint = copysign(from_bits((bits(size + lift) & -u64(2 * half_unit)) | half_unit) - lift, y);
      const Mask<f64> in_doubt = abs(y - midpoint) < size * 0x1p-51;
      if (!any(in_doubt)) return y;
      const F64 excess = Function::excess(x, midpoint), step = flip_sign(size * 0x1p-40, excess);
      return select(in_doubt, midpoint + select(excess == 0, F64(0), step), y);
    }
  };
};

// For a function with no short formula, the fast path of its float64 kernel.
template <template <class> class Kernel> struct WholeFormula {
  static KERNEL F64 of(F64 x) { return Kernel<f64>::apply(x).value; }
};

}  // namespace fastmath
